"""One-dimensional actions, and what the calculus of variations derives from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import sympy as sp
from sympy import Expr

from saddlekit.errors import InputError

x = sp.Symbol("x", real=True)
l, N, L, sigma, Q = sp.symbols("l N L sigma Q", positive=True)
P = sp.Function("P_N")(x)  # the data's distribution, (1/N) sum of delta(x - x_i)
y = sp.Function("y")(x)
chi = sp.Function("chi")(x)  # a fluctuation


@dataclass(frozen=True)
class Action:
    """S = the integral of `lagrangian`, in the function `unknown` and its derivatives, with free ends.

    `bulk` replaces the data, and the field if need be, by their smooth values far from the ends.
    """

    lagrangian: Expr
    unknown: Expr
    bulk: Mapping[Expr, Expr] = field(default_factory=dict)
    title: str = "A field theory"

    def __post_init__(self) -> None:
        if not isinstance(self.unknown, sp.core.function.AppliedUndef) or len(self.unknown.args) != 1:
            raise InputError("the field must be a SymPy function of one variable, such as Function('phi')(x)")
        if not isinstance(self.lagrangian, sp.Expr) or self.order == 0:
            raise InputError(f"the Lagrangian must be a SymPy expression with a derivative of {self.unknown}")

    @property
    def coordinate(self) -> Expr:
        return self.unknown.args[0]

    @cached_property
    def order(self) -> int:
        derivatives = self.lagrangian.atoms(sp.Derivative)
        return max((int(d.derivative_count) for d in derivatives if d.expr == self.unknown), default=0)

    def _variation(self, j: int) -> Expr:
        """The coefficient of the variation's j-th derivative, once the higher are integrated by parts."""
        t = self.coordinate
        parts = (self.lagrangian.diff(self.unknown.diff(t, n)) for n in range(j, self.order + 1))
        return sp.Add(*(sp.factor_terms((-1) ** i * part.diff(t, i)) for i, part in enumerate(parts)))

    @cached_property
    def field_equation(self) -> Expr:
        """The functional derivative of S, which is 0 on the most probable field."""
        return self._variation(0)

    @cached_property
    def boundary_conditions(self) -> list[Expr]:
        """What must be 0 at a free end, from the lowest derivative up."""
        return [self._variation(j) for j in range(self.order, 0, -1)]

    @cached_property
    def fluctuation_operator(self) -> Expr:
        """The second variation, acting on chi."""
        small, bump = sp.Dummy(), chi.subs(x, self.coordinate)
        varied = self.field_equation.subs(self.unknown, self.unknown + small * bump).doit()
        return varied.diff(small).subs(small, 0)

    @cached_property
    def dispersion(self) -> Expr:
        """The operator's eigenvalue on the wave exp(i p x) in the bulk."""
        wave = sp.exp(sp.I * sp.Symbol("p", positive=True) * self.coordinate)
        operator = self.fluctuation_operator.subs(self.bulk).subs(chi.subs(x, self.coordinate), wave)
        return sp.expand(operator.doit() / wave)

    @cached_property
    def correlation_length(self) -> Expr:
        """1/p where the highest derivative balances the term with none. It is infinite without that term."""
        top, *_, mass = sp.Poly(self.dispersion, sp.Symbol("p", positive=True)).all_coeffs()
        return sp.oo if mass == 0 else sp.Pow(top / mass, sp.Rational(1, 2 * self.order), evaluate=False)


def _smoothness(unknown: Expr, k: int) -> Expr:
    return l / 2 * unknown.diff(x, k) ** 2


def regression(k: int) -> Action:
    """Aida's Eq. 2 at k = 1."""
    phi = sp.Function("phi")(x)
    lagrangian = _smoothness(phi, k) + N * P * (phi - y) ** 2 / (2 * sigma**2)
    return Action(lagrangian, phi, {P: 1 / L}, f"Regression of order {k}")


def density(k: int) -> Action:
    """Aida's Eq. 1 at k = 1, for f = -ln Q, less the constant N ln l."""
    f = sp.Function("f")(x)
    lagrangian = _smoothness(f, k) + N * (sp.exp(-f) - 1 / L) + N * P * f
    return Action(lagrangian, f, {f: -sp.log(Q)}, f"Density estimation of order {k}")


THEORIES: dict[str, Callable[[int], Action]] = {"regression": regression, "density": density}
