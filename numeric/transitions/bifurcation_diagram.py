"""All branches of all faces over a range, and which of them is the equilibrium where."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..arithmetic.place import Place
from ..continuation.anchors import survey
from ..continuation.arclength import Axis, Track
from ..continuation.branches import Branch, branches
from ..continuation.hermite import hermite
from ..effort import effort
from ..equilibrium.in_multiprecision import starting_inputs
from ..equilibrium.ranking import states
from ..equilibrium.stability import are_stable
from ..roots.newton import NewtonStep, newton
from .family import Family, Level

NEAREST_BOUND = 1e-4  # as a share of the range: how near a parameter comes to a bound of its own


@dataclass
class Sheet:
    """A stretch of a branch along which the parameter ascends."""

    branch: Branch
    nodes: Array
    label: int  # of the branch

    @property
    def span(self) -> Array:
        return self.branch.parameter[self.nodes[[0, -1]]]

    def locate(self, values: Array) -> tuple[Array, Array, Array]:
        """The nodes on either side of each value, and the share of the way between them."""
        own = self.branch.parameter[self.nodes]
        i = np.clip(np.searchsorted(own, values) - 1, 0, len(own) - 2)
        return self.nodes[i], self.nodes[i + 1], (values - own[i]) / (own[i + 1] - own[i])

    def between(self, rows: Array, values: Array) -> Array:
        a, b, share = self.locate(values)
        return rows[:, a] + share * (rows[:, b] - rows[:, a])

    def height(self, values: Array) -> tuple[Array, Array]:
        """By interpolation, and a bound on its error. NaN where the sheet is absent or not admissible."""
        branch, (a, b, share) = self.branch, self.locate(values)
        f, step = branch.height, branch.parameter[b] - branch.parameter[a]
        rise, first, last = f[b] - f[a], branch["slope:"][a] * step, branch["slope:"][b] * step
        present = (share >= 0) & (share <= 1) & (branch.is_admissible[a] | branch.is_admissible[b])
        error = (abs(first - rise) + abs(last - rise)) * share * (1 - share) / 4
        return np.where(present, hermite(f[a], rise, first, last, share), np.nan), error

    def solved_height(self, values: Array) -> Array:
        system, x = self.branch.system, self.between(self.branch.x, values)
        n = len(system.unknowns)
        if n:
            x, size = newton(NewtonStep(system, FLOAT, len(values), deflated=True), FLOAT, x, 6, 13)
            x[:, size > -13] = np.nan
        return FLOAT.run(system.height, x)[0]


class BifurcationDiagram:
    """`bounds` are the parameter's own, within which the range is widened a little to catch its ends."""

    def __init__(
        self,
        landscape: Family,
        place: Place,
        span: tuple[float, float],
        bounds: tuple[float, float],
        levels: Sequence[Level] = (),
    ) -> None:
        self.landscape, self.place, self.span, self.bounds = landscape, place, span, bounds
        self.width = span[1] - span[0]
        systems = [landscape.outline(face, *levels) for face in range(len(landscape.systems))]
        anchors = _anchors(*span, *bounds, effort(max((s.cost for s in systems), default=0)).anchors)
        self.axis = Axis.over(anchors[0], anchors[-1])
        reach = place.reach(FLOAT) + 2.5 * min(abs(np.log(abs(anchors[[0, -1]]))).max(), 60)
        self.branches: list[Branch] = []
        with FLOAT.active():
            inputs = place.beneath(anchors[None], landscape.inputs)
            for face, starts in enumerate(starting_inputs(landscape, FLOAT, inputs)):
                found = survey(Track(systems[face], FLOAT, self.axis), starts, reach)
                self.branches += branches(face, found, self.width, len(landscape.order))
            self.sheets = [sheet for i, branch in enumerate(self.branches) for sheet in _sheets(branch, i)]
            self.values = np.unique(np.concatenate([[], *(branch.parameter for branch in self.branches)]))
            sizes = np.concatenate([[0], *(abs(branch.height) for branch in self.branches)])
            self.scale = np.median(sizes[sizes < 1e200])
            self.table = self.heights(self.values)
            self.rank()

    def ceiling(self, height: Array, slack: float = 1) -> Array:
        """Free energies up to this one tie with `height` in float64."""
        return height + slack * 1e-12 * (abs(height) + self.scale)

    def heights(self, values: Array, always_solves: bool = False) -> Array:
        """The free energy of each sheet, signed so that lower is better, and infinite where it has none.

        Where interpolation cannot tell which is best, the rivals are solved for.
        """
        found = np.reshape(
            [sheet.height(values) for sheet in self.sheets], (len(self.sheets), 2, len(values))
        )
        heights, errors = np.where(np.isnan(found[:, 0]), np.inf, found[:, 0]), np.nan_to_num(found[:, 1])
        contends = heights - errors <= self.ceiling((heights + errors).min(axis=0, initial=np.inf))
        contends &= heights < np.inf
        is_blurred = heights + errors > self.ceiling(heights, 0.1)
        unsure = contends & is_blurred & (always_solves | (contends.sum(axis=0) > 1))
        for i in np.flatnonzero(unsure.any(axis=1)):
            solved = self.sheets[i].solved_height(values[unsure[i]])
            heights[i, unsure[i]] = np.fmin(solved, (heights + errors)[i, unsure[i]])
        return heights

    def rank(self) -> None:
        """Give each node its state, beside the best stationary point at its value of the parameter."""
        landscape = self.landscape
        names = [*landscape.order, *landscape.parameters]
        leaders, best = np.full((len(names), len(self.values)), np.nan), np.full(len(self.values), np.inf)
        for sheet, heights in zip(self.sheets, self.table, strict=True):
            if not sheet.branch.system.limit:
                a, b, share = sheet.locate(self.values)
                nodes = sheet.branch.reported[: len(names), np.where(share < 0.5, a, b)]
                leaders, best = np.where(heights < best, nodes, leaders), np.minimum(heights, best)
        lowest = self.ceiling(self.table.min(axis=0, initial=np.inf))
        for branch in self.branches:
            k = np.searchsorted(self.values, branch.parameter)
            is_best, pair = branch.height <= lowest[k], np.arange(2 * len(k)) // 2
            values = np.zeros((len(landscape.names), len(pair)))
            rows = [landscape.names.index(name) for name in names]
            values[rows, ::2], values[rows, 1::2] = leaders[:, k], branch.reported[: len(names)]
            stable = are_stable(landscape, values, pair, is_best[pair], np.full(len(pair), branch.face))[1::2]
            branch.state = states(is_best & branch.is_admissible, stable & branch.is_admissible)


