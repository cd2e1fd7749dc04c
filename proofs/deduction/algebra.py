"""Expressions as ratios of polynomials in atoms, with what is known of their signs.

An atom is a name, or a function of arguments in canonical form. Any relation between atoms that is missed
here can only lose a proof, and never makes a false one.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import flint
from sympy import Expr

from saddlekit.symbolic.calculus.rational import Field, Polynomial, Ratio, TooLarge

MOST_TERMS = 4000  # keeps each call into FLINT short, since no time limit can interrupt one
Factors = list[tuple[Polynomial, int]]


class Crowded(Exception):
    """The ring has no generator left for a new atom."""


class Quotient(Ratio):
    """A ratio with room for the size of a proof, and which tells a zero divisor from an excess of terms."""

    @staticmethod
    def reduced(top: Polynomial, bottom: Polynomial) -> Ratio:
        if bottom.is_zero():
            raise ZeroDivisionError
        if len(top) + len(bottom) > MOST_TERMS:
            raise TooLarge
        common = top.gcd(bottom)
        return Quotient(top / common, bottom / common)


class Fact(NamedTuple):
    """`value` compared with zero, by ">", ">=" or "!="."""

    value: Ratio
    operator: str


class Algebra(Field):
    """A field that gains a generator for each new atom."""

    def __init__(self, size: int) -> None:
        self.generators = []
        self.ring = flint.fmpq_mpoly_ctx.get(("x", size), "lex")
        self.gens = self.ring.gens()
        self.one = self.ring.constant(1)
        self.known = {}
        self.facts: list[Fact] = []  # true of the atoms wherever they are real
        self.roots: dict[int, tuple[int, Ratio]] = {}  # each root's degree and base
        self.factorised: dict[str, tuple[int, Factors]] = {}

    def whole(self, polynomial: Polynomial | int) -> Ratio:
        return Quotient(self.one * polynomial, self.one)

    def number(self, value: Expr) -> Ratio:
        return self.whole(flint.fmpq(value.p, value.q))

    def atom(self, expr: Expr) -> Ratio:
        if expr not in self.known:
            if len(self.generators) == len(self.gens):
                raise Crowded
            self.known[expr] = self.whole(self.gens[len(self.generators)])
            self.generators.append(expr)
        return self.known[expr]

    def factors(self, polynomial: Polynomial) -> tuple[int, Factors]:
        """The sign of the constant, and the irreducible factors with their powers."""
        if (key := str(polynomial)) not in self.factorised:
            content, factors = polynomial.factor()
            self.factorised[key] = (content > 0) - (content < 0), [(f, int(k)) for f, k in factors]
        return self.factorised[key]

    def coefficients(self, polynomial: Polynomial, i: int, step: int = 1) -> list[Polynomial]:
        """By rising powers of atom i, taken `step` at a time."""
        found = []
        while not polynomial.is_zero():
            polynomial, lowest = divmod(polynomial, self.gens[i] ** step)
            found.append(lowest)
        return found

    def replaced(self, ratio: Ratio, i: int, value: Ratio, step: int = 1) -> Ratio:
        """With `value` for the power `step` of atom i."""

        def horner(polynomial: Polynomial) -> Ratio:
            total = self.whole(0)
            for coefficient in reversed(self.coefficients(polynomial, i, step)):
                total = total * value + self.whole(coefficient)
            return total

        if max(ratio.top.degrees()[i], ratio.bottom.degrees()[i]) < step:
            return ratio
        return horner(ratio.top) * horner(ratio.bottom) ** -1

    def remainder(self, polynomial: Polynomial, divisor: Polynomial, i: int) -> Polynomial:
        """Of the division in atom i, times a power of the divisor's leading coefficient."""
        *lower, lead = self.coefficients(divisor, i)
        while (excess := polynomial.degrees()[i] - len(lower)) >= 0:
            highest = self.coefficients(polynomial, i)[-1]
            polynomial = lead * polynomial - highest * self.gens[i] ** excess * divisor
            if len(polynomial) > MOST_TERMS:
                raise TooLarge
        return polynomial


def atoms_in(*polynomials: Polynomial) -> list[int]:
    return sorted({i for p in polynomials for i, degree in enumerate(p.degrees()) if degree > 0})


class Signs:
    """What follows from facts by the signs of factors and of terms. A sign of 1 means "not negative"."""

    def __init__(self, algebra: Algebra, facts: Iterable[Fact]) -> None:
        self.algebra = algebra
        self.nonzero: set[str] = set()
        self.signs: dict[str, int] = {}
        self.impossible = False
        inequalities = []
        for value, operator in facts:
            for part in (value.bottom,) if operator == ">=" else (value.top, value.bottom):
                self.impossible |= part.is_zero()
                self.nonzero |= {str(factor) for factor, _ in algebra.factors(part)[1]}
            if operator != "!=":
                inequalities.append(value)
        known = -1
        while known < (known := len(self.signs)):
            for value in inequalities:
                self._learn(value)

    def _split(self, ratio: Ratio) -> tuple[int, Factors]:
        (above, top), (below, bottom) = map(self.algebra.factors, (ratio.top, ratio.bottom))
        return above * below, top + bottom

    def _learn(self, nonnegative: Ratio) -> None:
        sign, factors = self._split(nonnegative)
        unknown = []
        for factor, power in factors:
            own, strict = self.of_factor(factor)
            if power % 2 and not own:
                unknown.append(factor)
            elif not strict:
                return
            else:
                sign *= own ** (power % 2)
        self.impossible |= not unknown and sign < 0
        if len(unknown) == 1:
            self.signs[str(unknown[0])] = sign

    def of_factor(self, factor: Polynomial) -> tuple[int, bool]:
        """Of an irreducible polynomial: its sign or 0, and whether it cannot vanish."""
        key = str(factor)
        sign, strict = self._by_terms(factor)
        return sign or self.signs.get(key, 0), strict or key in self.nonzero

    def _by_terms(self, factor: Polynomial) -> tuple[int, bool]:
        names = {i: str(self.algebra.gens[i]) for i in atoms_in(factor)}
        common, strict = 0, False
        for powers, coefficient in factor.terms():
            sign = 1 if coefficient > 0 else -1
            for i, name in names.items():
                sign *= self.signs.get(name, 0) if powers[i] % 2 else 1
            if not sign or sign == -common:
                return 0, False
            common = sign
            strict = strict or all(name in self.nonzero for i, name in names.items() if powers[i])
        return common, strict

    def of(self, ratio: Ratio) -> int:
        sign, factors = self._split(ratio)
        for factor, power in factors:
            sign *= self.of_factor(factor)[0] if power % 2 else 1
        return sign

    def vanishing(self, polynomial: Polynomial) -> list[Polynomial]:
        """The factors that may be zero."""
        return [f for f, _ in self.algebra.factors(polynomial)[1] if not self.of_factor(f)[1]]

    def is_nonzero(self, polynomial: Polynomial) -> bool:
        return not polynomial.is_zero() and not self.vanishing(polynomial)
