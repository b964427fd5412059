"""How the dataset looks in the App: its fields, sidebar, editor, saved views and workspace."""

from collections.abc import Mapping
from typing import Any

import fiftyone as fo
import pandas as pd
from fiftyone import ViewField as F

from curate.domain import schema as s
from curate.domain.kinds import KINDS
from curate.review import documents
from curate.review.documents import BASE, ID, QUEUES, SEEN, VERSION
from curate.vision.grades import LOW

PANEL = "curate_review"
_LAYOUT = 2  # Raise it when a dataset that exists must be arranged again.
WORKSPACE = "Review"
_OURS = "Kept up to date by curate."
_TYPES = {
    "age": fo.IntField,
    "face_count": fo.IntField,
    "provisional": fo.BooleanField,
    SEEN: fo.DateTimeField,
    **dict.fromkeys(documents.MEASURES, fo.FloatField),
}
_COLOURS = {
    "face": "#35c46a",
    "subject": "#1f4e8c",
    "role": "#a84a00",
    "split": "#555555",
    "left_out": "#7a1f5c",
    "notice": "#c00000",
}
_HIDDEN = [ID, BASE, VERSION, SEEN, "thumbnail", "role", *QUEUES.values()]


def _sidebar(dataset: Any, labels: list[str], splits: list[str]) -> list[Any]:
    groups = {
        "tags": ["tags", "_label_tags"],
        "Person": ["subject", *labels],
        "Review": ["status", "findings", *splits, "why", "left_out", "reason", "notice"],
        "Faces": ["face", "other_faces"],
        "Quality": [*documents.MEASURES, "face_count"],
        "File": ["source", "path", "subject_id", "provisional"],
        "Evaluations": [name for name in dataset.get_field_schema() if name.startswith("eval_")],
        "metadata": [
            path for path in dataset.get_field_schema(flat=True) if path.startswith("metadata.")
        ],
        "Internal": [*_HIDDEN, "id", "filepath", "created_at", "last_modified_at"],
    }
    return [
        fo.SidebarGroupDocument(
            name=name, paths=paths, expanded=name in ("Person", "Review", "Faces")
        )
        for name, paths in groups.items()
        if paths
    ]


def _editor(labels: list[str]) -> dict[str, Any]:
    """All is read-only. The App's editor saves in mid-word, patches lists by index and does not
    read a photo again while it is open, so it would undo what was decided meanwhile."""
    box = {"name": "id", "type": "id", "component": "text", "read_only": True}
    schemas: dict[str, Any] = {
        name: {"type": "int" if name == "age" else "str", "component": "text"}
        for name in ("subject", "status", *labels)
    }
    schemas["tags"] = {"type": "list<str>", "component": "text"}
    schemas["face"] = {
        "type": "detections",
        "component": "radio",
        "classes": ["face"],
        "attributes": [box],
    }
    return {name: {**schema, "read_only": True} for name, schema in schemas.items()}


def fields(labels: list[str], splits: list[str]) -> dict[str, Any]:
    plain = ["subject", "status", *labels, *splits, *documents.FACTS, "why", "notice", *_HIDDEN]
    found = {name: _TYPES.get(name, fo.StringField)() for name in plain}
    return {**found, "findings": fo.ListField(fo.StringField())}


def is_outdated(dataset: Any) -> bool:
    return bool(dataset.info["curate"].get("layout") != _LAYOUT)


