"""`SIDE/SUBJECT_ID/`, as torchvision reads it, with the metadata of Hugging Face's `imagefolder`."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from curate.domain.tables import to_frame
from curate.export.items import Item
from curate.export.target import Format, Target


def write(target: Target, items: Iterable[Item]) -> pa.Table:
    index = target.by_subject(items)
    people = to_frame(index.select(["split", "subject_id"]))
    classes = people.groupby("split")["subject_id"].rank(method="dense") - 1
    index = index.append_column("class_index", pa.array(classes, pa.int64()))
    for side in index["split"].unique().to_pylist():
        own = index.filter(pc.field("split") == side)
        for name in {"file_name", "mesh_path"} & set(own.column_names):
            under = pc.utf8_slice_codeunits(own[name], len(side) + 1)
            own = own.set_column(own.column_names.index(name), name, under)
        pq.write_table(own, target.folder / side / "metadata.parquet")
    return index


FORMAT = Format(write)
