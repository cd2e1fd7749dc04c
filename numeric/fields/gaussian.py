"""Small Gaussians in factored form, as formulas on their entries.

Covariances and precisions are kept as L D L^T with L unit lower triangular. Pivots are only added, multiplied
and divided, so near-ties cost no digits. The updates are Gentleman's (`add`) and Bierman's (`observe`).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from .tape import Entry

Vector = Sequence[Entry]
FLAT = 1e-200  # the precision of no knowledge; unlike 0, it can be divided by


class Factor(NamedTuple):
    """The matrix sum_j pivots[j] c_j c_j^T, where c_j is j zeros, a one, then columns[j].

    As the likelihood of a state s, each c_j has one more entry, and says that c_j . (s, 1) is 0 with
    precision pivots[j].
    """

    pivots: Vector
    columns: Sequence[Vector]

    @classmethod
    def flat(cls, k: int, size: int) -> Factor:
        return cls([FLAT] * k, [[0.0] * (size - 1 - j) for j in range(k)])

    @classmethod
    def read(cls, entries: Iterator[Entry], k: int, size: int) -> Factor:
        return cls(list(islice(entries, k)), [list(islice(entries, size - 1 - j)) for j in range(k)])

    def entries(self) -> list[Entry]:
        return [entry for row in (self.pivots, *self.columns) for entry in row]

    def terms(self) -> list[tuple[Entry, Vector]]:
        pairs = enumerate(zip(self.pivots, self.columns, strict=True))
        return [(pivot, [0.0] * j + [1.0, *column]) for j, (pivot, column) in pairs if pivot != FLAT]


class Normal(NamedTuple):
    """A Gaussian state. Each row of `mean` is affine in an earlier state: its last entry is the constant."""

    mean: Sequence[Vector]
    covariance: Factor

    @classmethod
    def read(cls, entries: Iterator[Entry], k: int, width: int) -> Normal:
        return cls([list(islice(entries, width)) for _ in range(k)], Factor.read(entries, k, k))

    def entries(self) -> list[Entry]:
        return [entry for row in self.mean for entry in row] + self.covariance.entries()


def dot(left: Vector, right: Vector) -> Entry:
    """The sum of products, as far as the shorter one goes."""
    return sum(a * b for a, b in zip(left, right, strict=False))


def affine(form: Vector, mean: Sequence[Vector]) -> list[Entry]:
    """form . (s, 1) at the mean of s, as a form in the earlier state."""
    *slopes, constant = (dot(form, column) for column in zip(*mean, strict=True))
    return [*slopes, constant + form[-1]]


def add(factor: Factor, weight: Entry, vector: Vector) -> tuple[Factor, Entry]:
    """factor + weight vector vector^T, and the square that a likelihood cannot absorb."""
    pivots, columns = [], []
    for old, column in zip(*factor, strict=True):
        head, *vector = vector
        if old == FLAT and head == 1 and weight != 0:  # an empty place takes the whole term
            pivots.append(weight)
            columns.append(vector)
            weight = 0.0
            continue
        pull = weight * head
        pivots.append(pivot := old + pull * head)
        keep, take = old / pivot, pull / pivot
        columns.append([keep * c + take * v for c, v in zip(column, vector, strict=True)])
        weight, vector = weight * keep, [v - head * c for c, v in zip(column, vector, strict=True)]
    return Factor(pivots, columns), weight * dot(vector, vector)


def observe(state: Normal, weight: Entry, form: Vector) -> tuple[Normal, Entry, Vector]:
    """Condition on form . (s, 1) = 0, known with precision `weight`.

    Also returns the factor by which the state inflates that variance, and the residual as a form.
    """
    pivots, columns = list(state.covariance.pivots), list(state.covariance.columns)
    gain: list[Entry] = []
    inflation: Entry = 1.0
    for j in reversed(range(len(pivots))):
        column = columns[j]
        share = dot([1.0, *column], form[j:])
        spread, pull = pivots[j] * share, weight * share
        before, inflation = inflation, inflation + pull * spread
        pivots[j] = pivots[j] * (before / inflation)
        columns[j] = [c - pull / before * g for c, g in zip(column, gain, strict=True)]
        gain = [spread] + [g + c * spread for c, g in zip(column, gain, strict=True)]
    residual = affine(form, state.mean)
    mean = [
        [m - g * (weight * (1.0 / inflation)) * r for m, r in zip(row, residual, strict=True)]
        for row, g in zip(state.mean, gain, strict=True)
    ]
    if list(form[:-1]) == [1] + [0] * (len(pivots) - 1):  # the same slopes, with no cancellation
        mean[0][:-1] = [m * (1.0 / inflation) for m in state.mean[0][:-1]]
    return Normal(mean, Factor(pivots, columns)), inflation, residual


def advance(state: Normal, step: Normal) -> Normal:
    """The law of the state after `step`, which is conditional on `state`."""
    covariance = step.covariance
    for weight, vector in state.covariance.terms():
        covariance, _ = add(covariance, weight, [dot(row, vector) for row in step.mean])
    return Normal([affine(row, state.mean) for row in step.mean], covariance)


def posterior(likelihood: Factor) -> Normal:
    """The state under a flat prior, by back substitution."""
    k = len(likelihood.pivots)

    def solve(constants: Vector) -> list[Entry]:
        state: list[Entry] = []
        for j in reversed(range(k)):
            state = [constants[j] - dot(likelihood.columns[j], state), *state]
        return state

    covariance = Factor.flat(k, k)
    for j, pivot in enumerate(likelihood.pivots):
        covariance, _ = add(covariance, 1.0 / pivot, solve([float(i == j) for i in range(k)]))
    return Normal([[entry] for entry in solve([0.0 - c[-1] for c in likelihood.columns])], covariance)
