"""From float64 candidates at many points to answers, in one batch. Doubtful points are set aside."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..roots.evaluation import height, linearise
from ..roots.krawczyk import krawczyk
from ..system import Landscape, System
from .ranking import best_first, ceiling, states
from .solution import LEAST_DIGITS, Request
from .stability import are_stable
from .symmetry import are_images

TOLERANCE = 0.25 * 10.0**-LEAST_DIGITS  # on a bound, which is itself some ten times the error


class Candidates(NamedTuple):
    """Approximate solutions on one face: their inputs, the point of each, and perhaps their Jacobians."""

    x: Array
    point: Array
    blind: Array  # the points at which float64 could not see the whole range
    jacobian: Array | None = None


class Doubt(NamedTuple):
    """A point for multiprecision: the candidates that still matter, and whether to search again."""

    point: int
    starts: list[tuple[int, Array]]
    searches: bool


@dataclass
class Selection:
    """The answers that float64 vouches for, by column."""

    point: Array
    face: Array
    values: Array
    errors: Array
    state: Array
    doubts: list[Doubt]


class _Checked(NamedTuple):
    point: Array
    face: Array
    column: Array
    values: Array
    errors: Array
    height: Array
    height_error: Array
    is_sound: Array  # exactly one solution is near, and no other is about to merge with it
    is_inside: Array
    is_merging: Array
    is_noise: Array  # rounding alone could account for it


def select(
    landscape: Landscape,
    candidates: Sequence[Candidates],
    count: int,
    rounding: Array,
    request: Request,
    suspect: bool,
) -> Selection:
    """`rounding` is the relative rounding error of each parameter. `suspect` puts every search in doubt."""
    with FLOAT.active():
        parts = [_check(i, system, candidates[i], rounding) for i, system in enumerate(landscape.systems)]
        found = _Checked(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))
        if (np.diff(found.point) <= 0).any():
            order = np.lexsort((found.height, found.point))
            found = _Checked(*(part[..., order] for part in found))
        point, f, error = found.point, found.height, found.height_error

        def anywhere(flags: Array) -> Array:
            return np.bincount(point[flags], minlength=count) > 0

        # The free energy is stationary, so it is nearly right even where the solution is blurred.
        is_nested = any(system.cost > 1 for system in landscape.systems)
        blurred = (1e-8 if is_nested else 1e-6) * (1 + abs(f))
        error = np.where(found.is_sound, np.fmin(error, blurred) if is_nested else error, blurred)
        contends = ~(f - error > ceiling(point, f + error, found.is_sound & found.is_inside, count)[point])
        delicate = anywhere(~found.is_sound & (contends | request.all)) | suspect
        unseen = ~anywhere(~found.is_noise)
        for face_candidates in candidates:
            unseen[face_candidates.blind] = True
        delicate |= unseen
        # A point with nothing but noise has no starts, like one with no solution.
        matters = (contends | request.all | delicate[point]) & anywhere(~found.is_noise)[point]
        # With averages a search in multiprecision is dear, so it waits for a sign that a solution is hidden.
        searches = delicate
        if any(system.cost for system in landscape.systems):
            searches = delicate & (anywhere(found.is_merging) | unseen)
        doubtful = delicate | anywhere(matters & ~found.is_inside) | bool(request.digits)
        chosen = np.flatnonzero(matters & ~doubtful[point])
        if len(chosen) > np.count_nonzero(~doubtful):
            chosen = _break_ties(landscape, found, chosen, contends, doubtful, request.all)
        size = abs(found.values[:, chosen])
        accurate = (found.errors[:, chosen] <= TOLERANCE * size) & (size < np.inf)
        doubtful[point[chosen[~accurate.all(axis=0)]]] = True
        chosen = chosen[~doubtful[point[chosen]]]

    starts: dict[int, list[tuple[int, Array]]] = {p: [] for p in np.flatnonzero(doubtful).tolist()}
    for i in np.flatnonzero(matters & doubtful[point]):
        k = int(found.face[i])
        starts[point[i]].append((k, candidates[k].x[: len(landscape.systems[k].unknowns), found.column[i]]))
    values, face = found.values[:, chosen], found.face[chosen]
    state = states(contends[chosen], are_stable(landscape, values, point[chosen], contends[chosen], face))
    for k, system in enumerate(landscape.systems):
        for name, value in system.absent.items():
            values[system.row[name], face == k] = value
    doubts = [Doubt(p, near, bool(searches[p])) for p, near in starts.items()]
    return Selection(point[chosen], face, values, found.errors[:, chosen], state, doubts)


def _check(face: int, system: System, candidates: Candidates, rounding: Array) -> _Checked:
    """Without those that certainly break a condition."""
    x, point, _, jacobian = candidates
    outputs = len(system.row)
    if not len(point):
        empty = np.empty((outputs, 0))
        return _Checked(point, point, point, empty, empty, point, point, *[point > 0] * 4)
    if jacobian is None:
        jacobian = linearise(system, FLOAT, x)[1]
    holds, box, middle, radius = krawczyk(
        system, FLOAT, x, abs(x[len(system.unknowns) :]) * rounding, jacobian
    )
    radius += 1e-300  # below this, float64 loses digits
    radius[system.zero_rows] = 0
    margins, probes = slice(outputs, system.probe_rows.start), slice(system.probe_rows.start, None)
    is_merging = ~np.all(abs(middle[probes]) > 1024 * radius[probes], axis=0)
    is_inside = (middle[margins] > radius[margins]).all(axis=0) & (abs(height(system, radius)) < np.inf)
    breaks = holds & (middle[margins] < -radius[margins]).any(axis=0)
    # A strict condition is how a model rules out a degenerate family, which is costly to confirm.
    if system.cost > 1:
        strict = [margin.strict for margin in system.margins]
        breaks |= ~holds & (middle[margins][strict] < 1e-4).any(axis=0)
    is_noise = ~holds & (box > abs(x)).any(axis=0) & (len(system.unknowns) > 1)
    column = np.flatnonzero(~breaks)
    kept = column if len(column) < len(point) else slice(None)
    values, errors = middle[:outputs, kept], radius[:outputs, kept]
    return _Checked(
        point[kept],
        np.full(len(column), face),
        column,
        values,
        errors,
        height(system, values),
        abs(height(system, errors)),
        (holds & ~is_merging)[kept],
        is_inside[kept],
        is_merging[kept],
        is_noise[kept],
    )


def _break_ties(
    landscape: Landscape,
    found: _Checked,
    chosen: Array,
    contends: Array,
    doubtful: Array,
    keeps_all: bool,
) -> Array:
    """Of mirror images, the one nearest the model's start leads. Any other tie puts its point in doubt."""
    order, inputs = (
        found.values[[landscape.names.index(name) for name in names]][:, chosen]
        for names in (landscape.order, landscape.inputs)
    )
    ranking = best_first(
        landscape, found.point[chosen], found.height[chosen], contends[chosen], order, inputs
    )
    chosen, order = chosen[ranking], order[:, ranking]
    point = found.point[chosen]
    leader = np.searchsorted(point, point)
    leads = leader == np.arange(len(chosen))
    tied = np.flatnonzero(contends[chosen] & ~leads)
    doubtful[point[tied[~are_images(landscape, order[:, tied], order[:, leader[tied]])]]] = True
    return chosen if keeps_all else chosen[leads]
