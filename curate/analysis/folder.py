"""Who is in one subject's folder: the faces in groups, and a verdict on each."""

import math
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from curate.analysis.exact import Floats, Ints, unit
from curate.analysis.thresholds import GROWN, Thresholds

Mask = NDArray[np.bool_]

_SEEDS = 500  # Faces compared with all others, so that a huge folder stays linear.
_USUAL = 0.7  # How well a person's photo matches their others, where too few tell.
_DOUBT = 0.08  # The width of the band between refuted and confirmed.
_INFANT = 3  # Under this age, a face changes too fast to be refuted.


class Verdict(IntEnum):
    PERSON = auto()
    UNCONFIRMED = auto()
    REFUTED = auto()
    UNUSABLE = auto()
    MIXED = auto()  # In a folder where it is not known which face is the person's.


@dataclass(frozen=True)
class Folder:
    groups: list[Ints]  # Of faces that agree. Those that show the person come first.
    person_groups: int
    verdicts: NDArray[np.int8]
    support: Floats  # How well each face matches the person's other photos; NaN if there are none.
    margin: Floats  # How far that lies below the least that could be theirs.


def _leave_one_out(vectors: Floats, group: Ints) -> Floats:
    rest = np.tile(vectors[group].sum(axis=0), (len(vectors), 1))
    rest[group] -= vectors[group]
    return np.asarray(np.einsum("ij,ij->i", vectors, unit(rest)))


