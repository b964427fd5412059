"""insightface's training files: RecordIO for each side, and pairs of val and test as `.bin`."""

import itertools
import pickle
import struct
from collections.abc import Iterable, Iterator

import pyarrow as pa

from curate.domain.row import Row
from curate.export.items import Item
from curate.export.target import Format, Target
from curate.sources.recordio import MAGIC


def framed(payload: bytes) -> bytes:
    """One record. It is cut wherever its payload holds the magic on a 4-byte boundary."""
    pieces, start, at = [], 0, -1
    while (at := payload.find(MAGIC, at + 1)) >= 0:
        if at % 4 == 0:
            pieces.append(payload[start:at])
            start = at + 4
    pieces.append(payload[start:])
    flags = [0] if len(pieces) == 1 else [1, *[2] * (len(pieces) - 2), 3]
    return b"".join(
        MAGIC + struct.pack("<I", flag << 29 | len(piece)) + piece + bytes(-len(piece) % 4)
        for flag, piece in zip(flags, pieces, strict=True)
    )


def _ranges(key: int, start: int, end: int) -> bytes:
    return struct.pack("<IfQQ2f", 2, 0, key, 0, start, end)


def _records(
    target: Target, side: str, items: Iterable[Item], wanted: dict[str, bytes]
) -> Iterator[Row]:
    """Record 0 gives the range of the subjects' records, each of which gives its images' range."""
    with (
        (target.folder / f"{side}.rec").open("wb") as rec,
        (target.folder / f"{side}.idx").open("w") as idx,
    ):

        def add(key: int, payload: bytes) -> None:
            idx.write(f"{key}\t{rec.tell()}\n")
            rec.write(framed(payload))

        add(0, _ranges(0, 0, 0))
        starts: dict[int, int] = {}
        for key, item in enumerate(items, 1):
            starts.setdefault(item.record["label"], key)
            add(key, struct.pack("<IfQQ", 0, item.record["label"], key, 0) + item.data)
            if wanted.get(item.sample_id) == b"":
                wanted[item.sample_id] = item.data
            yield {"file_name": f"{side}.rec", **item.record}
        end = key + 1
        for key, span in enumerate(itertools.pairwise([*starts.values(), end]), end):
            add(key, _ranges(key, *span))
        rec.seek(0)
        rec.write(framed(_ranges(0, end, end + len(starts))))
    if side == "train":
        size = target.size
        target.put("property", f"{len(starts)},{size},{size}\n".encode())


def write(target: Target, items: Iterable[Item]) -> pa.Table:
    pairs = target.pairs()
    wanted = {sample: b"" for table in pairs.values() for sample in (*table["a"], *table["b"])}
    sides = itertools.groupby(items, lambda item: item.record["split"])
    index = target.index(row for side, own in sides for row in _records(target, side, own, wanted))
    for side, table in pairs.items():
        # insightface scores ten unshuffled folds, so matches and mismatches alternate.
        table = table.assign(turn=table.groupby(["fold", "same"]).cumcount()).sort_values(
            ["fold", "turn"], kind="stable"
        )
        images = [wanted[sample] for sample in table[["a", "b"]].to_numpy().ravel()]
        target.put(f"{side}.bin", pickle.dumps((images, table["same"].tolist()), protocol=4))
    return index


FORMAT = Format(write, crop="aligned", only_jpeg=True)
