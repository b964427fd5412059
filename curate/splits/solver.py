"""Dealing groups into parts, so that sizes and labels match the whole's.

A swap search does the work at any size. Where few kinds of group exist and the search leaves a
visible error, an integer program looks for the best assignment.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Reals = NDArray[np.float64]

CANDIDATES = 192  # From each part, in one step of the search.
GOOD_ENOUGH = 0.005
MOST_SIZE_ERROR = 0.05
MOST_VARIABLES = 150
_WEIGHTS = (2.0, 0.5)  # Of the errors in images and in subjects, beside 1 for each class.


@dataclass(frozen=True)
class Problem:
    images: Ints  # For each group.
    subjects: Ints
    classes: Ints  # Groups x classes: images. The classes of all balanced labels, side by side.
    shares: Reals  # For each part.
    fixed: Ints  # For each group, its part, or -1.
    cover: bool = True  # Whether every class must be in every part that it can.

    def size_error(self, parts: Ints) -> float:
        held = np.bincount(parts, self.images, len(self.shares))
        return float(np.abs(held / held.sum() - self.shares).max())

    def features(self) -> tuple[Reals, Reals]:
        """Each group's features and each part's targets. A part's sum less its target, divided by
        its share, is its error: relative for sizes, and in share of the part for classes."""
        total = self.images.sum()
        sizes = (
            np.column_stack([self.images / total, self.subjects / self.subjects.sum()]) * _WEIGHTS
        )
        excess = (self.classes - np.outer(self.images, self.classes.sum(axis=0) / total)) / total
        features = np.hstack([sizes, excess])
        return features, np.outer(self.shares, features.sum(axis=0))

    def faults(self, parts: Ints) -> tuple[int, float]:
        """How many classes that could be in a part are not, and the worst error."""
        features, targets = self.features()
        sums = np.array([features[parts == part].sum(axis=0) for part in range(len(targets))])
        absent = sum(
            (~self.needs()[parts == part].any(axis=0)).sum() for part in range(len(targets))
        )
        return int(absent), round(float(np.abs((sums - targets) / self.shares[:, None]).max()), 9)

    def needs(self) -> NDArray[np.bool_]:
        """Which groups hold each class that can be in every part. Last: any image at all."""
        holds = np.column_stack([(self.classes > 0) & self.cover, self.images > 0])
        return np.asarray(holds[:, holds.sum(axis=0) >= len(self.shares)])


def _keep_giants_in_the_largest_part(problem: Problem) -> Ints:
    """A subject with hundreds of photos would make a small part's score mostly theirs."""
    images, shares, fixed = problem.images, problem.shares, problem.fixed.copy()
    if shares.max() >= 1.5 * shares.min():
        order = np.sort(images)
        needed = min(0.95, 1.8 * (1 - shares.max())) * images.sum()
        enough = order[np.searchsorted(order.cumsum(), needed)]
        giant = images > max(enough, 0.1 * shares.min() * images.sum())
        # A class that lives in few groups needs them all.
        scarce = (problem.classes[~giant] > 0).sum(axis=0) < len(shares)
        giant &= ~problem.classes[:, scarce].any(axis=1)
        fixed[giant & (fixed < 0)] = shares.argmax()
    return fixed


def _deal(problem: Problem, fixed: Ints, rng: np.random.Generator) -> Ints:
    """Like groups are lined up, and dealt in proportion to the room left in each part."""
    parts, free = fixed.copy(), np.flatnonzero(fixed < 0)
    held = np.bincount(fixed[fixed >= 0], problem.images[fixed >= 0], len(problem.shares))
    room = (problem.shares * problem.images.sum() - held).clip(1e-9)
    kind = (problem.classes[free] > 0) @ rng.random(problem.classes.shape[1])
    order = free[np.lexsort((rng.random(len(free)), problem.images[free], kind))]
    evenly = (rng.random() + np.arange(len(order)) * 0.6180339887498949) % 1
    parts[order] = np.searchsorted((room / room.sum()).cumsum()[:-1], evenly)
    return parts


