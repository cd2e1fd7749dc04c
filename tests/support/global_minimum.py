"""The global minima of f = Σ u_i(x_i) + Σ_(i<j) J_ij x_i x_j on a box, found without saddlekit.

At a global minimum each x_i minimises u_i(x) + h_i x in the field h = J x of the others. So it is a vertex of
u_i's lower convex hull, and falls as h_i rises. On a fine grid this monotone response narrows a box of
candidates, and bisection then lists every point that no single coordinate can improve. Those within MARGIN of
the least, and their rivals in each coordinate, are polished by Newton's method in 60 digits and ranked there.

Where a step of that argument does not hold, the oracle raises `Doubtful` and never guesses.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import mpmath
import numpy as np
from scipy.optimize import isotonic_regression

MP = mpmath.mp.clone()
MP.dps = 60
REACH = 12.0  # an infinite range is scanned this far, and `_check_confined` shows that this is enough
STEP = 2e-3
MARGIN = 5e-3  # above the grid's error in f, which is Σ u'' step²/8 < 6 × 3e-4 for the generators' terms
TIE = 1e-35  # far above the rounding of 60 digits, and far below any gap that the generators plant
DECIMAL = re.compile(r"\d+\.\d+")
FUNCTIONS = ("exp", "cos", "sin", "cosh", "tanh", "log", "sqrt")
IN_FLOATS = {name: getattr(np, name) for name in FUNCTIONS} | {"max": np.maximum, "min": np.minimum}
IN_DIGITS = {name: getattr(MP, name) for name in FUNCTIONS} | {"mpf": cache(MP.mpf)}


class Doubtful(Exception):
    pass


@dataclass(frozen=True)
class Term:
    """u(x) as text, on a range that holds 0. Numbers are decimal strings, and a bound of None is infinite."""

    text: str
    low: str | None = None
    high: str | None = None
    kinks: tuple[str, ...] = ()
    wells: tuple[tuple[str, str], ...] = ()  # the centre and width of each feature too narrow for STEP

    def in_floats(self):
        return eval(f"lambda x: {self.text}", dict(IN_FLOATS))

    def in_digits(self):
        return eval("lambda x: " + DECIMAL.sub(r"mpf('\g<0>')", self.text), dict(IN_DIGITS))


class Minimum(NamedTuple):
    value: mpmath.mpf
    place: tuple[mpmath.mpf, ...]


class _Scan:
    """One term on its grid, in which bounds and kinks are nodes."""

    def __init__(self, term):
        self.term, self.exact = term, term.in_digits()
        low, high = float(term.low or -REACH), float(term.high or REACH)
        corners = (text for text in (term.low, term.high, *term.kinks) if text)
        self.corners = {float(text): MP.mpf(text) for text in corners}
        fine = [float(centre) + float(width) * np.linspace(-8, 8, 1001) for centre, width in term.wells]
        x = np.sort(np.concatenate([np.arange(low, high, STEP), *fine]))
        x = x[np.diff(x, prepend=-np.inf) > 1e-9]
        for corner in self.corners:
            x = x[abs(x - corner) > 1e-9]
        x = np.union1d(x, list(self.corners))
        self.x = x[(x >= low) & (x <= high)]
        self.u = term.in_floats()(self.x)
        hull = isotonic_regression(np.diff(self.u) / np.diff(self.x), weights=np.diff(self.x))
        self.vertices, self.slopes = hull.blocks, hull.x[hull.blocks[:-1]]

    def response(self, field):
        """The node at which u + field x is least."""
        return self.vertices[np.searchsorted(self.slopes, -field)]

    def rivals(self, field):
        """The local minima of u + field x that come within MARGIN of the least."""
        v = np.pad(self.u + field * self.x, 1, constant_values=np.inf)
        return np.flatnonzero((v[1:-1] <= np.minimum(v[:-2], v[2:])) & (v[1:-1] < v.min() + MARGIN))


def minima(terms, couplings):
    """Every global minimum. `couplings` maps pairs i < j to decimal strings."""
    scans, exact = [_Scan(term) for term in terms], MP.zeros(len(terms))
    for (i, j), text in couplings.items():
        exact[i, j] = exact[j, i] = MP.mpf(text)
    coupling = np.array(exact.tolist(), float)
    for term, row in zip(terms, coupling, strict=True):
        _check_confined(term, abs(row).sum())
    found = sorted(_polish(scans, exact, nodes) for nodes in _contenders(scans, coupling))
    ties = []
    for one in found:
        again = any(max(abs(a - b) for a, b in zip(one.place, t.place, strict=True)) < 1e-20 for t in ties)
        if one.value < found[0].value + TIE and not again:
            ties.append(one)
    return ties


def _check_confined(term, strength):
    """The largest coordinate cannot lie beyond REACH if moving it to 0 gains more than any field can cost."""
    u = term.in_floats()
    for side, bound in ((-1, term.low), (1, term.high)):
        x = side * np.geomspace(REACH - 1, 40 * REACH, 2000)
        if bound is None and not (u(x) - u(0.0) > strength * x**2 + MARGIN).all():
            raise Doubtful("the minimum may lie beyond the scan")


def _places(scans, nodes):
    return np.stack([scan.x[column] for scan, column in zip(scans, nodes.T, strict=True)], axis=-1)


def _stable_nodes(scans, coupling):
    """Every point of the grid at which each coordinate is the response to the others."""
    low, high = np.zeros((1, len(scans)), int), np.array([[len(scan.x) - 1 for scan in scans]])
    plus, minus, found = np.maximum(coupling, 0), np.minimum(coupling, 0), []
    while len(low):
        for _ in range(3):
            left, right = _places(scans, low), _places(scans, high)
            weakest, strongest = left @ plus + right @ minus - 1e-9, right @ plus + left @ minus + 1e-9
            for i, scan in enumerate(scans):
                low[:, i] = np.maximum(low[:, i], scan.response(strongest[:, i]))
                high[:, i] = np.minimum(high[:, i], scan.response(weakest[:, i]))
            alive = (low <= high).all(1)
            low, high = low[alive], high[alive]
        single = (low == high).all(1)
        found.append(low[single])
        low, high = low[~single], high[~single]
        if len(low) > 20_000:
            raise Doubtful("too many boxes")
        widest, middle = np.eye(len(scans), dtype=bool)[(high - low).argmax(1)], (low + high) // 2
        low, high = (
            np.concatenate([low, np.where(widest, middle + 1, low)]),
            np.concatenate([np.where(widest, middle, high), high]),
        )
    return np.concatenate(found)


def _contenders(scans, coupling):
    """A node in each basin that the grid's error could make the lowest."""

    def height(nodes):
        x = _places(scans, nodes)
        return (
            sum(s.u[column] for s, column in zip(scans, nodes.T, strict=True))
            + np.vecdot(x, x @ coupling) / 2
        )

    stable = _stable_nodes(scans, coupling)
    heights = height(stable)
    ceiling, kept = heights.min() + MARGIN, []
    waiting = [stable[i] for i in np.argsort(heights) if heights[i] < ceiling]
    for nodes in waiting:
        if height(nodes) < ceiling + MARGIN and all(abs(nodes - other).max() > 3 for other in kept):
            kept.append(nodes)
            for i, field in enumerate(_places(scans, nodes) @ coupling):
                waiting += [np.r_[nodes[:i], rival, nodes[i + 1 :]] for rival in scans[i].rivals(field)]
        if len(kept) > 16:
            raise Doubtful("too many contenders")
    return kept


