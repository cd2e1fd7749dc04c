"""Scaling laws."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import mpmath

from saddlekit.errors import NoAnswer, suggestion
from saddlekit.numeric.scaling import Law
from saddlekit.results.base import Result
from saddlekit.results.digits import decimal, exact_decimal
from saddlekit.results.point import Solvable, UnknownName
from saddlekit.results.table import Numeral, Table

FORM = "constant + amplitude·t^exponent·(ln t)^log_power"
NO_LAW = f"no law of the form {FORM} fits"


@dataclass(frozen=True)
class Approach:
    """The parameter is point + side·t or, with no point, side/t."""

    name: str
    point: Any
    side: int

    def value(self, depth: int) -> Fraction:
        """At t = 10^−depth. An irrational point is rounded far below that."""
        if self.point is None:
            return Fraction(self.side * 10**depth)
        point = self.point if self.point.is_Rational else self.point.evalf(2 * depth + 20)
        return Fraction(str(point)) + Fraction(self.side, 10**depth)

    def stretch(self, depth: int) -> Any:
        """d parameter / d ln t."""
        return (
            -self.side * mpmath.mpf(10) ** depth
            if self.point is None
            else self.side * mpmath.mpf(10) ** -depth
        )

    def __str__(self) -> str:
        if self.point is None:
            return f"t = {self.side}/{self.name} → 0"
        point = f"({self.point})" if self.point.is_Add or self.point < 0 else self.point
        gap = f"{self.name} - {point}" if self.side > 0 else f"{point} - {self.name}"
        return f"t = {gap.removesuffix(' - 0').removeprefix('0 ')} → 0"


class Laws(Result):
    """`laws[name]` has `constant`, `amplitude`, `exponent` and `log_power`. Simple powers are fractions."""

    shown_as_plot = True

    def __init__(
        self,
        model: Solvable,
        approach: Approach,
        laws: dict[str, Law | None],
        limits: dict[str, Any],
        digits: int,
        precise: bool,
        curve: Callable[[str, int], Any],
    ) -> None:
        """`curve(name, depth)` is the quantity at t = 10^−depth, for plots."""
        self.model, self.approach, self.laws, self.digits = model, approach, laws, digits
        self.limits, self.precise, self.curve = limits, precise, curve

    def __getitem__(self, name: str) -> Law:
        if name not in self.laws:
            raise UnknownName(f"unknown quantity {name!r}; {suggestion(name, self.laws)}")
        if (law := self.laws[name]) is None:
            raise NoAnswer(f"{name}: {NO_LAW}")
        return law if self.precise else Law(*(float(v) if isinstance(v, mpmath.mpf) else v for v in law))

    def __iter__(self) -> Iterator[str]:
        return iter(self.laws)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.laws)

    @property
    def answered(self) -> bool:
        return any(self.laws.values()) or bool(self.limits)

    def numerals(self, law: Law) -> dict[str, Numeral]:
        return {
            key: (exact_decimal if isinstance(value, Fraction) else decimal)(value, self.digits)
            for key, value in law._asdict().items()
            if value is not None
        }

    def named(self, value: Any) -> str:
        """A simple fraction or its root, where that matches every digit."""
        if isinstance(value, Fraction) or not value:
            return str(value or 0)
        for power, form in ((1, "{}"), (2, "sqrt({})")):
            with mpmath.workdps(self.digits + 10):
                size = abs(value) ** power
                simple = Fraction(float(min(size, 1000))).limit_denominator(64)
                if abs(size * simple.denominator - simple.numerator) < size * mpmath.mpf(10) ** -max(
                    self.digits, 10
                ):
                    return "-" * (value < 0) + form.format(simple)
        return decimal(value, self.digits)

    def formula(self, name: str) -> str:
        if (law := self.laws[name]) is None:
            return "no law fits" + (
                f"; it tends to {self.named(self.limits[name])}" if name in self.limits else ""
            )

        def power(base: str, exponent: Any) -> str:
            text = self.named(exponent)
            return (
                ""
                if not exponent
                else base
                if exponent == 1
                else f"{base}^{text if text.isdecimal() else f'({text})'}"
            )

        logarithm = (
            "ln(t)" if isinstance(law.log_power, Fraction) and law.log_power.denominator == 1 else "|ln(t)|"
        )
        factors = [
            self.named(law.amplitude).lstrip("-"),
            power("t", law.exponent),
            power(logarithm, law.log_power),
        ]
        varying = " ".join(filter(None, factors)).removeprefix("1 ")
        if not law.amplitude:
            return self.named(law.constant) if law.constant else "0"
        if not law.constant:
            return "-" * (law.amplitude < 0) + varying
        return f"{self.named(law.constant)} {'-' if law.amplitude < 0 else '+'} {varying}"

    def to_dict(self) -> dict[str, Any]:
        laws = {k: {**self.numerals(law), "formula": self.formula(k)} for k, law in self.laws.items() if law}
        limits = {name: decimal(value, self.digits) for name, value in self.limits.items()}
        missing = {name: NO_LAW for name, law in self.laws.items() if not law}
        return {"as": str(self.approach), "digits": self.digits, "laws": laws} | (
            {"no_law": missing, "limits": limits} if missing else {}
        )

    def table(self) -> Table:
        title = ", as ".join(filter(None, (self.model.title, str(self.approach))))
        notes = [] if all(self.laws.values()) else [f"a law has the form {FORM}"]
        return Table(
            ["quantity", "leading law"], [[name, self.formula(name)] for name in self.laws], title, notes
        )

    def data(self) -> Table:
        rows = [
            [k, *map((self.numerals(law) if law else {}).get, Law._fields)] for k, law in self.laws.items()
        ]
        return Table(["quantity", *Law._fields], rows)

    def draw(self, ax: Any, **options: Any) -> Any:
        """Option: `y`, a name or a list of names."""
        from saddlekit.results.plots.laws import draw_laws

        return draw_laws(self, ax, **options)
