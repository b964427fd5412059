"""Things joined by links."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T", str, int)


def roots(links: Iterable[tuple[T, T]]) -> dict[T, T]:
    """For every linked item, the one that stands for its group. A link's first end brings that."""
    if not (links := list(links)):
        return {}
    from networkx.utils import UnionFind  # Most commands have no link, and are spared the import.

    # networkx's own roots depend on hashing, and a seeded split must not.
    groups, leaders = UnionFind(), dict[T, T]()
    for a, b in links:
        leader = leaders.get(groups[a], a)
        groups.union(a, b)
        leaders[groups[a]] = leader
    return {item: leaders[groups[item]] for item in list(groups)}
