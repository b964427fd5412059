"""Identification and attributes: learn a class for each sample, and score it on test."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from curate.baselines import age_gaps, external_predictions, fitting, groups, metrics, plots
from curate.baselines.classifiers import class_scores
from curate.baselines.trial import Outcome, Trial, rounds
from curate.domain import schema as s
from curate.errors import CurateError, unknown
from curate.splits import balance, eligible
from curate.splits.stored import Split
from curate.vision.opencv import Floats


def _labelled(split: Split, column: str | None) -> pd.DataFrame:
    if column is None:
        return split.rows.assign(truth=split.rows["subject_id"])
    known = [
        name
        for name in (*s.label_columns(list(split.rows)), "source")
        if split.rows[name].notna().any()
    ]
    if column not in known:
        raise unknown("supplied label", column, known)
    rows = split.rows.dropna(subset=column)
    balance.require_few_enough(rows[column], column)
    return rows.assign(truth=rows[column].astype("str"))


def _predicted(
    fitted: fitting.Fitted, features: Floats, rows: pd.DataFrame, each_class: bool
) -> pd.DataFrame:
    classes, parts = pd.Index(fitted.classifier.classes_), []
    for start in range(0, len(rows), 1000):
        part = rows.iloc[start : start + 1000][["id", "subject_id", "truth"]]
        scores = class_scores(fitted.classifier, fitted.transform(features[start : start + 1000]))
        code = classes.get_indexer(part["truth"])[:, None]
        own = np.where(code < 0, -np.inf, np.take_along_axis(scores, code, 1))
        ahead = (scores > own) | ((scores == own) & (np.arange(len(classes)) < code))
        part = part.assign(
            prediction=classes[scores.argmax(axis=1)], score=scores.max(axis=1).astype(float)
        )
        extra = (
            pd.DataFrame(scores, part.index, "_p:" + classes)
            if each_class
            else pd.DataFrame({"rank": 1 + ahead.sum(axis=1)}, part.index)
        )
        parts.append(part.join(extra))
    return pd.concat(parts)


def _careless(
    trial: Trial, rows: pd.DataFrame, features: Floats, share: float, each_class: bool
) -> dict[str, float]:
    """Variants are made first, and then each class's images are dealt at random. Only the original
    photos in test are scored, as in the honest run, so that the difference is the leak alone."""
    draw = eligible.shuffled(
        rows["id"] + rows["_variant"].astype("str"), trial.method.seed
    ).groupby([rows["truth"], rows["_variant"]])
    size = draw.transform("size")
    test = ((draw.rank() <= (size * share).round().clip(lower=1)) & (size > 1)).to_numpy()
    fitted = fitting.fit(trial.method, features[~test], rows["truth"].to_numpy()[~test])
    test = test & (rows["_variant"] == 0).to_numpy()
    return metrics.scored(
        _predicted(fitted, features[test], rows[test], each_class),
        metrics.classification if each_class else metrics.identification,
    )


def _learn(
    trial: Trial, split: Split, rows: pd.DataFrame, column: str | None
) -> tuple[pd.DataFrame, dict[str, Any], dict[str, bytes]]:
    """The outcomes on test, further results, and the last model's plots."""
    trial.method = replace(
        trial.method, classifier=trial.method.classifier or ("svm" if column else "knn")
    )
    method, count = trial.settle_method(rows), len(rows)
    fitted_on = (
        rows if split.recipe.folds or trial.compare_naive else rows[rows["split"] == "train"]
    )
    rows = pd.concat(
        [(fitted_on if n else rows).assign(_variant=n) for n in range(method.augment + 1)],
        ignore_index=True,
    )
    features, truth, plain = (
        trial.features(rows),
        rows["truth"].to_numpy(),
        np.arange(len(rows)) < count,
    )
    parts, share = list[pd.DataFrame](), 0.0
    for train, val, test in rounds(split, rows["split"]):
        val, test = val & plain, test & plain
        if len(set(truth[train])) < 2 or not test.any():
            raise CurateError(
                f"Train needs two values of {column}, and test a labelled sample. Label more, or make another split."
                if column
                else "Identification needs two people with two distinct photos each."
            )
        fitted = fitting.fit(method, features[train], truth[train], (features[val], truth[val]))
        commonest = rows.loc[train & plain, "truth"].mode().iloc[0]
        parts.append(
            _predicted(fitted, features[test], rows[test], bool(column)).assign(
                fold=len(parts), commonest=commonest
            )
        )
        share = test.sum() / count
    more = (
        {"naive": _careless(trial, rows, features, share, bool(column))}
        if trial.compare_naive
        else {}
    )
    return pd.concat(parts), more, plots.of_model(method, fitted, features[test], truth[test])


def run(
    trial: Trial, column: str | None, predictions: external_predictions.PredictionsFile | None
) -> Outcome:
    """With no column, the class is the subject."""
    split = trial.divided(closed=column is None, may_derive=predictions is None)
    rows, seed, task = (
        _labelled(split, column),
        trial.method.seed,
        "attribute" if column else "identify",
    )
    if column == "age":
        trial.notes.append("Each age counts as a class of its own. `age_group` has bands.")
    grouping = {name: groups.values(trial.snapshot, name) for name in trial.by}
    if predictions:
        outcomes, more, pictures = (
            external_predictions.classes(predictions, split, rows, column),
            dict[str, Any](),
            dict[str, bytes](),
        )
    else:
        outcomes, more, pictures = _learn(trial, split, rows, column)

    measure = metrics.classification if column else metrics.identification
    if column:
        more["majority"] = float((outcomes["truth"] == outcomes["commonest"]).mean())
        more["confusion"] = pd.crosstab(outcomes["truth"], outcomes["prediction"]).to_dict("index")
    else:
        if "rank" in outcomes:
            more["cmc"] = [
                float((outcomes["rank"] <= k).mean())
                for k in range(1, min(20, rows["truth"].nunique()) + 1)
            ]
        if 2 <= rows["session"].nunique() <= balance.FEW:
            grouping["session"] = rows.set_index("id")["session"]
        if rows["age"].notna().any():
            grouping["age_gap"] = age_gaps.bands(split, rows)
    record = {
        "task": task,
        "split": split.name,
        "guarantee": split.guarantee,
        **groups.summary(outcomes, measure, seed),
        "fold_accuracy": (outcomes["truth"] == outcomes["prediction"])
        .groupby(outcomes["fold"])
        .mean()
        .tolist(),
        **more,
        "groups": {
            name: groups.compare(
                dict(list(outcomes.groupby(outcomes["id"].map(own)))),
                measure,
                seed,
                trial.snapshot,
                name,
            )
            for name, own in grouping.items()
        },
    }
    pictures |= plots.of_classes(outcomes, more.get("cmc"), named=bool(column))
    if "age_gap" in grouping and not column:
        pictures |= plots.of_age_gaps(record["groups"]["age_gap"]["groups"])
    return Outcome(record, rows, outcomes[["id", "truth", "prediction", "score"]], pictures)
