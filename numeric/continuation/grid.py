"""Candidates at many values of a parameter: read off the surveyed branches, and searched for near trouble."""

from __future__ import annotations

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..effort import effort
from ..roots.distinct import distinct
from ..roots.newton import NewtonStep, newton
from ..roots.search import Found, search
from ..system import System
from .anchors import Survey, ragged, survey
from .arclength import Axis, Track
from .hermite import hermite


def anchor_count(system: System) -> int:
    samples = effort(system.cost).samples
    return samples * 4 // 9 if len(system.unknowns) == 1 else 3 + samples // 8


def along_branches(system: System, starts: Array, reach: float) -> Found:
    """`starts` has a column for each point, in ascending order of the moving parameter, if there is one."""
    n, count, anchors = len(system.unknowns), starts.shape[1], anchor_count(system)
    if n == 0 or count <= 2 * anchors:
        return search(system, FLOAT, starts, reach)
    values = starts[n]
    # Inner anchors avoid the grid's own values, which are often exactly critical.
    ranks = np.linspace(0, count - 1, anchors) + 0.381 * (np.arange(anchors) % (anchors - 1) > 0)
    columns = starts[:, ranks.astype(int)]
    columns[n] = np.interp(ranks, np.arange(count), values)
    with FLOAT.active():
        found = survey(Track(system, FLOAT, Axis.over(values[0], values[-1])), columns, reach)
        x, point, troubled = _interpolated(found, starts, columns[n])
        polished, size = newton(NewtonStep(system, FLOAT, len(point)), FLOAT, x, 8, 25)
        strayed = (abs(polished[:n] - x[:n]) > 0.2 * abs(x[:n]) + 1e-3 * (n > 1 or not system.split)).any(
            axis=0
        )
        troubled[point[(size > -20) | strayed]] = True
        counts = np.bincount(point, minlength=count)
        if counts.max(initial=0) > 1:
            troubled |= np.bincount(distinct(system, FLOAT, polished, point)[1], minlength=count) < counts
        if not troubled.any():
            return Found(polished, point, point[:0])
        again = np.flatnonzero(troubled)
        searched, owner, blind = search(system, FLOAT, starts[:, again], reach)
        kept = size <= -20
        both = np.hstack([searched, polished[:, kept]]), np.concatenate([again[owner], point[kept]])
        return Found(*distinct(system, FLOAT, *both), again[blind])


def _interpolated(found: Survey, starts: Array, anchors: Array) -> tuple[Array, Array, Array]:
    """A guess on each segment above each point, and the points near a fold or the end of a branch."""
    n, values = found.track.n, starts[found.track.n]
    chord, first, last = found.oriented(found.segments)
    ends = found.x[n, found.segments]
    low, high = ends.min(axis=0), ends.max(axis=0)
    mean = chord[n] / np.sqrt((chord * chord).sum(axis=0))
    slopes = np.array([first[n] / mean, last[n] / mean])
    gentle = ((slopes > 0.5) & (slopes < 1.7)).all(axis=0) & (slopes.sum(axis=0) < 2.5)

    troubled = np.zeros(len(values), bool)
    unit = found.track.axes[-1].stretch(high)
    bulge = np.where(first[n] * last[n] > 0, 0, abs(first[n] - last[n]) * abs(chord).sum(axis=0) * unit)
    spans = list(zip((low - bulge)[~gentle], (high + bulge)[~gentle], strict=True))
    spans += [(anchors[max(k - 1, 0)], anchors[min(k + 1, len(anchors) - 1)]) for k in found.blind]
    for node, reason in found.ends:
        place = found.x[n, node]
        if reason == "stuck":  # the branch may go on, where float64 cannot follow
            k = np.searchsorted(anchors, place)
            spans.append(
                (
                    anchors[max(k - 1, 0)],
                    anchors[min(k + (anchors[min(k, len(anchors) - 1)] == place), len(anchors) - 1)],
                )
            )
        else:
            pad = (100 * abs(found.tangent[n, node]) + 1e-9) * found.track.axes[-1].stretch(place)
            spans.append((place - pad, place + pad) if reason == "edge" else (place, place))
    for start, end in spans:
        troubled[np.searchsorted(values, start) : np.searchsorted(values, end, "right")] = True

    begin = np.searchsorted(values, low)
    stop = np.where(high >= values[-1], len(values), np.searchsorted(values, high))
    segment, rank = ragged(np.where(gentle, stop - begin, 0))
    point, node = begin[segment] + rank, found.segments[0, segment]
    x = starts[:, point]
    share = (found.track.axes[-1].coordinate(x[n]) - found.u[n, node]) / chord[n, segment]
    first, last = ((t[:n] / t[n] * chord[n])[:, segment] for t in (first, last))
    u = hermite(found.u[:n, node], chord[:n, segment], first, last, share)
    x[:n] = found.track.chart(found.x).rows(n)[node].point(u)
    return x, point, troubled
