"""An export that `fo.Dataset.from_dir(OUT, fo.types.FiftyOneDataset)` loads. It needs no database."""

import importlib.metadata
import random
from pathlib import Path

import pyarrow as pa
from bson import json_util

from curate.domain import schema as s
from curate.domain.row import Row
from curate.review.documents import ID, detections, field_of, object_id
from curate.review.media import scene_of

_TYPES = {pa.int64(): "Int", pa.float64(): "Float", pa.bool_(): "Boolean"}


def _field(name: str, kind: str, **more: object) -> dict[str, object]:
    return {"name": name, "ftype": f"fiftyone.core.fields.{kind}Field", "db_field": name, **more}


def write(folder: Path, index: pa.Table) -> None:
    import fiftyone as fo
    from fiftyone.core.odm import DatasetSampleDocument, SampleFieldDocument, create_field

    columns = {
        n: ID if n == "id" else "label_tags" if n == "tags" else field_of(n)
        for n in index.column_names
        if n not in ("file_name", *s.BOX)
    }
    # FiftyOne cannot mix the two, so among photos a scan is its frontal view.
    in_3d = "mesh_path" in index.column_names and not index["mesh_path"].null_count
    has_boxes, rng = s.BOX[0] in index.column_names and not in_3d, random.Random(0)
    kind = "3d" if in_3d else "image"

    def shown(row: Row) -> str:
        if not in_3d:
            return str(row["file_name"])
        scene = (mesh := Path(row["mesh_path"])).with_suffix(".fo3d")
        (folder / scene).write_bytes(scene_of(mesh.name))
        return scene.as_posix()

    built_in = [*DatasetSampleDocument._fields.values()]
    if has_boxes:
        built_in.append(
            create_field("face", fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
        )
    fields = [
        SampleFieldDocument.from_field(f).to_dict() for f in built_in if f.name != "media_reference"
    ]
    fields += [
        _field(field, _TYPES.get(index[name].type, "String")) for name, field in columns.items()
    ]
    samples = [
        {
            "_id": object_id(row["id"]),
            "filepath": shown(row),
            "tags": [row["split"]],
            "_media_type": kind,
            "_rand": 0.999 + rng.random() / 1000,
            **{field: row[name] for name, field in columns.items()},
            **(
                {"face": detections([[row[n] for n in s.BOX]], "face", row["id"])}
                if has_boxes and row["box_w"]
                else {}
            ),
        }
        for row in index.to_pylist()
    ]
    dataset = {
        "version": importlib.metadata.version("fiftyone"),
        "media_type": kind,
        "sample_fields": fields,
        "info": {},
    }
    (folder / "metadata.json").write_text(json_util.dumps(dataset))
    (folder / "samples.json").write_text(json_util.dumps({"samples": samples}))
