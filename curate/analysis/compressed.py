"""A faiss index of 4-bit codes. It lives in the helper process that calls these functions."""

from typing import Any

PARTS = 64  # Codes for each row.
_index: Any = None


def train(sample: Any) -> None:
    import faiss

    global _index
    width = sample.shape[1]
    parts = min(PARTS, width // 4)
    # A rotation lets each code spend its bits on the directions in which faces really vary.
    kept = min(width, 4 * parts)
    turn = f"PCAR{kept}," if kept < width else ""
    _index = faiss.index_factory(width, f"{turn}PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
    _index.train(sample)
    # Four pairs of queries at a time fit AVX2's registers better than faiss's four threes.
    (faiss.downcast_index(_index.index) if turn else _index).qbs = 0x2222


def add(rows: Any) -> None:
    _index.add(rows)


def nearest(queries: Any, count: int, add_first: bool) -> Any:
    if add_first:
        add(queries)
    return _index.search(queries, count)[1]
