"""Invented tables of samples, for splits."""

import numpy as np
import pandas as pd


def _rows(sizes, **labels):
    table = pd.DataFrame({"subject": np.arange(len(sizes)).astype(str), **labels})
    return table.loc[table.index.repeat(sizes)].reset_index(drop=True)


def small_study(seed):
    """150 subjects x 14, with VPI-New's genders and age groups."""
    rng = np.random.default_rng(seed)
    return _rows(
        [14] * 150,
        gender=rng.permutation(np.repeat(["male", "female"], [41, 109])),
        age_group=rng.permutation(
            np.repeat(["child", "youth", "adult", "elderly"], [36, 75, 33, 6])
        ),
    )


def long_tailed(subjects, seed, least=1):
    """Most have `least` photos and a few have hundreds, as in LFW."""
    rng = np.random.default_rng(seed)
    return _rows(
        rng.zipf(2.3, subjects).clip(max=530) + least - 1,
        gender=rng.choice(["male", "female"], subjects, p=[0.75, 0.25]),
        ethnicity=rng.choice(list("abcd"), subjects, p=[0.7, 0.15, 0.1, 0.05]),
    )
