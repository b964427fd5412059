"""Whether the manifests agree with themselves and with the source files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from curate.dataset.embedded_labels import find_label_changes
from curate.domain import tables
from curate.domain.resolve import resolve
from curate.domain.tables import among
from curate.errors import CurateError, either, unknown
from curate.results import Verified
from curate.sources.files import Locator, sha256_of_each
from curate.sources.unpacked import UnpackCache
from curate.storage import codec, releases
from curate.storage.manifests import SCHEMAS, Manifests


def _damage(manifests: Manifests) -> Iterator[str]:
    required = {manifests.root / f"{name}.parquet" for name in SCHEMAS}
    stored = {
        p
        for folder in ("facts", "splits", "runs")
        for p in (manifests.root / folder).rglob("*.parquet")
    }
    for path in sorted(required | stored):
        try:
            codec.load(path)
        except CurateError as error:
            yield str(error)


def _disagreements(manifests: Manifests) -> Iterator[str]:
    ledger = manifests.ledger()
    for name, due in zip(("samples", "findings"), resolve(ledger), strict=True):
        if not tables.conform(due, SCHEMAS[name]).equals(manifests.read(name)):
            yield f"{name}.parquet does not follow from the facts and the decisions."
    for name in manifests.split_names():
        ids = manifests.sides(name).index
        if ids.has_duplicates or not among(ids, ledger.files["id"]).all():
            yield f"The split {name} repeats a sample, or names one that does not exist."
    for name in releases.names(manifests):
        yield from releases.Release(manifests, name).faults()


def _changed_files(samples: pd.DataFrame, locate: Locator) -> Iterator[str]:
    rows = tables.records(samples[["source", "path", "disk_path", "sha256"]])
    files = [locate(row) for row in rows]
    for row, file, found in zip(rows, files, sha256_of_each(files), strict=True):
        if found != row["sha256"]:
            yield f"{file} {'has changed' if found else 'cannot be read'}."


def verify(manifests: Manifests, roots: Mapping[str, Path], release: str | None) -> Verified:
    """`roots` says where sources lie now, if not where they were ingested."""
    manifests.require()
    with manifests.reading():
        state = manifests.state()
        if stray := set(roots) - set(state.sources):
            raise unknown("source", min(stray), state.sources)
        faults = list(_damage(manifests)) or list(_disagreements(manifests))
        if faults:
            return {"ok": False, "files_checked": 0, "faults": faults}
        samples = (
            releases.Release(manifests, release).for_use() if release else manifests.snapshot()
        ).samples
        frozen = {
            name: releases.Release(manifests, name).record for name in releases.names(manifests)
        }
    samples = samples[(samples["status"] != "missing") & samples["sha256"].notna()]
    locate = Locator(state, roots, UnpackCache.from_manifests(manifests))
    gone = [name for name in samples["source"].unique() if not locate.containers[name].exists()]
    faults = [
        f"The source {name} is not at {locate.containers[name].root}. Say where it is with "
        + either(f"--root {name}=DIR.", f"`roots={{{name!r}: DIR}}`.")
        for name in gone
    ]
    samples = samples[~samples["source"].isin(gone)]
    faults += _changed_files(samples, locate)
    faults += find_label_changes(manifests, roots, include_references=True)
    if samples.empty and not faults:
        faults.append("Every file was missing at the last ingest, so none was checked.")
    return {
        "ok": not faults,
        "files_checked": len(samples),
        "releases": {
            name: {key: record[key] for key in ("fingerprint", "amendments")}
            for name, record in frozen.items()
        },
        "faults": faults,
    }
