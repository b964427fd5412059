"""Taking a source or a sheet out of the dataset. Its refusals of consent stay in force."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from curate.dataset.checking import check_again
from curate.domain.ledger import Ledger
from curate.domain.tables import among
from curate.errors import unknown
from curate.results import RemovedSheet, RemovedSource
from curate.sources.unpacked import UnpackCache
from curate.storage import codec, facts, releases
from curate.storage.folder import Changes
from curate.storage.manifests import Manifests
from curate.storage.paths import ASSIGNMENTS


def remove_sheet(manifests: Manifests, path: Path, progress: bool) -> RemovedSheet:
    with manifests.ingesting.hold():
        state = manifests.state()
        known = sorted({sheet.path for source in state.sources.values() for sheet in source.sheets})
        wanted = str(path.expanduser().resolve())
        fits = (
            [wanted]
            if wanted in known
            else [own for own in known if Path(own).parts[-len(path.parts) :] == path.parts]
        )
        if len(fits) != 1:
            raise unknown("sheet", str(path), known)
        for source in state.sources.values():
            source.sheets = [sheet for sheet in source.sheets if sheet.path != fits[0]]
        check_again(manifests, progress, state)
    return {"sheet": fits[0]}


def _needed(manifests: Manifests, ledger: Ledger) -> pd.Series:
    """Whether a decision, a refusal or a release is about each file, its photograph or its person."""
    files, log = ledger.files, ledger.log
    released = [
        releases.Release(manifests, name).read("samples")["id"]
        for name in releases.names(manifests)
    ]
    samples = pd.concat(
        [log["sample_id"], log["other_sample_id"], ledger.refusals["sample_id"], *released]
    )
    people = pd.concat([log["subject_id"], log["other_subject_id"], ledger.refusals["subject_id"]])
    return pd.Series(among(files["id"], samples) | among(files["subject_id"], people), files.index)


def _splits_without(manifests: Manifests, ids: pd.Series) -> Changes:
    changes = {}
    for path in [
        *manifests.root.glob("splits/*.parquet"),
        *manifests.root.glob(f"{ASSIGNMENTS}/*.parquet"),
    ]:
        table, meta = codec.load(path)
        changes[manifests.name_of(path)] = codec.encode(
            table.filter(~among(table["id"].to_pandas(), ids)), meta
        )
    return changes


def remove_source(manifests: Manifests, name: str, progress: bool) -> RemovedSource:
    """Samples that something is decided about stay, as missing, in case their photos come back."""
    with manifests.ingesting.hold():
        state, ledger = manifests.state(), manifests.ledger()
        if name not in state.sources:
            raise unknown("source", name, state.sources)
        ours = ledger.files["source"] == name
        erased = ledger.files[ours & ~_needed(manifests, ledger)]
        files = ledger.files.assign(present=ledger.files["present"] & ~ours).drop(erased.index)
        state.sources[name] = replace(state.sources[name], sheets=[], removed=True)
        if not (files["source"] == name).any():
            del state.sources[name]
        state.ingested = ""
        names = ledger.names[among(ledger.names["subject_id"], files["subject_id"])]
        check_again(
            manifests,
            progress,
            state,
            replace(ledger, files=files, names=names),
            _splits_without(manifests, erased["id"]),
        )
        unused = erased["sha256"][~among(erased["sha256"], files["sha256"])]
        manifests.commit(facts.erased(manifests, unused, unused[:0]))
        UnpackCache.from_manifests(manifests).delete_unused_sources(state)
    return {
        "source": name,
        "removed": len(erased),
        "kept_as_missing": int(ours.sum()) - len(erased),
    }
