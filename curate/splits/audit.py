"""The leaks in an assignment of samples to sides."""

from collections.abc import Iterator

import pandas as pd

from curate.domain.enums import UNSETTLED
from curate.domain.faces import shows_face
from curate.domain.row import Row
from curate.domain.state import Snapshot
from curate.domain.tables import follow, mapped, records
from curate.results import Audit
from curate.splits.eligible import match_a_reference
from curate.splits.recipe import DISJOINT
from curate.words import counted

IN_A_REFERENCE = "reference"
IDENTITY_CHECKS = ("wrong_subject", "same_person")
Leak = tuple[str, str, list[str]]  # Its kind, its evidence, and the samples that it touches.


def _straddling(rows: pd.DataFrame, key: str) -> Iterator[list[Row]]:
    torn = rows[rows.groupby(key)["split"].transform("nunique") > 1]
    found = records(torn[["id", "path", "split", "name"]])
    for numbers in torn.groupby(key).indices.values():
        yield [found[number] for number in numbers]


def _copies(rows: pd.DataFrame) -> Iterator[Leak]:
    for group in _straddling(rows, "photo_group"):
        examples = {row["split"]: f"{row['path']} ({row['split']})" for row in group}
        evidence = f"{' and '.join(examples.values())} show one photograph or moment."
        yield "copy", evidence, [row["id"] for row in group]


def _shared_subjects(rows: pd.DataFrame) -> Iterator[Leak]:
    for group in _straddling(rows, "subject_id"):
        examples = {row["split"]: f"{row['split']} ({row['path']})" for row in group}
        evidence = f"{group[0]['name']} is in {' and '.join(examples.values())}."
        yield "shared_subject", evidence, [row["id"] for row in group]


def _by_findings(rows: pd.DataFrame, findings: pd.DataFrame) -> Iterator[Leak]:
    same = (findings["kind"] == "same_person") & (findings["state"] != "rejected")
    wrong = (
        (findings["kind"] == "wrong_subject")
        & findings["state"].isin(UNSETTLED)
        & findings["holds_out"]
    )
    found = findings[same | wrong]
    named = pd.concat(
        [found[c] for c in ("subject_id", "other_subject_id", "sample_id", "other_sample_id")]
    )
    of: dict[str | None, list[Row]] = {}
    for row in records(
        rows.loc[
            rows["subject_id"].isin(named) | rows["id"].isin(named),
            ["id", "subject_id", "split", "path"],
        ]
    ):
        of.setdefault(row["subject_id"] or "", []).append(row)
        of[row["id"]] = [row]
    for finding in records(found):
        kind = "same_person" if finding["kind"] == "same_person" else "misfiled"
        ours = of.get(finding["subject_id" if kind == "same_person" else "sample_id"], [])
        theirs = of.get(finding["other_subject_id"] or finding["other_sample_id"], [])
        pair = next(((a, b) for a in ours[:1] for b in theirs if a["split"] != b["split"]), None)
        if pair:
            where = " and ".join(f"{row['path']} ({row['split']})" for row in pair)
            yield kind, f"{where}: {finding['reason']}", [row["id"] for row in ours + theirs]


def _in_references(rows: pd.DataFrame, findings: pd.DataFrame) -> Iterator[Leak]:
    for name, own in rows[match_a_reference(rows, findings)].groupby("name"):
        evidence = f"{name} matches a reference in {counted(len(own), 'image')}, such as {own['path'].iloc[0]}."
        yield IN_A_REFERENCE, evidence, own["id"].tolist()


def apply_current_knowledge(
    rows: pd.DataFrame, current: Snapshot, protocol: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a release's `rows` with today's subjects and photo groups, and the findings about them.

    A finding about today's kept duplicate of a released sample is about that sample.
    """
    samples = current.samples.set_index("id")
    identity_columns = ["subject_id", "subject"] if protocol == DISJOINT else []
    columns = {
        name: mapped(rows["id"], samples[name]).fillna(rows[name])
        for name in (*identity_columns, "photo_group", "photograph_id")
    }
    kept_ids = mapped(rows["id"], samples["duplicate_of"])
    released_ids = rows["id"].set_axis(kept_ids)[
        (kept_ids.notna() & ~kept_ids.isin(rows["id"])).array
    ]
    findings = current.findings.assign(
        **{
            name: follow(current.findings[name], released_ids.to_dict())
            for name in ("sample_id", "other_sample_id")
        }
    )
    return rows.assign(**columns), findings


def checked_share(rows: pd.DataFrame, not_run: dict[str, str]) -> float:
    """The share of these samples whose faces were compared with the others'."""
    if "same_person" in not_run or rows.empty:
        return 0.0
    return float(shows_face(rows).mean())


def audit(
    rows: pd.DataFrame, findings: pd.DataFrame, protocol: str, not_run: dict[str, str]
) -> Audit:
    """`rows` are samples with a `split`. The other protocols share their subjects on purpose."""
    rows = rows.assign(name=rows["subject"].fillna("One unnamed person"))
    leaks, share = list(_copies(rows)), checked_share(rows, not_run)
    if protocol == DISJOINT:
        if faceless := int((~shows_face(rows)).sum()):
            why = f"{faceless:,} of the {len(rows):,} images show no face to compare"
            not_run = {**dict.fromkeys(IDENTITY_CHECKS, why), **not_run}
        leaks = [*_shared_subjects(rows), *_by_findings(rows, findings), *leaks]
        incomplete = 0
    else:
        not_run = {kind: why for kind, why in not_run.items() if kind not in IDENTITY_CHECKS}
        sides = rows.groupby("subject_id")["split"].nunique()
        incomplete = int((sides < rows["split"].nunique()).sum())
    leaks += _in_references(rows, findings)
    scored = next(
        (rows[rows["split"] == side] for side in ("test", "val") if (rows["split"] == side).any()),
        rows,
    )
    touched = scored["id"].isin({sample for *_, samples in leaks for sample in samples})
    return {
        "verdict": "leak" if leaks else "incomplete" if not_run else "pass",
        "protocol": protocol,
        "images": dict(
            sorted(
                rows["split"].value_counts().to_dict().items(),
                key=lambda side: (side[0] == "test", side[0]),
            )
        ),
        "leaks": [
            {"kind": kind, "evidence": evidence, "samples": ids} for kind, evidence, ids in leaks
        ],
        "test_images_affected": int(touched.sum()),
        "test_share_affected": float(touched.sum() / max(len(scored), 1)),
        "not_on_every_side": incomplete,
        "checked_share": share,
        "not_run": not_run,
    }
