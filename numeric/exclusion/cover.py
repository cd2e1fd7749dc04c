"""Every solution of a system in its whole domain, and what is left undecided."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arithmetic.base import FLOAT, Arithmetic, Array
from ..arithmetic.interval import TINY, Interval
from ..effort import effort
from ..system import Mode, System
from . import tails
from .bounding import Bounder, Parameters
from .boxes import Boxes, Ruler
from .ranges import ranges
from .subdivision import Subdivision
from .tubes import Tubes, at_each_point, is_repeat

FEW_UNKNOWNS = 8  # with more, each box costs so much that fewer are examined
MOST_UNKNOWNS = 16


class Cover(NamedTuple):
    x: Array  # the unknowns above the parameters, sorted by point
    point: Array
    mode: Array
    blurred: Boxes  # which the arithmetic cannot decide
    outlying: Boxes  # the same, at an end of the domain
    left: Boxes  # at the limit on work
    is_estimate: Array  # by point: some of the rest was decided without proof
    examined: int


def is_searchable(system: System) -> bool:
    return effort(system.search_cost).boxes > 0 and len(system.unknowns) <= MOST_UNKNOWNS


def cover(system: System, parameters: Parameters, reach: float, ceiling: Array | None = None) -> Cover:
    """In float64. A singular end is resolved to e^−reach, and a tail with no leading order to e^reach."""
    relaxed, work = system.relaxed, effort(system.search_cost)
    n, last = len(relaxed.unknowns), parameters.points - 1
    with FLOAT.active():
        given = parameters.on(Interval, 0, last)
        walls = ranges(relaxed.bounds, FLOAT, [*[Interval(0.0, 0.0)] * n, *given], 1)
        low, high = np.fmax(walls.lo[:n], -np.inf), np.fmin(walls.hi[n:], np.inf)
        radius = tails.radius(relaxed, low[:, 0], high[:, 0], given, work.directions)
        if is_open := radius == np.inf:
            radius = math.exp(reach / (1 + system.search_cost))
        radius = max(radius, 2 * np.nan_to_num(abs(np.vstack([low, high])), posinf=0).max())
        lo, hi = np.where(low > -np.inf, low, -radius), np.where(high < np.inf, high, radius)
        modes = np.array([[modes.allowed] for modes in relaxed.modes])
        whole = Boxes(lo, hi, modes, np.array([0]), np.array([last]), np.array([-np.inf]))

        finest = max(-reach / math.log(2), math.log2(TINY) + 8)
        ruler = Ruler(FLOAT, low, high, np.isin(np.arange(n), system.signed), finest, is_open)
        search = Subdivision(Bounder(relaxed, FLOAT, parameters), ruler, ceiling)
        if is_open and search.patience < math.inf:  # there will be no proof in any case
            search.patience = 0
        most = work.boxes * FEW_UNKNOWNS**2 // max(n, FEW_UNKNOWNS) ** 2
        found = _collected(system, search, search.run(whole[np.all(lo <= hi, axis=0)], most))
        found.is_estimate[:] |= is_open or bool(system.search_cost)
        is_lone = is_open and n == 1 and not last and not system.search_cost
        if is_lone and tails.changes_sign_far_away(system, low[0, 0], high[0, 0], parameters.values[:, 0]):
            whole.lo, whole.hi = low, high
            return found._replace(left=whole)
        return found


def recover(
    system: System, arithmetic: Arithmetic, parameters: Parameters, boxes: Boxes, reach: float
) -> Cover:
    """In Arb, the boxes that float64 could not decide at one point."""
    with arithmetic.active():
        first = 0 * boxes.first
        lo, hi = map(arithmetic.convert, (boxes.lo, boxes.hi))
        boxes = Boxes(lo, hi, boxes.mode, first, first, boxes.least)
        walls = arithmetic.run(system.relaxed.bounds, np.vstack([boxes.lo[:, :1], parameters.values]))
        low, high = np.split(arithmetic.convert(np.clip(arithmetic.floats(walls), -1e300, 1e300)), 2)
        is_signed = np.isin(np.arange(len(low)), system.signed)
        ruler = Ruler(arithmetic, low, high, is_signed, -reach / math.log(2))
        search = Subdivision(Bounder(system.relaxed, arithmetic, parameters), ruler)
        return _collected(system, search, search.run(boxes, effort(system.search_cost).fine_boxes))


def _collected(system: System, search: Subdivision, left: Boxes) -> Cover:
    none, bounder = left[:0], search.bounder
    boxes, y, is_found = at_each_point(bounder, Tubes.joined([Tubes(none, none.lo, none.lo), *search.tubes]))
    left = Boxes.joined([left, boxes[~is_found]])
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
    return Cover(x, point, boxes.mode[:, kept], blurred, outlying, left, is_estimate, search.examined)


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
