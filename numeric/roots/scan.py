"""The solutions of one equation: sample all scales, and zoom in wherever one could hide."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arithmetic.base import Arithmetic, Array
from ..arithmetic.multiprecision import multiprecision
from ..continuation.hermite import hermite
from ..effort import effort
from ..system import System
from .chart import Chart, walls
from .newton import NewtonStep, newton

ZOOM = np.array([0, 0.131, 0.257, 0.383, 0.509, 0.631, 0.757, 0.881, 1])  # uneven, to avoid simple fractions
ORDINARY = 5.5  # in u
FARTHEST = 1e7  # in u, where numbers have no least size and are cheap
MOST_CELLS = 40  # for each line, at one level


class Samples(NamedTuple):
    """Rows of points. `push` is Newton's step in u, and `size` is log₂|residual|."""

    line: Array
    u: Array
    y: Array
    sign: Array  # 0 where rounding hides it, NaN outside the domain
    size: Array
    push: Array
    stretch: Array


def scan(system: System, arithmetic: Arithmetic, x: Array, reach: float) -> tuple[Array, Array, Array]:
    """The parts of a `search.Found`, for the parameters in each column of x."""
    owner = np.arange(x.shape[1])
    if system.split:
        x, owner = np.hstack([x, x]), np.tile(owner, 2)
        x[0] = arithmetic.convert(np.repeat([1, -1], len(owner) // 2))
    low, high = walls(system, arithmetic, x)
    used = (low < high)[0] & ((high * x[0] > 0)[0] | (low * x[0] > 0)[0] if system.split else True)
    work = _Scan(system, arithmetic, x[:, used], Chart(arithmetic, low[:, used], high[:, used]))
    points, line = work.run(reach)
    return points, owner[used][line], owner[used][work.is_blind]


class _Scan:
    def __init__(self, system: System, arithmetic: Arithmetic, x: Array, chart: Chart) -> None:
        self.system, self.arithmetic, self.x, self.chart = system, arithmetic, x, chart
        self.found: list[tuple[Array, ...]] = []  # line, start, and the two walls

    def run(self, reach: float) -> tuple[Array, Array]:
        arithmetic, lines = self.arithmetic, np.arange(self.x.shape[1])
        samples = self.sample(lines, self.grid(reach), not self.system.cost or arithmetic.dtype is object)
        self.is_blind = self.blindness(samples)
        line, left, right = self.examine(samples, 0)
        for level in range(1, arithmetic.bits // 3):
            if not len(line):
                break
            u = arithmetic.convert(left[:, None] + (right - left)[:, None] * ZOOM)
            # Most cells are plain at the first zoom. Deeper ones need to know which signs are noise.
            line, left, right = self.examine(
                self.sample(line, u, level > 1 or arithmetic.dtype is object), level
            )
        self.at_bounds()
        line, start, low, high = (np.concatenate(part) for part in zip(*self.found, strict=True))
        x = self.x[:, line]
        x[0] = arithmetic.convert(start)
        if (bracketed := np.flatnonzero(low < high)).size:
            step = NewtonStep(self.system, arithmetic, len(bracketed), deflated=True)
            bracket = (low[None, bracketed], high[None, bracketed])
            x[:, bracketed] = newton(step, arithmetic, x[:, bracketed], 12, 26, bracket)[0]
        return x, line

    def blindness(self, samples: Samples) -> Array:
        """The lines on which rounding or overflow hides the residual at ordinary scales."""
        arithmetic = self.arithmetic
        is_ordinary = abs(arithmetic.floats(samples.u)) < ORDINARY
        is_blind = ((samples.sign == 0) & is_ordinary).sum(axis=1) > 1
        missing = np.isnan(samples.sign) & is_ordinary
        if len(lines := np.flatnonzero(missing.any(axis=1))):
            # A value that a finer arithmetic can give was not outside the domain.
            finer = multiprecision("arb", 64 if self.system.cost else 16 * arithmetic.bits)
            x = self.x[:, lines]
            x[0] = samples.y[lines, missing[lines].argmax(axis=1)]
            is_blind[lines] |= finer.log2(finer.run(self.system.residual, finer.convert(x))[0]) < np.inf
        return is_blind

    def grid(self, reach: float) -> Array:
        """Dense round the middle of the range, and out to the scales that the arithmetic resolves."""
        arithmetic, chart = self.arithmetic, self.chart
        resolved = min(reach, 0.69 * arithmetic.bits - 4, reach / 2 if self.system.cost else np.inf)
        first = np.where(chart.has_low & (chart.low != 0), resolved, reach)
        last = np.where(chart.has_high & (chart.high != 0), resolved, reach)
        share = np.linspace(0, 1, effort(self.system.cost).samples)
        ends = np.arcsinh(first.T / 1.03), np.arcsinh(last.T / 0.97)
        u = np.sinh((ends[0] + ends[1]) * share - ends[0])
        if arithmetic.dtype is object and not self.system.cost:  # a gap may be exponentially small
            further = np.geomspace(FARTHEST / reach, 2, 12) if reach < FARTHEST / 2 else np.empty(0)
            u = np.hstack([u[:, :1] * np.where((chart.low == 0).T, further, 1), u])
        return arithmetic.convert(u)

    def sample(self, line: Array, u: Array, checked: bool) -> Samples:
        arithmetic, chart = self.arithmetic, self.chart[line]
        y = chart.point(u.T).T
        x = np.repeat(self.x[:, line], u.shape[1], axis=1)
        x[0] = y.ravel()
        if checked:
            values, radii = arithmetic.enclose(self.system.linearised, x, abs(x) * arithmetic.ball.unit)
        else:
            values = arithmetic.run(self.system.linearised, x)
        residual, slope = values[0].reshape(u.shape), values[1].reshape(u.shape)
        if self.system.split:
            residual, slope = residual / y, (slope - residual / y) / y
        stretch = chart.stretch(y.T).T
        size = arithmetic.log2(residual)
        sign = np.where(size < np.inf, (residual > 0) * 1.0 - (residual < 0), np.nan)
        if checked:
            sign *= (abs(values[0]) > radii[0]).reshape(u.shape)
        push = -arithmetic.floats(residual / (slope * stretch + arithmetic.ball.floor))
        if checked:  # a slope that is all rounding says nothing of what lies between the samples
            blur = radii[1].reshape(u.shape)
            is_blurred = (3 * blur > abs(values[1]).reshape(u.shape)) & (
                blur * stretch > abs(values[0]).reshape(u.shape)
            )
            push[is_blurred] = np.nan
        return Samples(line, u, y, sign, size, push, stretch)

    def examine(self, samples: Samples, level: int) -> tuple[Array, Array, Array]:
        """Keep a start in each cell that plainly holds one solution, and return the doubtful cells."""
        arithmetic, (line, u, y, sign, size, push, stretch) = self.arithmetic, samples
        width = arithmetic.floats(u[:, 1:] - u[:, :-1])
        product, rise = sign[:, :-1] * sign[:, 1:], (size[:, 1:] - size[:, :-1]) * np.log(2)
        first, last = -width / push[:, :-1], -width / push[:, 1:]  # slopes of ln|residual| across the cell
        valley = (first < 0) & (last > 0) & (last - first > 1.5)
        uneven = abs(2 * rise - first - last) > abs(last - first) + 2 + 0.02 * abs(rise)
        unclear = (product > 0) & (valley | uneven)
        if (bent := (product > 0) & (abs(last - first) > 1) & (width < 1.5)).any():
            # Does the cubic through the ends come near zero between them?
            end, s = np.exp(rise[bent]), ZOOM[1:-1, None]
            lowest = hermite(1, end - 1, first[bent], last[bent] * end, s).min(axis=0)
            unclear[bent] |= lowest < 0.5 * np.minimum(end, 1)
        unclear |= (np.isnan(sign[:, 1:]) & (first < -0.02) & (sign[:, :-1] != 0)) | (
            np.isnan(sign[:, :-1]) & (last > 0.02) & (sign[:, 1:] != 0)
        )

        i, j = cell = np.nonzero(product < 0)
        share = 1 / (1 + np.exp(rise[cell]))  # where the chord crosses zero
        # The slopes at the ends, relative to the chord.
        slopes = np.array([-first[cell] * share, last[cell] * (1 - share)])
        span = y[i, j + 1] - y[i, j]
        in_y = slopes * arithmetic.floats(span / np.array([stretch[cell], stretch[i, j + 1]])) / width[cell]
        bends = np.array([abs(np.log(s)).max(axis=0) for s in (slopes, in_y)])
        is_linear = bends[1] < np.fmin(bends[0], np.inf)
        plain = (np.fmin(*bends) < 0.7) & (is_linear | (width[cell] < 6))
        k = np.where(is_linear, in_y, slopes)
        share = np.where(plain, hermite(0, 1, 1 / k[0], 1 / k[1], share), 0.5)
        curved = self.chart[line[i]].point((u[cell] + share * width[cell])[None])[0]
        start = np.where(is_linear, y[cell] + share * span, curved)
        self.found.append((line[i][plain], start[plain], y[cell][plain], y[i, j + 1][plain]))
        is_pole = (slopes < 0).all(axis=0) & (level > 4)
        unclear[cell] = ~plain & ~is_pole

        # A sign that is lost between two clear ones marks a solution that this arithmetic cannot resolve.
        if (lost := sign == 0).any():
            clear = abs(sign) == 1
            flanked = np.logical_or.accumulate(clear[:, ::-1], axis=1)[:, ::-1]
            onset = lost[:, 1:] & clear[:, :-1] & flanked[:, 1:]
            i, j = np.nonzero(onset & (level > 0 or (sign[:, :-1] * np.roll(sign, -2, axis=1)[:, :-1] < 0)))
            self.found.append((line[i], *[y[i, j + 1]] * 3))
        # Where there are too many cells to follow, those with a change of sign come first.
        for likely in (product < 0, product < -1):
            counts = np.bincount(line, unclear.sum(axis=1))[line]
            unclear &= likely | (counts <= MOST_CELLS)[:, None]
        i, j = np.nonzero(unclear)
        return line[i], u[i, j], u[i, j + 1]

    def at_bounds(self) -> None:
        """A solution may lie on a bound, or nearer to it than the grid comes."""
        arithmetic, chart = self.arithmetic, self.chart
        edges = np.concatenate([chart.low[0], chart.high[0]])
        kept = np.concatenate([chart.has_low[0], chart.has_high[0]]) & (
            (edges != 0) | (not self.system.split)
        )
        if kept.any():
            line = np.flatnonzero(kept) % self.x.shape[1]
            x = self.x[:, line]
            x[0] = edges[kept]
            residual, slope = arithmetic.run(self.system.linearised, x)[:2]
            step = arithmetic.log2(residual / (slope + arithmetic.ball.floor))
            near = np.maximum(arithmetic.log2(x[0]) - 0.4 * arithmetic.bits, -300)
            hit = (step < near) & np.isfinite(arithmetic.log2(slope))
            self.found.append((line[hit], *[x[0][hit]] * 3))
