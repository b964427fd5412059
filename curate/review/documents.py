"""Samples as FiftyOne stores them, and the values in them that people edit."""

import json
import random

import pandas as pd
from bson import ObjectId

from curate.domain import schema as s
from curate.domain.kinds import KINDS
from curate.domain.row import Row
from curate.domain.state import Snapshot
from curate.domain.tables import mapped
from curate.review import queue
from curate.storage.manifests import Manifests

ID, BASE, VERSION, SEEN = "curate_id", "curate_base", "curate_version", "curate_seen"
MEASURES = ["quality", "face_size", "sharpness", "exposure", "cut_off", "yaw"]
FACTS = [
    "source",
    "path",
    "left_out",
    "reason",
    "subject_id",
    "provisional",
    "face_count",
    *MEASURES,
]
QUEUES = {kind: f"curate_queue_{kind}" for kind in KINDS}
_TAKEN = (
    "filepath",
    "metadata",
    "created_at",
    "last_modified_at",
    "thumbnail",
    "findings",
    "why",
    "left_out",
    "notice",
    "role",
    "other_faces",
    "media_type",
    "media_reference",
    "frames",
    "dataset",
    "pk",
)


def field_of(label: str) -> str:
    """A label's field. One that FiftyOne or we use for something else gets a prefix."""
    ours = label in _TAKEN or label.startswith(("curate_", "split_", "eval_", "label_"))
    return f"label_{label}" if ours else label


def label_of(field: str) -> str:
    return field.removeprefix("label_")


def object_id(*parts: object) -> ObjectId:
    return ObjectId((s.opaque_id("", *parts) * 2)[:24])


def label_fields(samples: pd.DataFrame) -> list[str]:
    return [field_of(name) for name in s.label_columns(list(samples)) if name != "tags"]


def split_field(name: str) -> str:
    return (
        "split"
        if name == "default"
        else "split_" + "".join(c if c.isalnum() else "_" for c in name)
    )


def table(manifests: Manifests, snapshot: Snapshot) -> pd.DataFrame:
    """One row for each sample, with all that its document is made from."""
    samples, found = snapshot.samples, snapshot.findings[snapshot.findings["state"] == "open"]
    ids = samples["id"]
    more = {
        split_field(name): mapped(ids, manifests.sides(name)) for name in manifests.split_names()
    }
    more |= {
        QUEUES[kind]: mapped(ids, keys) for kind, keys in queue.sort_keys(samples, found).items()
    }
    about = found["sample_id"].fillna(found["other_sample_id"])
    for name, text in (("findings", found["kind"] + " "), ("why", found["reason"] + " ")):
        more[name] = mapped(ids, text.astype(object).groupby(about).sum())
    more["left_out"] = samples["status"].where(samples["status"] != "kept")
    labels = {name: field_of(name) for name in s.label_columns(list(samples))}
    return samples.rename(columns=labels).assign(**more)


def _boxes(document: Row) -> list[list[float]]:
    listed = (document.get("face") or {}).get("detections") or []
    return [[round(value, 4) for value in found.get("bounding_box") or []] for found in listed]


def reading(document: Row, labels: list[str]) -> Row:
    """The editable values that are set."""
    values = {name: document.get(name) for name in ("subject", "status", *labels)}
    values |= {"tags": ", ".join(sorted(document.get("tags") or [])), "face": _boxes(document)}
    return {name: value for name, value in values.items() if value or value == 0}


def detections(boxes: list[list[float]], label: str, *key: object) -> Row:
    listed = [
        {
            "_id": object_id(*key, label, number),
            "_cls": "Detection",
            "attributes": {},
            "tags": [],
            "label": label,
            "bounding_box": box,
        }
        for number, box in enumerate(boxes)
    ]
    return {"_cls": "Detections", "detections": listed}


def content(
    row: Row,
    fields: list[str],
    labels: list[str],
    files: tuple[str, str],
    others: list[list[float]],
) -> Row:
    """The fields that follow the manifests. `others` are the boxes of the image's other faces."""
    box = [] if row["box_w"] is None else [[row[name] for name in s.BOX]]
    document = {
        **{name: row[name] for name in fields},
        "filepath": files[0],
        "thumbnail": files[1],
        "tags": [tag.strip() for tag in (row.get("tags") or "").split(",") if tag.strip()],
        "findings": sorted(set((row["findings"] or "").split())),
        "face": detections(box, "face", row["id"]),
        "other_faces": detections(others, "other", row["id"]),
    }
    return {**document, BASE: json.dumps(reading(document, labels))}


def fresh(row: Row, dataset_id: ObjectId, media_type: str, now: object) -> Row:
    """What FiftyOne itself gives a new sample."""
    return {
        "_id": object_id(row["id"]),
        ID: row["id"],
        "_dataset_id": dataset_id,
        "_media_type": media_type,
        "_rand": 0.999 + random.SystemRandom().random() / 1000,
        **dict.fromkeys(("created_at", "last_modified_at", SEEN), now),
        "metadata": {
            "_cls": "ImageMetadata",
            "width": row["width"] or 160,
            "height": row["height"] or 160,
        }
        if media_type == "image"
        else None,
    }