def _some(group: Ints) -> Ints:
    return group[:: -(-len(group) // _SEEDS)]


def _support(vectors: Floats, group: Ints) -> Floats:
    """A match with the group's mean, or with one member: a child's photo may resemble only the
    teenager's, and a profile only the half profile. The best of many is high by chance, though."""
    seeds = _some(group)
    scores = vectors @ vectors[seeds].T
    scores[seeds, np.arange(len(seeds))] = -1
    nearest = scores.max(axis=1) - 0.03 * math.log(len(seeds))
    return np.asarray(np.maximum(_leave_one_out(vectors, group), nearest))


def _least(vectors: Floats, group: Ints, thresholds: Thresholds) -> float:
    """The support below which a clear face is not this group's. It is lower where their photos vary."""
    own = vectors[_some(group)]
    usual = np.median(_leave_one_out(own, np.arange(len(own)))) if len(own) > 2 else _USUAL
    least = 0.32 * usual + 0.3 * thresholds.centre + thresholds.noise
    return float(min(thresholds.stranger + 0.02, least))


def _clusters(vectors: Floats, rows: Ints, least: float) -> list[Ints]:
    """Chains of close matches, largest first; among equals, the most like the rest."""
    seeds = _some(rows)
    scores = vectors[seeds] @ vectors[rows].T
    linked, labels = scores >= least, np.arange(len(rows))
    while True:  # Each face takes the least label within two links.
        of_seeds = np.where(linked, labels, len(rows)).min(axis=1, keepdims=True)
        reached = np.minimum(labels, np.where(linked, of_seeds, len(rows)).min(axis=0))
        if (reached == labels).all():
            break
        labels = reached
    pull = scores.clip(0, least).sum(axis=0).round(3)
    found = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return [rows[own] for own in sorted(found, key=lambda own: (-len(own), -pull[own].max()))]


def _grown(
    vectors: Floats, clusters: list[Ints], thresholds: Thresholds
) -> tuple[Ints, list[Ints]]:
    """The first cluster with all that it confirms, and the others. One lucky face does not bring in
    a whole cluster."""
    group, rest = clusters[0], clusters[1:]
    while rest:
        support, enough = _support(vectors, group), _least(vectors, group, thresholds) + _DOUBT
        joins = [max(support[own].mean(), support[own].max() - _DOUBT) >= enough for own in rest]
        if not any(joins):
            break
        group = np.sort(
            np.concatenate([group, *(own for own, j in zip(rest, joins, strict=True) if j)])
        )
        rest = [own for own, j in zip(rest, joins, strict=True) if not j]
    return group, rest


def _groups(vectors: Floats, rows: Ints, confirmed: Mask, thresholds: Thresholds) -> list[Ints]:
    """Those with a confirmed face first, and then by size."""
    rest = _clusters(vectors, rows, min(thresholds.match + 0.05, 0.65))
    rest.sort(key=lambda own: not confirmed[own].any())
    groups: list[Ints] = []
    while rest and (not groups or len(rest[0]) > 1 or confirmed[rest[0]].any()):
        group, rest = _grown(vectors, rest, thresholds)
        groups.append(group)
    return sorted(groups + rest, key=lambda own: (not confirmed[own].any(), -len(own)))


def _comparable(ages: Floats, person: Ints) -> Floats:
    """For each face, how much of a likeness to expect at its distance in age from the person's
    nearest photo: 1 at the same age or where ages are not known, and 0 for none."""
    maturity = 1 - np.exp(-ages.clip(0) / 7) + ages / 250
    gaps = np.nan_to_num(np.abs(maturity[:, None] - maturity[_some(person)])).min(axis=1)
    expected = (1.25 - 1.5 * gaps).clip(0, np.where(ages < GROWN, 0.75, 1))
    return np.asarray(np.where((ages < _INFANT) | (expected < 0.45), 0, expected), np.float32)


def _is_mixed(groups: list[Ints], ages: Floats, refuted: Mask) -> bool:
    """Whether a second face has a fair claim to the folder, or strangers outnumber the first.
    Where ages are known, a group that is not refuted is the person at another age."""
    first = len(groups[0])
    rivals = [
        len(own)
        for own in groups[1:]
        if len(own) > 1 and (refuted[own] | np.isnan(ages[own])).any()
    ]
    second = max(rivals, default=0)
    return second >= first / (7 if second > 2 else 4) or refuted.sum() > max(first, 2)


def judge(
    vectors: Floats,
    clarity: Floats,
    ages: Floats,
    confirmed: Mask,
    may_ask: bool,
    thresholds: Thresholds,
) -> Folder:
    """The less `clarity` a face has, the less it is expected to match. Unless the folder `may_ask`
    who is meant, every face that recurs in a mixed one counts as the person's."""
    count, everyone = len(vectors), np.arange(len(vectors))
    verdicts = np.full(count, Verdict.PERSON, np.int8)
    if count == 1:
        return Folder([everyone], 1, verdicts, *np.full((2, 1), np.nan, np.float32))
    own = _leave_one_out(vectors, everyone)
    if (vectors @ vectors[own.argmax()]).min() >= thresholds.match:
        return Folder([everyone], 1, verdicts, own, np.zeros(count, np.float32))

    # Unclear faces resemble each other, so they form no groups unless there is little else.
    clear = clarity > 0
    grouped = clear if clear.sum() >= max(2, count / 4) else np.ones(count, bool)
    anchors = confirmed & grouped
    groups = _groups(vectors, np.flatnonzero(grouped), anchors, thresholds)
    theirs = max(1, sum(bool(anchors[group].any()) for group in groups))
    person = np.concatenate(groups[:theirs])
    support = np.max([_support(vectors, group) for group in groups[:theirs]], axis=0)
    least, comparable = _least(vectors, groups[0], thresholds), _comparable(ages, person)
    margin = least * comparable * np.where(clear, clarity, 1) - support
    for group in groups[theirs:]:  # The faces of one group stand or fall together.
        margin[group] = margin[group].mean()
    outside = ~np.isin(everyone, person) & ~confirmed & (grouped | (support < least + _DOUBT))
    refuted = outside & clear & (comparable > 0) & (margin > 0)

    if not anchors.any() and _is_mixed(groups, ages, refuted):
        if may_ask:
            verdicts[:] = np.where(grouped, Verdict.MIXED, Verdict.UNUSABLE)
            verdicts[~grouped & (own >= least + _DOUBT)] = Verdict.PERSON
            return Folder(groups, 0, verdicts, support, margin)
        theirs = max(1, sum(len(group) > 1 for group in groups))
        outside[np.concatenate(groups[:theirs])] = False
    elif len(person) == 1 and not anchors.any():  # One photo against another decides nothing.
        theirs, outside, refuted = 0, ~confirmed, np.zeros(count, bool)
        support[person] = support[np.setdiff1d(everyone, person)].max()
    verdicts[outside] = np.select(
        [refuted, clear], [Verdict.REFUTED, Verdict.UNCONFIRMED], Verdict.UNUSABLE
    )[outside]
    return Folder(groups, theirs, verdicts, support, margin)
