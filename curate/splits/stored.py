"""Splits in the manifests: keeping one up to date, and taking one for use."""

import functools
import logging
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from curate.domain import consent_policy, questions, tables
from curate.domain import schema as s
from curate.domain.state import Snapshot
from curate.domain.tables import among
from curate.errors import CurateError, option
from curate.results import Audit, SplitMade
from curate.splits import eligible, per_subject
from curate.splits.audit import IN_A_REFERENCE, apply_current_knowledge, audit
from curate.splits.make import describe_reference_check, guarantee, make, plan_met
from curate.splits.recipe import DISJOINT, Recipe
from curate.storage import codec
from curate.storage.manifests import Manifests, checked_name
from curate.storage.names import require_portable_name
from curate.storage.paths import ASSIGNMENTS
from curate.storage.releases import Release
from curate.words import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    name: str
    recipe: Recipe
    rows: pd.DataFrame  # Samples, with `split`.
    snapshot: Snapshot

    def incomplete(self) -> pd.Series:
        """Whether each row's subject should be on every side, and no longer is."""
        sides = self.rows.groupby("subject_id")["split"].transform("nunique")
        return (sides < len(self.recipe.shares)) & (self.recipe.protocol != DISJOINT)

    @functools.cached_property
    def release_leaks(self) -> list[str]:
        """The evidence of each leak that has become known since a release froze these samples."""
        leaks = self.audit()["leaks"] if self.snapshot.current else []
        return [leak["evidence"] for leak in leaks]

    @property
    def guarantee(self) -> str:
        if self.release_leaks:
            return f"not free of leaks, with {len(self.release_leaks):,} known since its release"
        if len(self.recipe.shares) == 1:
            return "not split" + describe_reference_check(self.snapshot.state.not_run)
        if count := self.rows.loc[self.incomplete(), "subject_id"].nunique():
            return f"{self.recipe.protocol}, but {counted(count, 'subject is', 'subjects are')} no longer on every side"
        return guarantee(self.recipe.protocol, self.snapshot.state.not_run, self.rows)

    def audit(self) -> Audit:
        rows, findings, protocol = self.rows, self.snapshot.findings, self.recipe.protocol
        if self.snapshot.current:
            rows, findings = apply_current_knowledge(rows, self.snapshot.current, protocol)
        return audit(rows, findings, protocol, self.snapshot.state.not_run)


def _continued(
    manifests: Manifests, name: str, asked: dict[str, Any], fresh: bool
) -> tuple[Recipe, pd.Series]:
    """The recipe to follow, and the assignments to keep."""
    if name not in manifests.split_names():
        return Recipe.asked(asked), pd.Series(dtype="int64")
    recipe = Recipe(**manifests.split(name)[1]["recipe"])
    if fresh:
        return Recipe.asked(asked), pd.Series(dtype="int64")
    before = {**asdict(recipe), "ratios": [recipe.shares.get(side, 0.0) for side in s.SIDES]}
    if changed := [key for key, value in asked.items() if value != before[key]]:
        raise CurateError(
            f"The split {name!r} was made with another "
            f"{'plan, or none' if changed[0] == 'to_plan' else option(changed[0])}. Add "
            f"{option('fresh', True)} to replace it, which moves people, or give the new split its own NAME."
        )
    assignments = tables.to_frame(codec.load(manifests.root / f"{ASSIGNMENTS}/{name}.parquet")[0])
    return recipe, assignments.set_index("id")["part"].astype("int64")


def update(manifests: Manifests, name: str, asked: dict[str, Any], fresh: bool) -> SplitMade:
    """`asked` has the options that the user gave. The others stay as they were, unless `fresh`."""
    checked_name("split", name)
    manifests.require()
    with manifests.writing():
        require_portable_name("split", name, manifests.split_names())
        recipe, assignments = _continued(manifests, name, asked, fresh)
        snapshot = manifests.snapshot()
        made = make(snapshot, recipe, assignments)
        rows = made.rows.sort_values("id")
        assignment = (
            rows[["id", "_part"]].rename(columns={"_part": "fold"})
            if recipe.folds
            else rows[["id", "split"]]
        )
        assignments = pd.concat(
            [rows.set_index("id")["_part"], assignments[~among(assignments.index, rows["id"])]]
        )
        meta = {
            "recipe": asdict(recipe),
            "guarantee": made.summary["guarantee"],
            "not_run": made.summary["not_run"],
            "left_out": made.summary["left_out"],
        }
        manifests.commit(
            {
                f"splits/{name}.parquet": codec.encode_frame(
                    assignment, s.FOLDS if recipe.folds else s.SPLIT, meta
                ),
                f"{ASSIGNMENTS}/{name}.parquet": codec.encode_frame(
                    assignments.rename_axis("id").reset_index(name="part"), s.ASSIGNMENTS
                ),
            }
        )
    return {
        "name": name,
        **made.summary,
        "open_findings": questions.open_findings(snapshot.findings),
        "to_review": questions.to_review(snapshot.findings),
    }


