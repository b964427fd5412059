"""Verification: pairs are scored by cosine, and judged at a threshold that test had no say in."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from curate.baselines import fitting, groups, metrics, plots
from curate.baselines.trial import Outcome, Trial, rounds
from curate.domain import consent_policy
from curate.domain.groups import roots
from curate.domain.tables import follow
from curate.errors import CurateError, option
from curate.splits import pairs as pairing
from curate.splits import ties
from curate.vision.opencv import Floats

MOST_FOR_ALL_PAIRS = 5000  # Images.
_MOST_DRAWN = 3000  # Of each kind, as in LFW.
_MOST_STORED = 50_000  # Of each kind, the hardest.


def _cosines(rows: pd.DataFrame, vectors: Floats) -> Callable[[pd.DataFrame], pd.DataFrame]:
    ids, units = (
        pd.Index(rows["id"]),
        vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12),
    )

    def scored(pairs: pd.DataFrame) -> pd.DataFrame:
        a, b = ids.get_indexer(pairs["a"]), ids.get_indexer(pairs["b"])
        (left, a), (right, b) = (np.unique(side, return_inverse=True) for side in (a, b))
        dense = len(left) * len(right) < 20 * len(pairs)
        scores = (
            (units[left] @ units[right].T)[a, b]
            if dense
            else np.einsum("ij,ij->i", units[left[a]], units[right[b]])
        )
        return pairs.assign(score=scores.astype(float))

    return scored


def _all_pairs(rows: pd.DataFrame, findings: pd.DataFrame) -> pd.DataFrame:
    """But none of one photograph, nor of two subjects that may be one person."""
    if len(rows) > MOST_FOR_ALL_PAIRS:
        raise CurateError(
            f"{option('all_pairs')} takes up to {MOST_FOR_ALL_PAIRS:,} test images, and here are "
            f"{len(rows):,}. Leave it out."
        )
    a, b = (side.astype(np.int32) for side in np.triu_indices(len(rows), 1))
    tied = ties.group_of(rows["subject_id"], ties.links(rows, findings))
    same, linked, copies = (
        codes[a] == codes[b]
        for codes in (
            pd.factorize(key)[0]
            for key in (rows["subject_id"], tied, rows["photo_group"].fillna(rows["id"]))
        )
    )
    fits = ~copies & (same | ~linked)
    ids = {
        side: pd.Categorical.from_codes(codes[fits], rows["id"])
        for side, codes in (("a", a), ("b", b))
    }
    return pd.DataFrame({**ids, "same": same[fits], "fold": np.int8(0)})


def _threshold(calibration: pd.DataFrame) -> float:
    return metrics.best_threshold(calibration["same"], calibration["score"])


def _judged(pairs: pd.DataFrame, threshold: float) -> pd.DataFrame:
    return pairs.assign(accepted=pairs["score"] >= threshold, threshold=threshold)


def _of_split(
    trial: Trial, every_pair: bool
) -> tuple[pd.DataFrame, dict[str, dict[str, pd.DataFrame]], pd.DataFrame, dict[str, Any]]:
    """The outcomes, those of each group, the samples used, and the protocol."""
    split = trial.divided(closed=False)
    rows, findings = split.rows.reset_index(drop=True), trial.snapshot.findings
    method = trial.settle_method(rows)
    features, grouping = (
        trial.features(rows),
        {name: groups.values(trial.snapshot, name) for name in trial.by},
    )

    def draw(part: pd.DataFrame) -> pd.DataFrame:
        """The threshold comes from other people, so these folds may share theirs."""
        pairs = pairing.make(part, findings, method.seed, pd.Series(0, part.index), _MOST_DRAWN)
        return pairs.assign(fold=pairs.groupby("same").cumcount() % pairing.FOLDS)

    def choose(part: pd.DataFrame) -> pd.DataFrame:
        return _all_pairs(part, findings) if every_pair else draw(part)

    parts, source = [], "the other folds" if split.recipe.folds else "train"
    by_group: dict[str, dict[str, list[pd.DataFrame]]] = {name: {} for name in grouping}
    for fold, (train, val, test) in enumerate(rounds(split, rows["split"])):
        pairs, calibration = choose(rows[test]), None
        scored = _cosines(
            rows,
            fitting.fit(method, features[train], rows["subject_id"].to_numpy()[train]).transform(
                features
            ),
        )
        with suppress(CurateError):  # Val may be too small for pairs.
            if val.any():
                calibration, source = draw(rows[val]), "val"
        threshold = _threshold(scored(draw(rows[train]) if calibration is None else calibration))
        parts.append(
            _judged(scored(pairs.assign(fold=fold) if split.recipe.folds else pairs), threshold)
        )
        # Each group gets pairs of its own, since few of the drawn impostors share a group.
        for name, own in grouping.items():
            for value, members in rows[test].groupby(rows["id"].map(own)):
                with suppress(CurateError):
                    by_group[name].setdefault(value, []).append(
                        _judged(scored(choose(members)), threshold)
                    )
    outcomes = {
        name: {value: pd.concat(own) for value, own in found.items() if own}
        for name, found in by_group.items()
    }
    return (
        pd.concat(parts, ignore_index=True),
        outcomes,
        rows,
        {"split": split.name, "guarantee": split.guarantee, "threshold_from": source},
    )


def _of_list(
    trial: Trial, pairs: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, dict[str, pd.DataFrame]], pd.DataFrame, dict[str, Any]]:
    """Every listed pair is scored, unless the consent policy withholds one of its samples."""
    samples = trial.snapshot.samples
    is_withheld = consent_policy.is_withheld(samples, trial.snapshot.findings)
    refused = pairs[["a", "b"]].isin(samples.loc[is_withheld, "id"].tolist()).any(axis=1)
    if refused.any():
        trial.notes.append(f"{refused.sum():,} pairs are left out, since consent was refused.")
    pairs = pairs[~refused]
    rows = samples[samples["id"].isin(pairs["a"]) | samples["id"].isin(pairs["b"])]
    if "score" not in pairs:
        readable = trial.croppable(rows[rows["status"] != "unreadable"])
        method = trial.settle_method(readable)
        if method.reduce or method.kind in ("sift", "geodesic"):
            raise CurateError(
                f"Listed pairs leave no train side to fit on. Leave out {option('pairs')}, or "
                f"{option('reduce')} and these features."
            )
        found = trial.features(readable).reshape(len(readable), -1)
        vectors = np.zeros((len(rows), found.shape[1]), np.float32)
        vectors[rows.index.isin(readable.index)] = found
        if blank := int((~vectors.any(axis=1)).sum()):
            trial.notes.append(f"{blank:,} listed photos show no face, and their pairs score 0.")
        pairs = _cosines(rows, vectors)(pairs)
    if (
        any(
            pairs.loc[pairs["fold"] != fold, "same"].nunique() < 2
            for fold in pairs["fold"].unique()
        )
        or pairs.empty
    ):
        raise CurateError("Too few pairs are left to choose a threshold on other folds.")
    outcomes = pd.concat(
        [
            _judged(own, _threshold(pairs[pairs["fold"] != fold]))
            for fold, own in pairs.groupby("fold")
        ]
    )
    by_group = {}
    for name in trial.by:
        a, b = (outcomes[side].map(groups.values(trial.snapshot, name)) for side in "ab")
        by_group[name] = dict(list(outcomes.groupby(a.where(a == b))))
    trial.notes.append("The pairs are scored as listed. No split of ours vouches for them.")
    return (
        outcomes,
        by_group,
        rows,
        {"split": "listed pairs", "guarantee": "as listed", "threshold_from": "the other folds"},
    )


def run(trial: Trial, listed: pd.DataFrame | None, every_pair: bool) -> Outcome:
    outcomes, by_group, rows, protocol = (
        _of_split(trial, every_pair) if listed is None else _of_list(trial, listed)
    )
    who = rows["subject_id"]
    if who.isna().any():  # Then only the pairs tell which photos are one person's.
        genuine = outcomes[outcomes["same"]]
        who = who.fillna(follow(rows["id"], roots(zip(genuine["a"], genuine["b"], strict=True))))
    ids, people, seed = pd.Index(rows["id"]), pd.factorize(who)[0], trial.method.seed

    def with_people(pairs: pd.DataFrame) -> pd.DataFrame:
        a, b = (people[ids.get_indexer(pairs[side])] for side in "ab")
        return pairs.assign(subject_id=a, other_subject_id=b).reset_index(drop=True)

    record = {
        "task": "verify",
        **protocol,
        **groups.summary(with_people(outcomes), metrics.verification, seed),
        "pairs": {"same": int(outcomes["same"].sum()), "different": int((~outcomes["same"]).sum())},
        "fold_accuracy": (outcomes["same"] == outcomes["accepted"])
        .groupby(outcomes["fold"])
        .mean()
        .tolist(),
        "groups": {
            name: groups.compare(
                {value: with_people(own) for value, own in found.items()},
                metrics.verification,
                seed,
                trial.snapshot,
                name,
            )
            for name, found in by_group.items()
        },
    }
    trial.notes.append(f"The threshold comes from {protocol['threshold_from']}.")
    if trial.compare_naive:
        record["naive"] = metrics.scored(
            _judged(outcomes, _threshold(outcomes)), metrics.verification
        )
    same, words = outcomes["same"], {True: "same", False: "different"}
    kept = pd.concat(
        [
            outcomes[same].nsmallest(_MOST_STORED, "score"),
            outcomes[~same].nlargest(_MOST_STORED, "score"),
        ]
    ).sort_index()
    predictions = pd.DataFrame(
        {
            "id": kept["a"].astype("str"),
            "other_id": kept["b"].astype("str"),
            "truth": kept["same"].map(words),
            "prediction": kept["accepted"].map(words),
            "score": kept["score"],
            "threshold": kept["threshold"],
        }
    )
    return Outcome(record, rows, predictions, plots.of_pairs(outcomes))