def declare(dataset: Any, labels: list[str], splits: list[str], anew: bool = False) -> None:
    """Add the fields that the documents have, and arrange them. Does nothing once they exist."""
    schema = dataset.get_field_schema()
    wanted = fields(labels, splits)
    if not anew and set(wanted) <= set(schema) and dataset.info["curate"].get("labels") == labels:
        return
    dataset._merge_sample_field_schema(
        {name: field for name, field in wanted.items() if name not in schema}
    )
    for name in {"face", "other_faces"} - set(schema):
        dataset.add_sample_field(name, fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
    config = dataset.app_config
    config.media_fields, config.grid_media_field = ["filepath", "thumbnail"], "thumbnail"
    config.color_scheme = config.color_scheme or fo.ColorScheme(
        fields=[{"path": path, "fieldColor": colour} for path, colour in _COLOURS.items()]
    )
    config.sidebar_groups = _sidebar(dataset, labels, splits)
    config.active_fields = fo.ActiveFields(
        paths=["face", "subject", "role", "split", "left_out", "notice"], exclude=False
    )
    dataset.save()
    dataset.reload()  # Only then does it know a detection's own fields.
    dataset.set_label_schemas(_editor(labels))
    dataset.activate_label_schemas()
    dataset.info["curate"] = {**dataset.info["curate"], "labels": labels, "layout": _LAYOUT}
    dataset.save()


def in_order(dataset: Any, field: str) -> Any:
    """The samples that have a key in this field. Their caption follows a bar in it."""
    ordered = dataset.match({field: {"$gt": ""}}).sort_by(field, create_index=False)
    return ordered.set_field("role", F(field).split("|")[1])


def captioned(dataset: Any, captions: Mapping[str, str]) -> Any:
    """These samples in order, each with its caption."""
    ordered = dataset.select_by(ID, list(captions), ordered=True)
    return ordered.set_field("role", F(ID).map_values(dict(captions)))


def _views(dataset: Any, table: pd.DataFrame) -> dict[str, Any]:
    """Each view that has something to show, unmade."""

    def matching(test: Any, *order: str) -> Any:
        return dataset.match(test).sort_by([(name, 1) for name in (*order, "path")])

    kept, status = F("status") == "kept", table["status"]
    views: dict[str, Any] = {
        f"To review: {KINDS[kind].title.lower()}": lambda field=field: in_order(dataset, field)
        for kind, field in QUEUES.items()
        if table[field].notna().any()
    }
    views["By subject"] = lambda: matching(kept, "subject", "subject_id", "age")
    for field in [name for name in table if name.startswith("split")]:
        for side in table[field].dropna().unique():
            title = f"{field.replace('_', ' ').capitalize()}: {side if side in s.SIDES else 'fold ' + side}"
            views[title] = lambda field=field, side=side: dataset.match(F(field) == side)
    others = {
        "No face": (status == "no_face", lambda: matching(F("status") == "no_face")),
        "Unreadable": (
            status == "unreadable",
            lambda: matching(F("status") == "unreadable").set_field("role", F("path")),
        ),
        "Dropped": (status == "dropped", lambda: matching(F("status") == "dropped")),
        "Low quality": (
            table["quality"] < LOW,
            lambda: matching(F("quality").exists() & (F("quality") < LOW), "quality"),
        ),
        "Unlabelled": (
            (status == "kept") & table["subject"].isna(),
            lambda: matching(kept & ~F("subject").exists(), "subject_id"),
        ),
    }
    return views | {title: make for title, (rows, make) in others.items() if rows.any()}


def titles(table: pd.DataFrame) -> list[str]:
    return list(_views(None, table))


def save_views(dataset: Any, table: pd.DataFrame) -> None:
    """Add the views that have become useful. Those that have emptied go when the review next opens."""
    for title, make in _views(dataset, table).items():
        if not dataset.has_saved_view(title):
            dataset.save_view(title, make(), description=_OURS)


def tidy(dataset: Any, table: pd.DataFrame) -> None:
    wanted = _views(dataset, table)
    for view in dataset.list_saved_views(info=True):
        if view["description"] == _OURS and view["name"] not in wanted:
            dataset.delete_saved_view(view["name"])
    collection = dataset._sample_collection
    for name in (ID, "notice"):
        if f"{name}_1" not in collection.index_information():
            collection.create_index(name, sparse=name != ID)
    if dataset.has_workspace(WORKSPACE):
        dataset.delete_workspace(WORKSPACE)
    ours = fo.Panel(type=PANEL, pinned=True)
    tabs = fo.Space(
        children=[ours, fo.Panel(type="Samples", pinned=True)], active_child=ours.component_id
    )
    dataset.save_workspace(WORKSPACE, tabs, description=_OURS)


def beside_the_grid(panel: Any, share: float) -> Any:
    """Our own panel is a tab behind the other."""
    tabs = [fo.Panel(type="Samples", pinned=True)], [panel, fo.Panel(type=PANEL, pinned=True)]
    sides = [fo.Space(children=own, active_child=own[0].component_id) for own in tabs]
    return fo.Space(children=sides, orientation="horizontal", sizes=[1 - share, share])
