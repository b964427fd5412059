"""Tar shards, in which each sample is `ID.jpg`, `ID.cls` and `ID.json`."""

import io
import itertools
import json
import tarfile
from collections.abc import Iterable, Iterator

import pyarrow as pa

from curate.domain.row import Row
from curate.export.items import Item
from curate.export.target import Format, Target

SHARD_SAMPLES = 10_000
SHARD_BYTES = 1_000_000_000


def _shard(target: Target, name: str, items: Iterator[Item]) -> Iterator[Row]:
    with tarfile.open(target.folder / name, "w") as tar:
        for item in itertools.islice(items, SHARD_SAMPLES):
            files = {
                item.extension: item.data,
                "cls": str(item.record["label"]).encode(),
                "json": json.dumps(item.record).encode(),
                **({"glb": item.mesh} if item.mesh else {}),
            }
            for extension, data in files.items():
                member = tarfile.TarInfo(f"{item.record['id']}.{extension}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
            yield {"file_name": name, **item.record}
            if tar.offset > SHARD_BYTES:
                return


def write(target: Target, items: Iterable[Item]) -> pa.Table:
    rows: list[Row] = []
    for side, own in itertools.groupby(items, lambda item: item.record["split"]):
        for number, first in enumerate(own):  # Each shard takes further items from `own`.
            rows += _shard(target, f"{side}-{number:06}.tar", itertools.chain([first], own))  # noqa: B031
    return target.index(rows)


FORMAT = Format(write, only_jpeg=True, shuffled=True)
