"""What a dataset shares with its references: as figures, and as a page of faces side by side."""

from collections.abc import Callable
from typing import cast

import jinja2
import pandas as pd

from curate.domain import consent_policy
from curate.domain.enums import FindingState, Status
from curate.domain.faces import shows_face
from curate.domain.findings import members
from curate.domain.kinds.shared_person import MATCH
from curate.domain.kinds.shared_photo import COPY, FACE
from curate.domain.row import Row
from curate.domain.state import Snapshot
from curate.domain.tables import among, mapped, records
from curate.results import Affected, Overlap
from curate.sources.container import damage_in

MOST_SHOWN = 1000  # Of each list, on the page.
TITLES = {
    "people": "Shared people",
    "near_misses": "Near misses",
    "photographs": "Shared photographs",
    "misfiled": "Photos of a benchmark's person under another name",
}


def _lists(findings: pd.DataFrame) -> dict[str, pd.DataFrame]:
    found = findings[findings["state"] != FindingState.REJECTED]
    found = found.sort_values(["score", "id"], ascending=False)
    people, photos = (found[found["kind"] == kind] for kind in ("shared_person", "shared_photo"))
    matched = people[people["score"] >= MATCH]
    told = among(photos["subject_id"] + photos["value"], matched["subject_id"] + matched["value"])
    same = among(photos["other_subject_id"], matched["other_subject_id"])
    return {
        "people": matched,
        "near_misses": people[people["score"] < MATCH],
        "photographs": photos[photos["field"] == COPY],
        "misfiled": photos[
            (photos["field"] == FACE) & ~(told & (same | photos["other_subject_id"].isna()))
        ],
    }


def _sizes(rows: pd.DataFrame) -> Row:
    readable = rows[rows["status"] != Status.UNREADABLE]
    return {
        "images": len(readable),
        "subjects": int(readable["subject_id"].nunique()),
        "not_compared": len(rows) - int(shows_face(readable).sum()),
    }


def _affected(rows: pd.DataFrame, found: pd.DataFrame) -> Affected:
    hit = among(rows["id"], pd.concat([found["other_sample_id"], members(found)]))
    hit |= among(rows["subject_id"], found["other_subject_id"])
    sizes = _sizes(rows)
    return {
        "images": sizes["images"],
        "subjects": sizes["subjects"],
        "images_affected": int(hit.sum()),
        "subjects_affected": int(rows.loc[hit, "subject_id"].nunique()),
        "share_affected": float(hit.sum() / max(sizes["images"], 1)),
        "not_compared": sizes["not_compared"],
    }


def summarise(snapshot: Snapshot) -> Overlap:
    samples = snapshot.samples[snapshot.samples["status"] != Status.MISSING]
    names = [
        name for name, own in snapshot.state.sources.items() if own.reference and not own.removed
    ]
    lists, paths = _lists(snapshot.findings), samples.set_index("id")["path"]
    certain = pd.concat([rows for name, rows in lists.items() if name != "near_misses"])

    def listed(rows: pd.DataFrame) -> list[Row]:
        return records(
            rows[["subject", "other_subject", "score"]].assign(
                subject=rows["subject"].fillna(rows["subject_id"]),
                benchmark=rows["value"],
                path=mapped(rows["sample_id"], paths),
                other_path=mapped(rows["other_sample_id"], paths),
                reason=rows["reason"],
            )
        )

    benchmarks = {name: _affected(samples[samples["source"] == name], certain) for name in names}
    ours = _sizes(samples[~samples["source"].isin(names)])
    not_run = {k: why for k, why in snapshot.state.not_run.items() if k == "shared_person"}
    if damage := damage_in(samples):
        not_run.setdefault("shared_person", damage)
    if 2 * ours["not_compared"] > ours["images"]:
        not_run.setdefault(
            "shared_person", "most images of the training set show no face to compare"
        )
    found = {
        "verdict": "overlap" if len(certain) else "incomplete" if not_run else "pass",
        **ours,
        **{name: listed(rows) for name, rows in lists.items()},
        "benchmarks": benchmarks,
        "not_run": not_run,
    }
    return cast(Overlap, found)


def page(snapshot: Snapshot, thumbnail: Callable[[Row], str | None]) -> str:
    """The least certain come first, since they are the ones to look at."""
    by_id, sections = snapshot.samples.set_index("id", drop=False), []
    is_withheld = consent_policy.is_withheld(snapshot.samples, snapshot.findings)
    withheld_ids = snapshot.samples.loc[is_withheld, "id"].tolist()
    for name, rows in _lists(snapshot.findings).items():
        shown = rows[~rows[["sample_id", "other_sample_id"]].isin(withheld_ids).any(axis=1)]
        shown = (shown if name == "near_misses" else shown[::-1]).head(MOST_SHOWN)
        sides = (records(by_id.loc[shown[side]]) for side in ("sample_id", "other_sample_id"))
        pairs = [
            {"reason": reason, "photos": [(row["path"], thumbnail(row)) for row in both]}
            for reason, *both in zip(shown["reason"], *sides, strict=True)
        ]
        sections.append({"title": TITLES[name], "count": len(rows), "pairs": pairs})
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("curate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("overlap.html").render(summarise(snapshot), sections=sections)
