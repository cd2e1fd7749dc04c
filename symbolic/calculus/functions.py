"""The functions of the model language: SymPy's own, and those it lacks or has only for complex arguments."""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy import Expr

_SAME_IN_SYMPY = "exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc"
ELEMENTARY = {getattr(sp, name): name for name in _SAME_IN_SYMPY.split()}


class H(sp.Function):
    """The upper tail of the standard normal, erfc(x/√2)/2."""

    @classmethod
    def eval(cls, x: Expr) -> Expr:
        return sp.S.Half if x == 0 else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return -sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)

    def _eval_rewrite_as_erfc(self, x: Expr, **hints: Any) -> Expr:
        return sp.erfc(x / sp.sqrt(2)) / 2

    def _eval_evalf(self, prec: int) -> Expr:
        return self._eval_rewrite_as_erfc(self.args[0])._eval_evalf(prec)


class Step(sp.Function):
    """0 below zero, 1 above, and 1/2 at zero."""

    @classmethod
    def eval(cls, x: Expr) -> Expr:
        return sp.Heaviside(x) if x.is_comparable else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return Spike(self.args[0], 0)


class Spike(sp.Function):
    """The k-th derivative of Dirac's delta."""

    @classmethod
    def eval(cls, x: Expr, k: Expr) -> Expr:
        return sp.S.Zero if x.is_comparable and x != 0 else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return Spike(self.args[0], self.args[1] + 1)


class Kinked(sp.Function):
    """A function that is one smooth piece where `switch` is positive, and another where it is negative."""

    @staticmethod
    def pieces(*args: Expr) -> tuple[Expr, Expr, Expr]:
        """The switch, the piece above it, and the piece below it."""
        raise NotImplementedError

    @classmethod
    def eval(cls, *args: Expr) -> Expr:
        return cls.stepped(*args) if cls.pieces(*args)[0].is_comparable else None

    @classmethod
    def stepped(cls, *args: Expr) -> Expr:
        switch, above, below = cls.pieces(*args)
        return Step(switch) * above + Step(-switch) * below

    def _eval_derivative(self, symbol: Expr) -> Expr:
        switch, above, below = self.pieces(*self.args)
        return Step(switch) * above.diff(symbol) + Step(-switch) * below.diff(symbol)


class Magnitude(Kinked):
    @staticmethod
    def pieces(*args: Expr) -> tuple[Expr, Expr, Expr]:
        return args[0], args[0], -args[0]


class Larger(Kinked):
    @staticmethod
    def pieces(*args: Expr) -> tuple[Expr, Expr, Expr]:
        return args[0] - args[1], args[0], args[1]


class Smaller(Kinked):
    @staticmethod
    def pieces(*args: Expr) -> tuple[Expr, Expr, Expr]:
        return args[1] - args[0], args[0], args[1]


class Total(sp.Function):
    """Total(quantity, parameter): the derivative along the solution, with the other parameters fixed."""

    nargs = 2
