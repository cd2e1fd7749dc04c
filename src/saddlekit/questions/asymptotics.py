"""`scaling`: solve on ever deeper ladders towards a point, until each quantity's law is settled."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np

from saddlekit.errors import InputError, NoAnswer
from saddlekit.numeric.arithmetic.place import Place
from saddlekit.numeric.continuation.limits import descend
from saddlekit.numeric.equilibrium.answers import solve_at
from saddlekit.numeric.equilibrium.in_multiprecision import settle
from saddlekit.numeric.equilibrium.solution import DEFAULT_DIGITS, Request, Solution
from saddlekit.numeric.scaling import Law, Rung, leading_law
from saddlekit.numeric.system import GAP, STEP
from saddlekit.progress import track
from saddlekit.questions.ranges import check_range
from saddlekit.results.laws import Approach, Laws
from saddlekit.results.point import Solvable
from saddlekit.symbolic.compiler.face_systems import SLOPE
from saddlekit.symbolic.compiler.state import Along
from saddlekit.symbolic.language.setting import Value, Values, exact_value, setting

MOST_DIGITS = 100
# A ladder is its depth, in units of the digits asked for, and its rungs. Long ones remove logarithms.
LADDERS = ((1, 4), (2, 4), (4, 4), (4, 14), (16, 4), (16, 24))
LADDERS_WITH_AVERAGES = LADDERS[:2]


def approach_of(model: Solvable, name: str, point: Value, side: str | None) -> Approach:
    """From "1-", or 1 and "-". The side may be left out at a bound, and "inf" is approached from below."""
    if isinstance(point, str) and (text := point.strip().replace("−", "-"))[-1:] in ("+", "-"):
        point, side = text[:-1], text[-1]
    if str(point).lstrip("+-") in ("inf", "oo", "∞"):
        return Approach(name, None, -1 if str(point).startswith("-") else 1)
    value, parameter = exact_value(model.spec, name, point), model.spec.parameters[name]
    side = side or ("+" if value == parameter.low else "-" if value == parameter.high else None)
    if side not in ("+", "-"):
        raise InputError(f"say from which side: {name}={point}- from below, or {name}={point}+ from above")
    return Approach(name, value, 1 if side == "+" else -1)


def scaling(model: Solvable, approach: Approach, values: Values, request: Request) -> Laws:
    digits, name, quantities = request.digits or DEFAULT_DIGITS, approach.name, model.spec.quantities
    if digits > MOST_DIGITS:
        raise InputError(f"scaling gives {MOST_DIGITS} digits at most")
    chosen = setting(model.spec, values, [name])
    if approach.point is not None:
        point = chosen.put(approach.point)
        if not point.is_comparable:
            raise InputError(f"{name} must approach a real number, not {point}")
        approach = replace(approach, point=point)
    symbol = model.spec.parameters[name].symbol
    extra = tuple((SLOPE + k, Along(model.expression(k, k), symbol)) for k in quantities)
    landscape, constants = model.landscape(chosen.fixed, (name,), extra), Place(chosen.numbers)
    solved: dict[int, Solution] = {}

    @cache
    def solution(depth: int, more_digits: int = 0) -> Solution:
        place = constants.moved({name: approach.value(depth)})
        wanted = replace(request, digits=digits + 12 + more_digits)
        above = [d for d in solved if d < depth]
        if (
            model.has_averages
            and approach.point is not None
            and above
            and (known := solved[max(above)].unknowns)
        ):
            # A search at each rung would be slow, and below the first there is no other state to pass to.
            face, y = known
            step = {name: approach.value(2 * depth + 20), STEP + name: Fraction(approach.side)}
            path = constants.moved({**step, GAP: Fraction(1, 10 ** max(above))})
            curve = (
                descend(landscape.homotopy(face), path, y, Fraction(1, 10**depth), request.arithmetic)
                if len(y)
                else None
            )
            start = curve.x[-1][: len(y)] if curve else np.empty(0)
            solved[depth] = settle(landscape, place, [(face, start)], False, wanted)[0]
        else:
            solved[depth] = solve_at(landscape, place, wanted).careful[0][0]
        return solved[depth]

    def rung(quantity: str, depth: int, more_digits: int = 0) -> Rung | None:
        found = solution(depth, more_digits).values
        if quantity not in found or SLOPE + quantity not in found or mpmath.isinf(found[quantity]):
            return None
        return Rung(-depth * mpmath.ln10, found[quantity], found[SLOPE + quantity] * approach.stretch(depth))

    # The ladder starts below any crossover that a small parameter, or a long decimal, could cause.
    scale = constants.moved({name: approach.value(0) - approach.side} if approach.point is not None else {})
    crossover = (
        math.ceil(min(scale.height, 40 + 4 * scale.span) * 0.3)
        if model.has_averages
        else math.ceil(0.9 * scale.height)
    )
    top = crossover + 3 + (0 if model.has_averages else digits)
    check_range(model, chosen, name, approach.value(top))
    if (first := solution(top)).status != "ok":
        raise NoAnswer(f"as {approach}, no solution was reached at t = 1e-{top}: {first.reason}")
    laws: dict[str, Law | None] = dict.fromkeys(quantities)
    for units, count in LADDERS_WITH_AVERAGES if model.has_averages else LADDERS:
        start = units * (digits + 3) + crossover
        count += (count > 4) * (digits - DEFAULT_DIGITS) // 3
        depths = [start + j * max(2, start // (8 if count == 4 else 6)) for j in range(count)]
        more = 3 * count * (count > 4)  # extrapolation in 1/L is ill-conditioned
        with mpmath.workdps(2 * (digits + more) + 40):
            for depth in track(depths, "scaling"):
                solution(depth, more)
            ladders = {
                k: [rung(k, depth, more) for depth in depths] for k, law in laws.items() if law is None
            }
            usable = {k: [r for r in rungs if r] for k, rungs in ladders.items() if all(rungs)}
            laws |= {k: leading_law(rungs, digits) for k, rungs in usable.items()}
        if all(laws[k] for k in usable):
            break

    def curve(quantity: str, depth: int) -> mpmath.mpf | None:
        return solution(depth, 8 * depth).values.get(quantity)

    # A gapped quantity has no power law, but it has a limit.
    last = [solved[depth].values for depth in sorted(solved)[-2:]]
    limits = {
        k: last[1][k]
        for k, law in laws.items()
        if not law
        and all(k in found for found in last)
        and mpmath.almosteq(last[0][k], last[1][k], 10.0 ** -(digits + 2), 0)
    }
    return Laws(model, approach, laws, limits, digits, bool(request.digits), curve)
