"""The dataset as it must be seen now: with findings that are true, and every refusal in force."""

import logging
from dataclasses import replace
from pathlib import Path

from curate.dataset.embedded_labels import require_unchanged_embedded_labels
from curate.domain import consent_policy
from curate.domain.enums import FindingState, Status
from curate.domain.state import Snapshot, State, as_checked
from curate.domain.tables import among, column, follow
from curate.errors import CurateError, either
from curate.storage.hashes import sha256_of
from curate.storage.manifests import Manifests
from curate.storage.releases import Release
from curate.vision.validation import validate_dataset_models

log = logging.getLogger(__name__)


def _a_sheet_was_edited(state: State) -> bool:
    sheets = [sheet for source in state.sources.values() for sheet in source.sheets]
    return any(
        Path(own.path).is_file() and sha256_of(Path(own.path)) != own.sha256 for own in sheets
    )


def is_due(manifests: Manifests) -> bool:
    with manifests.reading():
        state, samples = manifests.state(), manifests.read("samples")
    return as_checked(samples) != state.checked or _a_sheet_was_edited(state)


def read_edited_sheets(manifests: Manifests, progress: bool) -> None:
    if _a_sheet_was_edited(manifests.state()):
        refresh_to_show(manifests, progress)


def refresh(manifests: Manifests, progress: bool) -> None:
    """Run the checks again if a decision, or an edit of a sheet, may have changed what they find."""
    for _ in range(3):  # A round can carry a refusal to a photo, which the next must look for.
        if not is_due(manifests):
            return
        from curate.dataset.checking import check_again

        check_again(manifests, progress)
        if (
            not manifests.state().checked
        ):  # Files could not be read, and another round would fail too.
            return


def refresh_to_show(manifests: Manifests, progress: bool) -> None:
    """For a command that only looks, which neither waits for an ingest nor fails."""
    try:
        if manifests.is_writable() and not manifests.ingesting.is_held():
            refresh(manifests, progress)
    except CurateError as error:
        log.warning("The findings may be out of date. %s", error)


def require_consent_settled(manifests: Manifests) -> None:
    found = manifests.read("findings")
    lost = found[(found["kind"] == "unmatched_refusal") & (found["state"] == FindingState.OPEN)]
    if len(lost):
        first = lost.iloc[0]
        accept, reject = (
            either(
                f"curate label accept {first['id']} --value NAME",
                f"accept({first['id']!r}, value=NAME)",
            ),
            either(f"curate label reject {first['id']}", f"reject({first['id']!r})"),
        )
        more = f" So do {len(lost) - 1:,} more: see `curate findings`." if len(lost) > 1 else ""
        raise CurateError(
            f"{first['reason']}{more} Nothing can be split or exported until that is settled. Correct "
            f"the row; or name the person with `{accept}`; or, if "
            f"they are not in the dataset, use `{reject}`."
        )


def _load_release(manifests: Manifests, release: Release, progress: bool) -> Snapshot:
    """Return the frozen snapshot under today's refusals, with today's knowledge in `current`."""
    frozen, current = release.for_use(), manifests.snapshot()
    samples = frozen.samples
    released_ids = samples.loc[samples["status"] == Status.KEPT, "id"]
    if among(
        released_ids, current.samples.loc[current.samples["status"] != Status.KEPT, "id"]
    ).any():
        from curate.dataset.checking import get_snapshot_with_restored

        current = get_snapshot_with_restored(manifests, released_ids, progress)
    is_withheld = consent_policy.is_withheld(current.samples, current.findings)
    is_barred = among(samples["id"], current.samples.loc[is_withheld, "id"])
    # The release still files a photo under a refusing subject, even if it has been moved since.
    if refusing_ids := consent_policy.get_refusing_subject_ids(current.samples):
        subject_ids = follow(samples["subject_id"], manifests.ledger().merges)
        is_barred |= subject_ids.isin(refusing_ids).to_numpy()
    if is_barred.any():
        samples = samples.assign(consent=column(samples, "consent").mask(is_barred, "withdrawn"))
    # The identity checks ran at the release. The references are today's.
    not_run = {kind: why for kind, why in frozen.state.not_run.items() if kind != "shared_person"}
    not_run |= {kind: why for kind, why in current.state.not_run.items() if kind == "shared_person"}
    state = replace(frozen.state, not_run=not_run)
    return Snapshot(state, samples, frozen.findings, current)


def version(
    manifests: Manifests, release: str | None, progress: bool
) -> tuple[Manifests, Snapshot]:
    """Where the splits to use are, and the dataset that they divide."""
    frozen = Release(manifests, release) if release else None
    validate_dataset_models(manifests.state().models)
    refresh(manifests, progress)
    if frozen:
        return frozen, _load_release(manifests, frozen, progress)
    return manifests, manifests.snapshot()


def for_use(
    manifests: Manifests, release: str | None, progress: bool
) -> tuple[Manifests, Snapshot]:
    """The same, for whatever passes photos on or learns from them."""
    found = version(manifests, release, progress)
    require_consent_settled(manifests)
    require_unchanged_embedded_labels(manifests)
    return found
