"""Applying the label files inside a zip or tar file to its members."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from curate.sources.archive import Member
from curate.sources.container import UnmatchedRefusal
from curate.sources.label_files import LabelFile, LabelIndex
from curate.sources.limits import ExpansionBudget


def attach_labels(
    images: list[Member],
    label_files: list[LabelFile],
    budget: ExpansionBudget,
    passed_over: Counter[str],
) -> Iterator[Member | UnmatchedRefusal]:
    """Yield `images` with their labels, then the refusals in `label_files` that match none."""
    index = LabelIndex.read_files(
        label_files, (image.name for image in images), budget, passed_over
    )
    for image in images:
        labels, damage = index.get_labels(image.name), index.get_error(image.name)
        yield replace(image, labels=labels, damage=damage) if labels or damage else image
    yield from index.unmatched_refusals
