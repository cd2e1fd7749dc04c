"""Follow a solution as a gap shrinks towards zero, and find the limit of each value."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from ..arithmetic.base import Array
from ..arithmetic.multiprecision import multiprecision
from ..arithmetic.place import Place
from ..equilibrium.solution import DEFAULT_DIGITS, Request, Solution, not_reached
from ..roots.refinement import Root
from ..system import GAP, System
from .arclength import LOGARITHMIC, Axis, Curve, Track

MOST_RUNGS = 18


def descend(system: System, place: Place, y: Array, gap: Fraction, kind: str, *axes: Axis) -> Curve:
    """From the unknowns y at the place's gap down to a smaller one. `axes` chart the last unknowns."""
    start = place.numbers[GAP]
    lost = _lost_bits(gap)
    for bits in (96 + 4 * lost, 160 + 8 * lost + 2 * place.height):
        arithmetic = multiprecision(kind, bits // 32 * 32)
        x = np.concatenate([arithmetic.array(y), place.column(system.parameters, arithmetic)[0]])[:, None]
        down = -1.0 * (np.arange(len(y) + 1) == len(y))[:, None]
        track = Track(system, arithmetic, *axes, LOGARITHMIC, on_wall=min(1e-12, float(start) * 1e-6))
        stops = arithmetic.array([gap, start * 2])
        [curve] = track.follow(
            x, down, tuple(stops), place.reach(arithmetic) + lost, 100 if system.cost else 400, 30
        )
        if curve.end == "stuck":
            continue
        with arithmetic.active():  # where many powers cancel, a residual can round to zero far from the curve
            doubt = track.uncertainty(curve.x[-1][:, None], curve.tangents[-1][:, None])[0].max()
        if not doubt > float(gap) ** 2:
            break
    if curve.end == "stop" and curve.tangents[-1][-1] > 0:
        curve.end = "turned"
    return curve


def _lost_bits(gap: Fraction) -> int:
    """What each power of the gap costs, where it cancels."""
    return gap.denominator.bit_length() - gap.numerator.bit_length()


def limit(
    system: System,
    place: Place,
    y: Array,
    request: Request,
    axes: tuple[Axis, ...],
    is_wanted: Callable[[Array], bool],
) -> Solution | None:
    """The outputs as the gap goes to zero. None when the last unknowns run away, or stop being wanted."""
    digits, kind = request.digits or DEFAULT_DIGITS, request.arithmetic
    ratio, goal = 10 ** max(2, digits // 5), request.goal + 24
    essential = system.unknowns[-len(axes) :]
    history: dict[str, list[Any]] = {name: [] for name in system.row if name not in system.absent}
    # At a limit of the solution itself, structure on the scale of a small parameter must lie above the rungs.
    hidden = 0.9 * place.moved({GAP: Fraction(1)}).span * (len(axes) == 1)
    gap = Fraction(1, 10 ** math.ceil(max(3, 0.5 - math.log10(place.numbers[GAP]), hidden)))
    for _ in range(MOST_RUNGS):
        curve = descend(system, place, y, gap, kind, *axes)
        y, place, gap = curve.x[-1][: len(y)], place.moved({GAP: gap}), gap / ratio
        if not is_wanted(np.array(y, dtype=float)) or curve.end in ("turned", "outside"):
            return None
        root = Root(system, place, y, kind, goal)
        if curve.end != "stop" or not root.locate(goal + 4 * _lost_bits(gap)):
            break
        if root.broken_margin():
            return None
        root.settle([system.row[name] for name in history], goal)
        y = root.y
        with mpmath.workprec(goal + 32):
            for name, values in history.items():
                values.append(
                    root.value(system.row[name]) if root.is_known(system.row[name], goal) else mpmath.nan
                )
            limits = {name: _limit_of(values, digits) for name, values in history.items()}
        known = {name: found for name, found in limits.items() if found}
        if any(mpmath.isinf(known[name][0]) for name in essential if name in known):
            return None
        # Once the place is known, a slow quantity gets a few more rungs, and is then left out.
        if len(known) == len(limits) or (known.keys() >= set(essential) and len(history[essential[0]]) > 9):
            undefined = {name: "it has no limit here" for name in system.row if name not in known}
            best, errors = ({name: found[i] for name, found in known.items()} for i in (0, 1))
            return Solution(best, errors, digits, undefined=undefined)
    return not_reached(
        f"a branch ends near {essential[-1]} = {float(y[-1]):.3g}, but the limit was not reached"
    )


def _limit_of(values: list[Any], digits: int) -> tuple[Any, Any] | None:
    """The limit and its error, from values at gaps in geometric progression, by Aitken's extrapolation."""
    if len(values) < 4 or not all(map(mpmath.isfinite, values[-4:])):
        return None
    a, b, c, d = values[-4:]
    tolerance = mpmath.mpf(10) ** -(digits + 1)
    if abs(d - c) <= tolerance * abs(d) and abs(d - c) <= abs(c - b) + tolerance * abs(d) / 1000:
        return d, abs(d - c)
    if b == c or a == b:
        return None
    before, after = (c - b) / (b - a), (d - c) / (c - b)
    if before > 0.999 and after > 0.999:
        return mpmath.inf * mpmath.sign(d - c), 0
    if abs(before) > 0.5 or abs(after) > 0.5:
        return None
    earlier, later = c + (c - b) * before / (1 - before), d + (d - c) * after / (1 - after)
    if abs(later - earlier) <= tolerance * abs(later):
        return later, abs(later - earlier)
    return (mpmath.mp.zero, 0) if abs(earlier) < 0.3 * abs(c) and abs(later) < 0.3 * abs(d) else None
