"""Archives as other programs write them."""

import io
import json
import pickle
import shutil
import struct
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from curate.errors import Unreadable
from curate.export.insightface import framed
from curate.sources.files import SourceFile, container_at
from tests.helpers import write
from tests.project import photo


def photos(people=(1, 2, 3), shots=(1, 2, 3)):
    return {(who, shot): photo(who, shot) for who in people for shot in shots}


def tar(path, files, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


CONTAINERS = ["directory", "zip", "tar"]


def write_container(kind, parent, files):
    """Write `files` to the same path under `parent` each time, replacing what was there."""
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    if kind != "directory":
        return {"zip": zipped, "tar": tar}[kind](parent / f"raw.{kind}", files)
    shutil.rmtree(parent / "raw", ignore_errors=True)
    return write(parent / "raw", files)


def list_source(root):
    return container_at(root).listing(root / "manifests")


def list_labels(root):
    return {entry.path: json.loads(entry.own_labels or "{}") for entry in list_source(root).images}


def contents(root):
    """The bytes of each listed file, or None where it cannot be read."""
    container, found = container_at(root), []
    for entry in list_source(root).images:
        try:
            found.append(SourceFile.of(container, entry._asdict()).read())
        except Unreadable:
            found.append(None)
    return found


def encode_parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def tree(found):
    return {f"{who}/{shot}.jpg": data for (who, shot), data in found.items()}


def shard(path, found, **labels):
    files = {}
    for (who, shot), data in found.items():
        own = {"cls": b"%d" % who, "json": json.dumps({**labels, "age": 20 + shot}).encode()}
        files |= {f"{who}{shot}.{ending}": part for ending, part in {**own, "jpg": data}.items()}
    return tar(path, files)


def records(path, found, index=True):
    """With the label as one number, and as the first of two."""
    offsets = []
    with path.open("wb") as file:
        for key, ((who, _), data) in enumerate(found.items(), 1):
            offsets.append(f"{key}\t{file.tell()}\n")
            header = struct.pack("<IfQQ2f", 2, 0, key, 0, who, 9)
            file.write(framed((header if key % 2 else struct.pack("<IfQQ", 0, who, key, 0)) + data))
    if index:
        path.with_suffix(".idx").write_text("".join(offsets))
    return path


def parquet(path, found):
    names = sorted({str(who) for who, _ in found}, reverse=True)
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": names}}
    table = pa.table(
        {
            "image": [{"bytes": data, "path": None} for data in found.values()],
            "label": [names.index(str(who)) for who, _ in found],
        },
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pq.write_table(table, path, row_group_size=4)
    return path


def pairs(path, found, protocol=4, convert=bytes):
    listed = [(a, b) for a in found for b in found if a < b]
    images = [convert(found[side]) for pair in listed for side in pair]
    path.write_bytes(pickle.dumps((images, [a[0] == b[0] for a, b in listed]), protocol))
    return path
