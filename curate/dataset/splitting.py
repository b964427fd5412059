"""Splits and audits, on findings that are up to date."""

from typing import TYPE_CHECKING

import pandas as pd

from curate.dataset.freshness import refresh, version
from curate.domain.tables import mapped
from curate.errors import CurateError
from curate.results import Audit
from curate.sources.container import damage_in
from curate.splits import stored
from curate.splits.audit import audit
from curate.splits.recipe import DISJOINT, Recipe
from curate.storage.manifests import Manifests

if TYPE_CHECKING:
    from curate.dataset.ingesting import WorkerOptions
    from curate.ingest.survey import Request


def audit_split(manifests: Manifests, name: str, release: str | None, progress: bool) -> Audit:
    holder, snapshot = version(manifests, release, progress)
    return {"split": name, **stored.load(holder, name, snapshot).audit()}


def _with_sides(manifests: Manifests) -> pd.DataFrame:
    samples, files = manifests.read("samples"), manifests.read("facts/files").set_index("id")
    return samples.assign(split=mapped(samples["id"], files["found_side"]))


def _part_namesakes(manifests: Manifests) -> list[str]:
    """Make two people of a name whose sides clearly differ, and check again. Returns those names."""
    from curate.analysis import namesakes
    from curate.storage.facts import Facts, face_keys

    rows, editor = _with_sides(manifests).dropna(subset=["split", "subject"]), manifests.editor()
    vectors = Facts(manifests, manifests.state().models["key"]).vectors(face_keys(rows))
    sides = namesakes.others(rows, vectors)
    moves = []
    for side in sides:
        name = "{subject} ({split})".format(**side.iloc[0])
        moves += editor.move(side, name, editor.new_subject_id(side, name))
    if moves:
        manifests.decide(moves)
        refresh(manifests, False)
    return sorted({side["subject"].iloc[0] for side in sides})


def audit_folder(request: "Request", options: "WorkerOptions", protocol: str) -> Audit:
    from curate.dataset.ingesting import ingested
    from curate.ingest.survey import sides

    Recipe(protocol)
    if len(sides(request.folder)) < 2:
        raise CurateError(
            f"{request.folder} needs images in two of the folders train, val and test."
        )
    with ingested([request], options) as manifests:
        namesakes = _part_namesakes(manifests) if protocol == DISJOINT else []
        snapshot, rows = manifests.snapshot(), _with_sides(manifests)
    (source,) = snapshot.state.sources.values()
    readable = rows["status"] != "unreadable"
    not_run = snapshot.state.not_run | ({"duplicate": why} if (why := damage_in(rows)) else {})
    result = audit(rows[readable & rows["split"].notna()], snapshot.findings, protocol, not_run)
    paths_by_id = rows.set_index("id")["path"].to_dict()
    for leak in result["leaks"]:  # The ids have gone with the manifests.
        leak["samples"] = [paths_by_id[sample] for sample in leak["samples"]]
    skipped = {
        "unreadable": int((~readable).sum()),
        "outside the sides": int(rows["split"].isna().sum()),
    }
    return {
        "folder": str(request.folder),
        "scheme": source.scheme,
        **result,
        "skipped": skipped,
        "namesakes": namesakes,
    }