def _polish(scans, coupling, nodes):
    """Newton's method in the coordinates that are on no corner; then the conditions for a strict minimum."""
    start, h = _places(scans, nodes).tolist(), MP.mpf(10) ** -20
    x = [scan.corners.get(at, MP.mpf(at)) for scan, at in zip(scans, start, strict=True)]
    free = [i for i, scan in enumerate(scans) if start[i] not in scan.corners]
    rows = coupling.tolist()
    hessian, step = np.array(rows, float)[np.ix_(free, free)], np.ones(len(free))
    for _ in range(12):
        if abs(step).max(initial=0) < 1e-24:
            break
        gradient = []
        for k, i in enumerate(free):
            left, middle, right = (scans[i].exact(x[i] + d) for d in (-h, 0, h))
            gradient.append(float((right - left) / (2 * h) + MP.fdot(rows[i], x)))
            hessian[k, k] = (left - 2 * middle + right) / h**2
        if np.linalg.eigvalsh(hessian)[0] < 1e-3:
            raise Doubtful("a contender is no strict minimum")
        step = np.linalg.solve(hessian, gradient)
        for i, change in zip(free, step.tolist(), strict=True):
            x[i] -= change
    else:
        raise Doubtful("Newton's method did not converge")
    for i, scan in enumerate(scans):
        if i in free:
            if abs(x[i] - start[i]) > 0.05 or any((x[i] - c) * (start[i] - c) <= 0 for c in scan.corners):
                raise Doubtful("Newton's method left the basin")
            continue
        for d, bound in ((-h, scan.term.low), (h, scan.term.high)):
            rise = scan.exact(x[i] + d) - scan.exact(x[i]) + d * MP.fdot(rows[i], x)
            if (bound is None or float(bound) != start[i]) and rise < 1e-6 * h:
                raise Doubtful("a corner is no strict minimum")
    value = MP.fsum(
        scan.exact(at) + at * MP.fdot(row, x) / 2 for scan, at, row in zip(scans, x, rows, strict=True)
    )
    return Minimum(value, tuple(x))
