"""What a training set shares with benchmarks."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from curate.dataset import publishing
from curate.dataset.ingesting import WorkerOptions, ingested
from curate.errors import CurateError
from curate.ingest.survey import Request, require_source
from curate.report import overlap as report
from curate.results import Overlap
from curate.sources.samples import Sources


def _named(requests: Sequence[Request]) -> list[Request]:
    """Each by as much of its path as tells it from the others."""
    roots = [request.folder.expanduser().resolve() for request in requests]
    if repeated := [root for root in roots if roots.count(root) > 1]:
        raise CurateError(f"{repeated[0]} is given twice. Give each set once.")

    def name(root: Path) -> str:
        tails = (root.parts[-depth:] for depth in range(1, len(root.parts) + 1))
        others = [other.parts for other in roots if other != root]
        return "/".join(next(t for t in tails if all(p[-len(t) :] != t for p in others)))

    return [replace(own, source=name(root)) for own, root in zip(requests, roots, strict=True)]


def overlap(
    train: Request, benchmarks: Sequence[Path], page: Path | None, options: WorkerOptions
) -> Overlap:
    if not benchmarks:
        raise CurateError("Give at least one benchmark to compare with.")
    # The training set comes last, so that the checks run once.
    requests = _named([*(Request(path, reference=True) for path in benchmarks), train])
    for request in requests:
        require_source(request.folder)
    page = page and publishing.destination(page)
    with ingested(requests, replace(options, find_copies=False)) as manifests:
        snapshot = manifests.snapshot()
        if page:
            thumbnail = functools.partial(publishing.thumbnail, Sources(manifests, snapshot.state))
            publishing.write_page(page, report.page(snapshot, thumbnail))
    return report.summarise(snapshot)
