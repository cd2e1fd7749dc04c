"""Averages by Gauss–Legendre panels, graded towards the integrand's landmarks, in any arithmetic.

The last Legendre coefficients on a panel estimate its error. A panel that misses the tolerance is halved,
and the range grows while the integrand matters at its ends. What error remains goes into the result's radius.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arithmetic.base import Arithmetic, Array
from ..arithmetic.functions import Doubt, Feature, Form, Number
from .measures import Measure
from .mesh import Landmark, Panels, mesh

Integrand = Callable[..., list[Number]]
BLOCK_NODES = 6_000  # evaluated at a time
MOST_PANELS = 1500  # added for one average


class Rule(NamedTuple):
    nodes: Array  # a column
    weights: Array  # rows: the rule itself, then those that give the last two Legendre coefficients
    density: Form  # up to a factor, which is in the weights


class Sums(NamedTuple):
    """Each by integrand and panel."""

    value: Array
    size: Array  # the integral of the absolute value
    tail: Array  # the last Legendre coefficients
    rounding: Array
    first: Array  # the absolute value at the first node
    last: Array


@lru_cache(maxsize=32)
def rule_of(arithmetic: Arithmetic, measure: Measure) -> Rule:
    count = 2 * math.ceil(arithmetic.bits / 4.5)  # the mesh gains about 2.4 bits a node
    x, w = arithmetic.legendre(count)
    w = w / arithmetic.formula(measure.mass)(0)
    # At a root of P(n), P(n−1) follows from the weight, and P(n−2) from the recurrence.
    last = arithmetic.functions["sqrt"](w * (1 - x * x) * 4 / (5 * count)) * np.resize([1, -1], count)
    before = last * x * (2 * count - 1) / (count - 1)
    weights = arithmetic.convert(np.array([w, last, before]))
    return Rule(x[:, None], weights, arithmetic.formula(measure.weight))


def integrate(
    measure: Measure,
    arithmetic: Arithmetic,
    enclosing: bool,
    integrand: Integrand,
    inputs: Sequence[Number],
    landmarks: Sequence[Landmark[Number]],
    doubt: Doubt,
) -> list[Number]:
    """The averages of `integrand(z, *inputs)` over z, for each element of the inputs.

    With no doubt, the mesh is checked only where an error bound is wanted.
    """
    parts = [arithmetic.split(value) if enclosing else (value,) for value in inputs]
    marks = [[feature, *(arithmetic.split(c)[0] for c in rest)] for feature, *rest in landmarks]
    shapes = {part.shape for group in (*parts, *marks) for part in group if isinstance(part, np.ndarray)}
    shape = np.broadcast_shapes(*shapes) if len(shapes) != 1 else shapes.pop()

    def flat(part: Number) -> Number:
        if not isinstance(part, np.ndarray):
            return part
        return (part if part.shape == shape else np.broadcast_to(part, shape)).ravel()

    rows, checked = math.prod(shape), enclosing or doubt > Doubt.CHARTED
    panels = mesh(arithmetic, measure, rows, [Landmark._make(map(flat, mark)) for mark in marks], checked)
    given = [tuple(map(flat, p)) for p in parts]
    work = _Integration(arithmetic, measure, integrand, given, enclosing, checked)
    if not checked:
        return list(_by_row(work.sums(panels)[0], panels.row, rows).reshape(-1, *shape))
    value, size, error = work.adapt(panels, rows, doubt < Doubt.UNCHARTED)
    if not enclosing:
        return list(value.reshape(-1, *shape))
    for feature, a, b, _ in landmarks:
        if feature == Feature.KINK:  # the uncertainty in a step's place shows at no node
            (a, da), (b, db) = (map(flat, arithmetic.split(c)) for c in (a, b))
            slope = abs(b) + arithmetic.ball.floor
            place = np.minimum(abs(a) / slope, 1000)
            error = error + size * 4 * (1 + place) * np.minimum((da + place * db) / slope, 1) * (place < 1000)
    return list(map(arithmetic.join, value.reshape(-1, *shape), error.reshape(-1, *shape)))


class _Integration(NamedTuple):
    arithmetic: Arithmetic
    measure: Measure
    integrand: Integrand
    inputs: list[tuple[Number, ...]]
    enclosing: bool
    checked: bool

    def sums(self, panels: Panels) -> Array:
        """The fields of `Sums`, or only the first if the mesh is not checked."""
        step = 1 + BLOCK_NODES // len(rule_of(self.arithmetic, self.measure).nodes)
        starts = range(0, len(panels.row), step)
        blocks = [self.block(*(part[i : i + step] for part in panels[:3])) for i in starts]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)

    def block(self, row: Array, left: Array, right: Array) -> Array:
        arithmetic, (nodes, weights, weight) = self.arithmetic, rule_of(self.arithmetic, self.measure)
        half = (right - left) / 2
        z = (left + half) + nodes * half
        density = weight(z)
        inputs = [[p[row] if isinstance(p, np.ndarray) else p for p in parts] for parts in self.inputs]
        if self.enclosing:
            shift = (abs(left) + abs(right)) * arithmetic.ball.unit  # the rounding of the nodes
            values = self.integrand(arithmetic.join(z, shift), *(arithmetic.join(*parts) for parts in inputs))
        else:
            values = self.integrand(z, *(parts[0] for parts in inputs))
        if not self.checked:
            return (np.array([weights[0] @ (value * density) for value in values]) * half)[None]
        slack = ((8 if arithmetic.dtype is float else 64) + abs(left * right)) * arithmetic.ball.unit
        found = []
        for value, radius in map(arithmetic.split, values):
            weighted = value * density
            (integral, last, before), height = weights @ weighted * half, abs(weighted)
            size = weights[0] @ height * half
            rounding = size * slack + (weights[0] @ (radius * density) * half if self.enclosing else 0)
            found.append(Sums(integral, size, abs(last) + abs(before), rounding, height[0], height[-1]))
        return np.array(found).swapaxes(0, 1)

    def adapt(self, panels: Panels, rows: int, charted: bool) -> Array:
        """By integrand and row: the average, that of its absolute value, and its error."""
        arithmetic, budget = self.arithmetic, MOST_PANELS * min(rows, 2 + rows // 20)
        if charted and not self.enclosing:  # much more would mean an integrand that is all rounding
            budget = min(budget, 100 + 10 * rows) if arithmetic.dtype is float else budget
        tolerance = arithmetic.ball.unit * 128
        totals = np.zeros((), int)
        while True:
            sums = Sums(*arithmetic.convert(self.sums(panels)))
            # The rule is exact to twice the degree of the tail. Where the mesh is a guess, trust that less.
            decay = np.minimum(sums.tail / (sums.size + arithmetic.ball.floor), 1)
            trust = decay if charted else arithmetic.functions["sqrt"](arithmetic.convert(decay))
            error = sums.tail * trust
            beyond = sums.first * panels.opens + sums.last * panels.closes
            found = np.array([sums.value, sums.size, error + sums.rounding + beyond])
            _, size, _ = whole = totals + _by_row(found, panels.row, rows)
            # Without a bound on rounding, an integrand that is all rounding would be refined for ever.
            scale = size if self.enclosing else size + size.max(axis=0) * tolerance * 2**20
            allowed = tolerance * scale[:, panels.row]
            coarse = ((error > allowed) & (error > sums.rounding)).any(axis=0)
            short = np.any(beyond > allowed, axis=0)
            budget -= int(2 * coarse.sum() + short.sum()) + 20
            if not (coarse.any() or short.any()) or budget < 0:
                return whole
            found[2] -= beyond * short
            totals = totals + _by_row(found[..., ~coarse], panels.row[~coarse], rows)
            panels = panels.refined(coarse, short)


def _by_row(values: Array, row: Array, rows: int) -> Array:
    """Sum over the panels of each row, which are adjacent."""
    counts = np.bincount(row, minlength=rows)
    starts = np.cumsum(counts) - counts
    if counts.all():
        return np.add.reduceat(values, starts, axis=-1)
    totals = np.zeros((*values.shape[:-1], rows), values.dtype)
    if len(row):
        totals[..., counts > 0] = np.add.reduceat(values, starts[counts > 0], axis=-1)
    return totals
