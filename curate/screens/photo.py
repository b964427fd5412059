"""One whole photo, with its faces, its copies and its labels."""

from curate.domain import schema as s
from curate.domain.enums import Status
from curate.domain.row import Row
from curate.domain.tables import records
from curate.screens.catalogue import Catalogue, size

_MOST_COPIES = 60


def screen(catalogue: Catalogue, row: Row, detected: list[Row]) -> Row:
    editor = catalogue.editor
    kept = row["duplicate_of"] or row["id"]
    copies = editor.samples[
        (editor.samples["duplicate_of"] == kept) | (editor.samples["id"] == kept)
    ]
    copies = copies.sort_values(["status", "width"], ascending=False).head(_MOST_COPIES)
    return {
        **catalogue.tile(row, "large"),
        "title": editor.name_of(row["subject_id"]),
        "subject_id": row["subject_id"],
        "facts": [size(row), row["status"], *filter(None, [row["reason"]])],
        "shape": [row["width"], row["height"]],
        "labels": catalogue.summary(editor.existing([row["id"]])),
        "box": None if row["box_w"] is None else [row[name] for name in s.BOX],
        "faces": [[face[name] for name in s.BOX] for face in detected],
        "files": [
            {
                **catalogue.tile(copy, "whole", size(copy)),
                "kept": copy["status"] != Status.DUPLICATE,
            }
            for copy in (records(copies) if len(copies) > 1 else [])
        ],
    }
