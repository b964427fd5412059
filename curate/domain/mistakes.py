"""A run's predictions, the worst first, with each mistake in words."""

import pandas as pd

from curate.domain.people import subject_names
from curate.domain.tables import mapped


def _distinct_names(samples: pd.DataFrame) -> pd.Series:
    names = subject_names(samples)
    return names.mask(names.duplicated(keep=False), names + " (" + names.index + ")")


def _of_pairs(pairs: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    same = pairs["truth"] == "same"
    threshold = pairs["threshold"] if "threshold" in pairs else pairs["score"] * float("nan")
    beyond = (pairs["score"] - threshold.fillna(pairs["score"].median())).mask(same, lambda x: -x)
    people = mapped(samples["subject_id"], _distinct_names(samples)).set_axis(samples["id"])
    score = pairs["score"].map("{:.3f}".format).astype("str")
    against = threshold.map(", threshold {:.3f}".format, "ignore").astype("str").fillna("")
    return pairs.assign(
        badness=beyond,
        name=mapped(pairs["id"], people).fillna("somebody"),
        other_name=mapped(pairs["other_id"], people).fillna("somebody"),
        verdict=same.map({True: "false non-match: ", False: "false match: "}) + score + against,
    )


def worst_first(task: str, predictions: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """With `wrong`, and the `verdict` of those that are. People have their names; the subject
    that a photo was taken for is `taken_for`."""
    table = predictions.assign(wrong=predictions["truth"] != predictions["prediction"])
    if task == "verify":
        table = _of_pairs(table, samples)
    else:
        if task == "identify":
            names, table["taken_for"] = _distinct_names(samples), table["prediction"]
            for column in ("truth", "prediction"):
                table[column] = mapped(table[column], names).fillna(table[column])
        table = table.assign(badness=table["score"], verdict="taken for " + table["prediction"])
    table["verdict"] = table["verdict"].where(table["wrong"])
    return table.sort_values(["wrong", "badness"], ascending=False, ignore_index=True)


def per_photo(table: pd.DataFrame) -> pd.DataFrame:
    """For each sample its worst outcome, and the number of `errors` that it has a part in."""
    if "other_name" in table:
        turned = table.assign(
            id=table["other_id"], name=table["other_name"], other_name=table["name"]
        )
        table = pd.concat([table, turned]).sort_index(kind="stable").reset_index(drop=True)
        other = (", with " + table["other_name"]).where(table["truth"] != "same", "")
        table["verdict"] += other
    errors = table.groupby("id")["wrong"].transform("sum")
    return table.assign(errors=errors).drop_duplicates("id")