def _anchors(low: float, high: float, least: float, most: float, count: int) -> Array:
    """Even steps, and geometric ones too where the range spans many scales or starts at a bound."""
    width, on_bound = high - low, low <= least
    below = min(1.37e-3 * width, 0.1 * abs(low) or np.inf, (low - least) / 2) or -NEAREST_BOUND * width
    above = min(1.37e-3 * width, 0.1 * abs(high) or np.inf, (most - high) / 2) or -NEAREST_BOUND * width
    low, high = low - below, high + above
    shares = np.linspace(0, 1, count)
    shares[1:-1] += 0.0173 / count
    anchors = low + (high - low) * shares
    if on_bound:
        return np.union1d(anchors, low + width * np.array([1e-3, 1.1e-2]))
    if low > 0 and anchors[1] > 5 * low:
        more = min(int(np.log(anchors[1] / low) / 1.5), 40)
        return np.union1d(anchors, np.geomspace(low, anchors[1], more + 2)[1:-1])
    return anchors


def _sheets(branch: Branch, label: int) -> Iterator[Sheet]:
    steps = np.sign(np.diff(branch.parameter))
    for start, end in pairwise([0, *(np.flatnonzero(steps[1:] != steps[:-1]) + 1), len(steps)]):
        if branch.rising[start : end + 1].any() and steps[start]:
            yield Sheet(branch, np.arange(start, end + 1)[:: int(steps[start])], label)
