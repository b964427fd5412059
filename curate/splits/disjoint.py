"""The subject-disjoint protocol: each person is on one side."""

import numpy as np
import pandas as pd

from curate.errors import CurateError, option
from curate.splits import balance
from curate.splits.recipe import Recipe
from curate.splits.solver import Ints, Problem, solve
from curate.words import counted

FEW_PEOPLE = 10
BROKEN = 0.05  # A side this far over its share, for the sake of one chain, stops the split.


def majority(keys: Ints, earlier: Ints, count: int, parts: int) -> Ints:
    """For each key, the part that most of its samples had, so that the fewest move; or -1."""
    placed = (earlier >= 0) & (keys >= 0)
    votes = np.bincount(keys[placed] * parts + earlier[placed], minlength=count * parts)
    votes = votes.reshape(count, parts)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)


def _chain_error(chain: pd.DataFrame, rows: pd.DataFrame, tied: pd.DataFrame) -> CurateError:
    weakest = tied.loc[tied["a"].isin(chain["subject_id"]), "reason"].head(5)
    people = rows["subject_id"].nunique()
    few = f"{people} people are few to split by person. {option('protocol', 'closed-set')} puts each on every side.\n"
    return CurateError(
        (few if people < FEW_PEOPLE else "")
        + f"Ties chain {chain['subject_id'].nunique()} subjects into one group with "
        f"{len(chain) / len(rows):.0%} of the images, which breaks the ratios. The weakest links:\n  "
        + "\n  ".join(weakest)
        + "\nWhere two people share a photo, drop one with `curate label drop PATH`. Where a finding "
        "ties them and is wrong, reject it with `curate label reject ID`."
    )


def assign(
    rows: pd.DataFrame, others: pd.DataFrame, tied: pd.DataFrame, recipe: Recipe, columns: list[str]
) -> Ints:
    """Both tables have `_group` and `_earlier`. `others` are the samples that are not split now; they
    hold their subject's side where none of `rows` does."""
    shares = np.array(list(recipe.shares.values()))
    groups, names = pd.factorize(rows["_group"], sort=True)
    count, images = len(names), np.bincount(groups)
    subjects = np.bincount(groups[~rows["subject_id"].duplicated()], minlength=count)
    largest = int(images.argmax())
    if subjects[largest] > 1 and (
        count < len(shares) or images[largest] / len(rows) > shares.max() + BROKEN
    ):
        raise _chain_error(rows[groups == largest], rows, tied)
    if count < len(shares):
        raise CurateError(
            f"{counted(count, 'person', 'people')} cannot fill {len(shares)} parts with nobody in two. "
            f"Ask for fewer parts, or use {option('protocol', 'closed-set')}."
        )
    fixed = majority(groups, rows["_earlier"].to_numpy(), count, len(shares))
    absent = majority(
        names.get_indexer(others["_group"]), others["_earlier"].to_numpy(), count, len(shares)
    )
    tallies = [np.zeros((count, 0), int)]
    for column in columns:
        codes, values = pd.factorize(balance.classes(rows, column), sort=True)
        tally = np.bincount(groups * len(values) + codes, minlength=count * len(values))
        tallies.append(tally.reshape(count, -1))
    problem = Problem(
        images, subjects, np.hstack(tallies), shares, np.where(fixed < 0, absent, fixed)
    )
    return np.asarray(solve(problem, recipe.seed)[groups])
