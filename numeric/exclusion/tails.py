"""A radius beyond which an infinite domain holds no solution.

Far away, one unknown is ±ρ and each other unbounded one is s·ρ with |s| ≤ 1, in units of their own. The
directions s are subdivided until the leading order of some equation has a sign for all ρ ≥ R.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..arithmetic.interval import Interval
from ..arithmetic.leading_order import Leading
from ..arithmetic.multiprecision import multiprecision
from ..system import Mode, System
from .boxes import Boxes, Ruler
from .ranges import leading_coefficients, ranges

RADII = 2.0 ** np.array([2, 4, 8, 16, 32, 64, 256])
NEAR = 3  # of those are so small that a smaller one would save nothing
FAR_EXPONENTS = 2 ** np.arange(5, 17)


def radius(
    system: System, low: Array, high: Array, unit: Array, parameters: Sequence[Interval], most: int
) -> float:
    """In these units. It is infinite if `most` boxes of directions do not show one."""
    is_open = (low == -np.inf) | (high == np.inf)
    if not is_open.any():
        return 0
    lo = np.where(is_open, np.where(low < 0, -1.0, 0), low)
    hi = np.where(is_open, np.where(high > 0, 1.0, 0), high)
    leader, side = np.nonzero(np.array([low == -np.inf, high == np.inf]).T)
    charts, ruler = (
        np.arange(len(leader)),
        Ruler(FLOAT, lo[:, None], hi[:, None], np.minimum(hi - lo, 1)[:, None], is_open, -200),
    )
    lo, hi = (np.repeat(end[:, None], len(charts), axis=1) for end in (lo, hi))
    boxes = Boxes(lo, hi, np.full(lo.shape, Mode.FREE), charts, charts, charts)
    boxes.lo[leader, charts] = boxes.hi[leader, charts] = 2 * side - 1
    needed = 0.0
    while len(boxes):
        if (most := most - len(boxes)) < 0:
            return np.inf
        is_empty = _is_empty(system, boxes, is_open, unit, parameters)
        is_done = np.any(is_empty, axis=0)
        needed = max(needed, RADII[is_empty.argmax(axis=0)[is_done]].max(initial=0))
        boxes = boxes[~is_done]
        if not len(boxes):
            break
        if ruler.is_thin(boxes).all(axis=0).any():
            return np.inf
        need = np.vstack([ruler.extent(boxes), np.zeros(len(boxes))])
        boxes = ruler.bisected(boxes, need, 2)
    return needed


def _is_empty(
    system: System, boxes: Boxes, is_open: Array, unit: Array, parameters: Sequence[Interval]
) -> Array:
    """By radius and box."""
    count, r = len(RADII) * len(boxes), np.repeat(RADII, len(boxes))
    sides = Interval(np.tile(boxes.lo, len(RADII)), np.tile(boxes.hi, len(RADII)))
    inputs = [
        Leading(sides[i] * (unit[i] if far else 1), 1.0 * far, np.log(r)) for i, far in enumerate(is_open)
    ]
    inputs += map(Leading, parameters)
    found = leading_coefficients(system.vanishing, inputs, count).lacks_zero
    # An unknown that may rest on a bound need not meet its equation there.
    is_free = np.array([modes.allowed == Mode.FREE for modes in system.modes])
    found[: len(is_open)] &= is_free[:, None] | (is_open[:, None] & sides.lacks_zero)
    is_empty = np.any(found, axis=0)
    if system.fences.size and not is_empty[: NEAR * len(boxes)].reshape(NEAR, -1).any(axis=0).all():
        plain = ranges(system.fences, FLOAT, [value.over(0) for value in inputs], count)
        for margins in (plain, leading_coefficients(system.fences, inputs, count)):
            is_empty |= (margins.hi < 0).any(axis=0)
    return is_empty.reshape(len(RADII), -1)


def changes_sign_far_away(system: System, low: float, high: float, parameters: Array) -> bool:
    """For one unknown whose tails have no leading order: a look beyond the range of floats."""
    arithmetic = multiprecision("arb", 512)
    with arithmetic.active():
        far = arithmetic.array([2] * len(FAR_EXPONENTS)) ** FAR_EXPONENTS.astype(object)
        for side in (side for side, end in ((-1, low), (1, high)) if abs(end) == np.inf):
            x = arithmetic.convert(np.vstack([side * far, np.repeat(parameters[:, None], len(far), 1)]))
            middle, error = (part[0] for part in arithmetic.enclose(system.residual, x, 0 * x))
            if (middle > error).any() and (middle < -error).any():
                return True
    return False
