"""Subjects that must stay on one side."""

import pandas as pd

from curate.domain import groups


def links(samples: pd.DataFrame, findings: pd.DataFrame) -> pd.DataFrame:
    """Pairs of subject ids `a` and `b`, weakest first, each with its `score` and `reason`."""
    same = findings[(findings["kind"] == "same_person") & (findings["state"] != "rejected")]
    by_face = pd.DataFrame(
        {
            "a": same["subject_id"],
            "b": same["other_subject_id"],
            "score": same["score"],
            "reason": "finding " + same["id"] + ": " + same["reason"],
        }
    )
    kept = samples.loc[samples["status"] == "kept", ["photo_group", "subject_id", "path"]].dropna()
    kept = kept[kept["photo_group"].duplicated(keep=False)]
    kept = kept.drop_duplicates(["photo_group", "subject_id"])
    first = kept.groupby("photo_group").transform("first")
    by_photo = pd.DataFrame(
        {
            "a": kept["subject_id"],
            "b": first["subject_id"],
            "score": 1.0,
            "reason": kept["path"] + " and " + first["path"] + " show one photograph or moment.",
        }
    )
    found = pd.concat([by_face, by_photo], ignore_index=True)
    return found[found["a"] != found["b"]].sort_values("score", kind="stable")


def group_of(subjects: pd.Series, tied: pd.DataFrame) -> pd.Series:
    """One subject id for each chain of tied subjects."""
    roots = groups.roots(zip(tied["a"], tied["b"], strict=True))
    return subjects.map(roots).astype("str").fillna(subjects) if roots else subjects
