"""The parameter values at which a simulation runs, and the model's solutions there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from saddlekit.errors import InputError
from saddlekit.numeric.parallel import Workers
from saddlekit.questions.grid import grid_of
from saddlekit.questions.ranges import check_range
from saddlekit.results.point import Point
from saddlekit.results.points import Sweepable
from saddlekit.symbolic.language.setting import Setting, exact_value, merged, parameter_name, setting

MOST_POINTS = 10_000


@dataclass(frozen=True)
class Places:
    """One point, or several along the parameter `over`."""

    model: Sweepable
    given: tuple[tuple[str, Any], ...]
    over: str | None = None
    grid: tuple[Fraction, ...] = (Fraction(0),)

    @classmethod
    def of(cls, model: Sweepable, values: Mapping[str, Any], keywords: Mapping[str, Any]) -> Places:
        """A parameter is swept if its value is a sequence, or text like 0.1:3:20."""
        named: dict[str, Any] = {}
        for key, value in merged(values, keywords).items():
            if (name := parameter_name(model.spec, key)) in named:
                raise InputError(f"{name} is set twice")
            named[name] = value
        swept = [k for k, v in named.items() if (":" in v if isinstance(v, str) else hasattr(v, "__len__"))]
        given = tuple((k, exact_value(model.spec, k, v)) for k, v in named.items() if k not in swept)
        if not swept:
            return cls(model, given)
        if len(swept) > 1:
            raise InputError(f"one parameter can be swept at a time, not both {swept[0]} and {swept[1]}")
        grid = grid_of(model.spec, swept[0], named[swept[0]])
        if len(grid.floats) > MOST_POINTS:
            raise InputError(f"a simulation sweeps {MOST_POINTS} points at most")
        places = cls(model, given, swept[0], tuple(map(grid.exact, range(len(grid.floats)))))
        check_range(model, places._setting, swept[0], min(places.grid), max(places.grid))
        return places

    @cached_property
    def _setting(self) -> Setting:
        return setting(self.model.spec, dict(self.given), [self.over] if self.over else [])

    @property
    def fixed(self) -> dict[str, float]:
        return {name: float(value) for name, value in self._setting.values.items() if value.is_number}

    def evaluate(self, text: str) -> np.ndarray:
        """An expression in the parameters, at each point. It is NaN where it is not real."""
        expression, moving = self._setting.put(self.model.spec.value(text)), sp.Symbol(self.over or "")
        numbers = [expression.xreplace({moving: sp.Rational(x.numerator, x.denominator)}) for x in self.grid]
        return np.array([float(x) if x.is_comparable else np.nan for x in numbers])

    def moved(self, name: str, values: Sequence[Fraction]) -> Places:
        """With a parameter put at these values, point by point, if one sweep can express that."""
        if name == self.over:
            return replace(self, grid=tuple(values))
        if len(set(values)) > 1 or self._setting.values[name] == values[0]:
            return self
        return replace(self, given=tuple({**dict(self.given), name: values[0]}.items()))

    def solve(
        self, expressions: Mapping[str, str], every: bool, workers: Workers
    ) -> tuple[np.ndarray, list[str]]:
        """The expressions by point, solution and name, padded with NaN; and why any solution is missing.

        The equilibrium comes first, and is alone unless `every` solution is wanted.
        """
        quantities = self.model.spec.quantities
        keys = [text if text in quantities else f"simulated_{name}" for name, text in expressions.items()]
        extra = {key: text for key, text in zip(keys, expressions.values(), strict=True) if key != text}
        options: dict[str, Any] = {"all": every, "extra": extra}
        found: dict[Fraction, list[Point]] = {}
        if self.over:
            distinct = sorted(set(self.grid))
            for point in self.model.sweep(self.over, distinct, dict(self.given), workers=workers, **options):
                found.setdefault(point.given[self.over], []).append(point)
        elif every:
            found[self.grid[0]] = list(self.model.solutions(dict(self.given), None, extra))
        else:
            found[self.grid[0]] = [self.model.solve(dict(self.given), extra=extra)]
        table = np.full((len(self.grid), max(map(len, found.values())), len(keys)), np.nan)
        for row, place in zip(table, self.grid, strict=True):
            row[: len(found[place])] = [
                [point.values.get(key, np.nan) for key in keys] for point in found[place]
            ]
        return table, [points[0].reason for points in found.values() if not points[0].answered]