def load(manifests: Manifests, name: str, snapshot: Snapshot) -> Split:
    """The split's samples that are still kept, and whose people have not refused."""
    samples, meta = snapshot.samples, manifests.split(name)[1]
    rows = samples.assign(split=samples["id"].map(manifests.sides(name)).astype("str"))
    is_withheld = consent_policy.is_withheld(samples, snapshot.findings)
    rows = rows[rows["split"].notna() & (rows["status"] == "kept") & ~is_withheld]
    return Split(name, Recipe(**meta["recipe"]), rows, snapshot)


def whole(snapshot: Snapshot) -> Split:
    """All that a split could use, as one side."""
    rows = eligible.usable(snapshot.samples, snapshot.findings)
    if rows.empty:
        raise CurateError("No sample is left to export. `curate status` says why.")
    return Split("whole", Recipe(ratios=[1.0, 0.0, 0.0]), rows.assign(split="train"), snapshot)


def side_sizes(manifests: Manifests, name: str, snapshot: Snapshot) -> dict[str, int]:
    """The number of samples that each side would export now."""
    sides = manifests.sides(name)
    usable = eligible.usable(snapshot.samples, snapshot.findings)["id"]
    left = sides[among(sides.index, usable)].value_counts()
    return {side: int(left.get(side, 0)) for side in sides.value_counts().index}


def for_use(manifests: Manifests, name: str, snapshot: Snapshot) -> Split:
    """The split, for export or evaluation. One that has come to leak, or is broken, is refused.

    A release cannot be repaired, so its leaks are left to the caller, in `Split.release_leaks`.
    """
    split = load(manifests, name, snapshot)
    leaks = [] if snapshot.current else split.audit()["leaks"]
    # Those who match a reference are simply left out below.
    if leaks := [leak for leak in leaks if leak["kind"] != IN_A_REFERENCE]:
        raise CurateError(
            f"The split {name!r} leaks, after later decisions or findings. {leaks[0]['evidence']}\n"
            f"Run `curate split {name}` to mend it with the fewest moves."
        )
    usable = eligible.usable(snapshot.samples, snapshot.findings)
    rows = split.rows[split.rows.index.isin(usable.index)]
    if (incomplete := replace(split, rows=rows).incomplete()).any():
        if not isinstance(
            manifests, Release
        ):  # A release cannot be mended, so it does without them.
            names = rows.loc[incomplete, "subject"].fillna(rows["subject_id"]).unique()
            raise CurateError(
                f"The split {name!r} is {split.recipe.protocol}, and after later decisions {len(names):,} "
                f"subjects, such as {names[0]}, are not on every side. Run `curate split {name}` to mend it."
            )
        rows = rows[~incomplete]
    if split.recipe.min_gap and per_subject.smallest_gap(rows) < split.recipe.min_gap:
        raise CurateError(
            f"Ages have changed, and the split {name!r} no longer has its gap of "
            f"{split.recipe.min_gap} years. Run `curate split {name}` to mend it."
        )
    if empty := [side for side in split.recipe.shares if not (rows["split"] == side).any()]:
        raise CurateError(
            f"Part {empty[0]} of the split {name!r} has no usable sample left. See `curate status`, "
            f"or make the split again with {option('fresh', True)}."
        )
    assignment, meta = manifests.split(name)
    is_short = len(rows) < len(assignment) or not plan_met(split.recipe, rows)
    if split.recipe.plan and is_short and not isinstance(manifests, Release):
        raise CurateError(
            f"After later decisions, the split {name!r} no longer meets its plan. Run "
            f"`curate split {name}` to fill the gaps."
        )
    if gone := len(assignment) - len(rows):
        log.info("%d samples of the split are no longer usable, and are left out.", gone)
    excused = sum(
        meta["left_out"].get(k, 0) for k in ("not selected", *per_subject.REASONS.values())
    )
    if (unplaced := len(usable) - len(rows) - excused) > 0:
        log.info(
            "%d newer samples have no side yet. `curate split %s` places them.", unplaced, name
        )
    return replace(split, rows=rows)
