"""LFW's layout for each side, `SUBJECT_ID/SUBJECT_ID_0001.jpg`, with `pairs.txt` for val and test."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from curate.export.items import Item
from curate.export.target import Format, Target


def _lines(pairs: pd.DataFrame, numbered: dict[str, tuple[str, int]]) -> str:
    folds = pairs["fold"].nunique()
    lines: list[tuple[object, ...]] = [(folds, len(pairs) // folds // 2)]
    for a, b, same in zip(pairs["a"], pairs["b"], pairs["same"], strict=True):
        lines.append((*numbered[a], *numbered[b][same:]))
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)


def write(target: Target, items: Iterable[Item]) -> pa.Table:
    pairs, counts, rows = target.pairs(), Counter[tuple[str, str]](), []
    numbered: dict[str, tuple[str, int]] = {}
    for item in items:
        # Folds are one set, as in LFW itself.
        side, subject = (
            item.record["split"] if "folds" not in pairs else "folds",
            item.record["subject_id"],
        )
        counts[side, subject] += 1
        numbered.setdefault(item.sample_id, (subject, counts[side, subject]))
        rows.append(target.file(f"{side}/{subject}/{subject}_{counts[side, subject]:04}", item))
    for side, table in pairs.items():
        target.put(f"{side}/pairs.txt", _lines(table, numbered).encode())
    return target.index(rows)


FORMAT = Format(write, only_jpeg=True)
