"""Every solution of a system in its whole domain, and what is left undecided."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arithmetic.base import FLOAT, Arithmetic, Array
from ..arithmetic.interval import TINY, Interval
from ..effort import effort
from ..system import Mode, System
from . import tails
from .bounding import Bounder, Parameters
from .boxes import Boxes, Ruler
from .estimate import is_dear
from .ranges import ranges
from .shaving import shaved
from .subdivision import Subdivision
from .tubes import Tubes, at_each_point, is_repeat

DEAR_BOXES = 500  # for a sweep of averages. Continuation is so much faster that few are worth trying
DEAREST = (5, 8)  # unknowns, which get all the boxes. Fewer need fewer, and with more each box costs more
MOST_UNKNOWNS = 16


Core = Callable[[], Interval | None]


class Cover(NamedTuple):
    x: Array  # the unknowns above the parameters, sorted by point
    point: Array
    mode: Array
    blurred: Boxes  # which the arithmetic cannot decide
    outlying: Boxes  # the same, at an end of the domain
    left: Boxes  # at the limit on work
    is_estimate: Array  # by point: some of the rest was decided without proof
    examined: int
    lowest: list[Array]  # where descents ended
    is_open: bool = False  # no radius is known that holds all solutions


def is_searchable(system: System) -> bool:
    return effort(system.search_cost).boxes > 0 and len(system.unknowns) <= MOST_UNKNOWNS


def cover(
    system: System,
    parameters: Parameters,
    reach: float,
    ceiling: Array | None = None,
    boxes: int = 0,
    core: Core | None = None,
    prunes: bool = True,
) -> Cover:
    """In float64. A singular end is resolved to e^−reach, and a tail with no leading order to e^reach.

    It examines at most so many `boxes`, if that is less than usual.

    With such a tail the search may never end, so it begins with the `core`: a box in the first unknowns.
    """
    bounder, work = Bounder(system.relaxed, FLOAT, parameters), effort(system.search_cost)
    with FLOAT.active():
        ruler, whole = _domain(bounder, system.signed, reach)
        search = Subdivision(bounder, ruler, ceiling, prunes)
        most = work.boxes >> abs(min(bounder.n - DEAREST[0], 0) or max(bounder.n - DEAREST[1], 0) // 2)
        if ruler.is_open:  # there will be no proof in any case
            search.patience, most = 0 if search.patience < math.inf else math.inf, most // 3
        most = min(most, DEAR_BOXES) if is_dear(bounder) else most
        if bounder.faces and not abs(bounder.on(bounder.system.residual, whole)).hi.any():
            whole = whole[:0]  # a continuum with one potential, for which its face stands
        most = min(most, boxes or most)
        if ruler.is_open and core and len(whole) and (inner := core()):
            box, k = whole[np.array([0])], len(inner.lo)
            box.lo[:k, 0], box.hi[:k, 0] = (
                np.maximum(box.lo[:k, 0], inner.lo),
                np.minimum(box.hi[:k, 0], inner.hi),
            )
            search.ruler = ruler._replace(unit=np.where(box.hi > box.lo, box.hi - box.lo, ruler.unit))
            search.run(shaved(bounder, search.ruler, box[np.all(box.lo <= box.hi, axis=0)]), most)
            search.ruler, most = ruler, search.examined + most // 8
        found = _collected(system, search, search.run(whole, most))._replace(is_open=ruler.is_open)
        found.is_estimate[:] |= ruler.is_open or bool(system.search_cost)
        low, high = ruler.low, ruler.high
        is_lone = ruler.is_open and bounder.n == parameters.points == 1 and not system.search_cost
        if is_lone and tails.changes_sign_far_away(system, low[0, 0], high[0, 0], parameters.values[:, 0]):
            return found._replace(left=_whole(bounder, low, high))
        return found


def _whole(bounder: Bounder, lo: Array, hi: Array) -> Boxes:
    modes, last = np.array([[modes.allowed] for modes in bounder.system.modes]), bounder.parameters.points - 1
    return Boxes(lo, hi, modes, np.array([0]), np.array([last]), np.array([-np.inf]))[
        np.all(lo <= hi, axis=0)
    ]


def _domain(bounder: Bounder, signed: list[int], reach: float) -> tuple[Ruler, Boxes]:
    """A finite box that holds every solution or, if the ruler `is_open`, those within reach."""
    system, n = bounder.system, bounder.n
    given, work = (
        bounder.parameters.on(Interval, 0, bounder.parameters.points - 1),
        effort(system.search_cost),
    )
    walls = ranges(system.bounds, FLOAT, [*[Interval(0.0, 0.0)] * n, *given], 1)
    low, high = np.fmax(walls.lo[:n], -np.inf), np.fmin(walls.hi[n:], np.inf)
    finest = max(-reach / math.log(2), math.log2(TINY) + 8)
    ruler = Ruler(FLOAT, low, high, np.minimum(high - low, 1), np.isin(np.arange(n), signed), finest)

    def within(radius: Array | float) -> Boxes:
        radius = np.maximum(radius, 2 * np.nan_to_num(abs(low), posinf=0))
        radius = np.maximum(radius, 2 * np.nan_to_num(abs(high), posinf=0))
        box = _whole(bounder, np.where(low > -np.inf, low, -radius), np.where(high < np.inf, high, radius))
        return shaved(bounder, ruler, box) if n > 2 or ruler.is_open or np.max(radius) > 2**8 else box

    unit = np.ones((n, 1))
    radius = tails.radius(
        system, low[:, 0], high[:, 0], unit[:, 0], given, 2 * n if n > 1 else work.directions
    )
    if radius == np.inf:  # the unknowns may differ in scale, which the solutions within reach show
        ruler = ruler._replace(is_open=True)
        whole = within(math.exp(reach / (1 + system.search_cost)))
        unit = np.exp2(np.ceil(np.log2(np.maximum(-whole.lo, whole.hi) + TINY))) if len(whole) else unit
        if n > 1:
            radius = tails.radius(system, low[:, 0], high[:, 0], unit[:, 0], given, work.directions)
    if radius < np.inf:
        ruler = ruler._replace(is_open=False)
        whole = within(radius * unit)
    if len(whole):
        width = whole.hi - whole.lo
        ruler = ruler._replace(
            unit=np.where(
                (width > 0) & ((width < ruler.unit) | (n > 2 and not ruler.is_open)), width, ruler.unit
            )
        )
    return ruler, whole


def is_bounded(system: System, parameters: Parameters, reach: float) -> bool:
    """Whether some radius holds all solutions, for all parameters within their rounding."""
    with FLOAT.active():
        return not _domain(Bounder(system.relaxed, FLOAT, parameters), system.signed, reach)[0].is_open


def recover(
    system: System, arithmetic: Arithmetic, parameters: Parameters, boxes: Boxes, reach: float
) -> Cover:
    """In Arb, the boxes that float64 could not decide at one point."""
    with arithmetic.active():
        boxes = boxes.clusters()
        first = 0 * boxes.first
        lo, hi = map(arithmetic.convert, (boxes.lo, boxes.hi))
        boxes = Boxes(lo, hi, boxes.mode, first, first, boxes.least)
        walls = arithmetic.run(system.relaxed.bounds, np.vstack([boxes.lo[:, :1], parameters.values]))
        low, high = np.split(arithmetic.convert(np.clip(arithmetic.floats(walls), -1e300, 1e300)), 2)
        is_signed = np.isin(np.arange(len(low)), system.signed)
        ruler = Ruler(arithmetic, low, high, np.minimum(high - low, 1), is_signed, -reach / math.log(2))
        search = Subdivision(Bounder(system.relaxed, arithmetic, parameters), ruler)
        return _collected(system, search, search.run(boxes, effort(system.search_cost).fine_boxes))


def _collected(system: System, search: Subdivision, left: Boxes) -> Cover:
    none, bounder = left[:0], search.bounder
    boxes, y, is_found = at_each_point(bounder, Tubes.joined([Tubes(none, none.lo, none.lo), *search.tubes]))
    if not is_found.all():  # Newton's method strayed from a run's solution, so those points go one by one
        search.tubes = [Tubes(boxes[is_found], y[:, is_found], y[:, is_found])]
        left = Boxes.joined([left, search.run(boxes[~is_found], 2 * search.examined + 1000)])
        boxes, y, is_found = at_each_point(bounder, Tubes.joined(search.tubes))
    is_found &= _is_admissible(bounder, boxes, y)
    boxes, y = boxes[is_found], y[:, is_found]
    order = np.argsort(boxes.first, kind="stable")
    kept = order[~is_repeat(bounder, boxes, y)[order]]
    point = boxes.first[kept]
    x = np.vstack([y[: len(system.unknowns), kept], bounder.parameters.values[:, point]])
    blurred, outlying, estimated = (
        Boxes.joined([none, *p]) for p in (search.blurred, search.outlying, search.estimated)
    )
    is_estimate = estimated.covers(bounder.parameters.points)
    return Cover(
        x, point, boxes.mode[:, kept], blurred, outlying, left, is_estimate, search.examined, search.lowest
    )


def _is_admissible(bounder: Bounder, boxes: Boxes, y: Array) -> Array:
    """Without those on a face, and those that plainly break the condition of their mode."""
    arithmetic, kept = bounder.arithmetic, np.ones(len(boxes), bool)
    blur = (abs(boxes.lo) + abs(boxes.hi)) * arithmetic.ball.unit * 2 ** (arithmetic.bits // 4)
    for rows, values in bounder.faces:
        kept &= ~np.all(abs(y[rows] - values) <= blur[rows], axis=0)
    if bounder.has_modes and len(boxes):
        near, is_free = boxes[np.arange(len(boxes))], boxes.mode == Mode.FREE
        near.lo, near.hi = (arithmetic.convert(y + side * blur * is_free) for side in (-1, 1))
        found = bounder.on(bounder.system.residual, near)
        kept &= ~np.any(
            (boxes.mode == Mode.LOW) & (found.hi < 0) | (boxes.mode == Mode.HIGH) & (found.lo > 0), axis=0
        )
    return kept