def _pin(problem: Problem, parts: Ints, fixed: Ints, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Put one group of each class in each part, rarest class first. Returns who may still move."""
    free, needs = fixed < 0, problem.needs()
    for column in np.argsort(needs.sum(axis=0), kind="stable"):
        holders = rng.permutation(np.flatnonzero(needs[:, column]))
        for part in np.argsort(problem.shares, kind="stable"):
            there = parts[holders] == part
            if not (there & ~free[holders]).any() and free[holders].any():
                some = np.r_[holders[there & free[holders]], holders[free[holders]]][:3]
                chosen = some[problem.images[some].argmin()]
                parts[chosen], free[chosen] = part, False
    return free


def _search(
    problem: Problem, parts: Ints, free: NDArray[np.bool_], rng: np.random.Generator
) -> None:
    """The best move or swap among some groups of two parts, until none lowers the squared error."""
    features, targets = problem.features()
    errors = np.array([features[parts == p].sum(axis=0) for p in range(len(targets))]) - targets
    features = np.vstack([features, np.zeros(features.shape[1])])  # Swapping with row -1 is a move.
    weights = problem.shares**-2
    members = [np.flatnonzero(free & (parts == part)) for part in range(len(targets))]
    pairs = list(itertools.combinations(range(len(targets)), 2))
    idle = 0
    for _ in range(max(4, 1500 // len(pairs))):
        idle += 1
        for p, q in pairs:
            a, b = (
                np.r_[rng.choice(m, min(len(m), CANDIDATES), replace=False), -1]
                for m in (members[p], members[q])
            )
            x, y = features[a], features[b]
            pull, both = (
                2 * (weights[q] * errors[q] - weights[p] * errors[p]),
                weights[p] + weights[q],
            )
            change = (x @ pull + both * (x * x).sum(axis=1))[:, None] - 2 * both * (x @ y.T)
            change += both * (y * y).sum(axis=1) - y @ pull
            # Rounding keeps ties from being broken by the processor's arithmetic.
            i, j = np.unravel_index(change.round(13).argmin(), change.shape)
            if change[i, j] < -1e-12:
                idle = 0
                for group, source, target in ((a[i], p, q), (b[j], q, p)):
                    if group >= 0:
                        parts[group] = target
                        errors[source] -= features[group]
                        errors[target] += features[group]
                        members[source] = members[source][members[source] != group]
                        members[target] = np.append(members[target], group)
        if idle > 2 or np.abs(errors / problem.shares[:, None]).max() < 2e-4:
            break


def _optimum(problem: Problem, fixed: Ints, rng: np.random.Generator) -> Ints | None:
    """How many groups of each kind go to each part, so that the worst error is least."""
    free, count = rng.permutation(np.flatnonzero(fixed < 0)), len(problem.shares)
    traits = np.column_stack([problem.images, problem.subjects, problem.classes])[free]
    _, first, kind, supply = np.unique(traits, True, True, True, axis=0)
    if not 0 < len(first) * count <= MOST_VARIABLES:
        return None
    from scipy.optimize import LinearConstraint, milp

    (features, targets), needs = problem.features(), problem.needs()
    rows: list[tuple[Any, ...]] = [(np.tile(np.eye(len(first)), count), 0, supply, supply)]
    for part, share in enumerate(problem.shares):
        select = np.eye(count)[part]
        errors = np.kron(select, features[free[first]].T) / share
        goal = (targets[part] - features[fixed == part].sum(axis=0)) / share
        lacking = ~needs[fixed == part].any(axis=0) & (needs[free].sum(axis=0) >= count)
        rows += [(errors, -1, -np.inf, goal), (errors, 1, goal, np.inf)]
        rows.append((np.kron(select, needs[free[first]].T), 0, lacking * 1.0, np.inf))
    worst = np.r_[np.zeros(len(first) * count), 1]  # The last variable bounds every error.
    result = milp(
        worst,
        integrality=1 - worst,
        constraints=[
            LinearConstraint(np.c_[a, np.full(len(a), t)], low, high) for a, t, low, high in rows
        ],
        options={"node_limit": 200},  # A time limit would make the split depend on the machine.
    )
    if result.x is None:
        return None
    amounts = result.x[:-1].round().astype(int).reshape(count, -1).T
    parts = fixed.copy()
    parts[free[np.argsort(kind, kind="stable")]] = np.tile(np.arange(count), len(first)).repeat(
        amounts.ravel()
    )
    return parts


def _solve(problem: Problem, seed: int) -> Ints:
    rng = np.random.default_rng(seed)
    fixed = _keep_giants_in_the_largest_part(problem)
    if (fixed >= 0).all():
        return fixed
    tries = []
    for _ in range(6 if len(fixed) < 500 else 1):
        parts = _deal(problem, fixed, rng)
        _search(problem, parts, _pin(problem, parts, fixed, rng), rng)
        tries.append(parts)
        if problem.faults(parts) <= (0, GOOD_ENOUGH):
            return parts
    best = _optimum(problem, fixed, rng)
    return min(tries if best is None else [*tries, best], key=problem.faults)


def solve(problem: Problem, seed: int) -> Ints:
    """The part of each group. Among few groups, the ratios outrank having every class in every part."""
    parts = _solve(problem, seed)
    for looser in (replace(problem, cover=False), replace(problem, classes=problem.classes[:, :0])):
        if problem.size_error(parts) > MOST_SIZE_ERROR:
            other = _solve(looser, seed)
            parts = other if problem.size_error(other) < problem.size_error(parts) - 0.01 else parts
    return parts
