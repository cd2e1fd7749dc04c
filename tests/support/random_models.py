"""Random expressions that are real everywhere, and an evaluator that shares no code with the product's."""

import mpmath
import sympy as sp
from hypothesis import strategies as st

from saddlekit.symbolic.calculus.averages import Mean
from saddlekit.symbolic.calculus.functions import Stable
from saddlekit.symbolic.language.expressions import Scope, Source

NAMES = ("m", "q", "beta")
SYMBOLS = sp.symbols(NAMES)
_LEAVES = st.sampled_from([*NAMES, *NAMES, "2", "3", "0.7", "(1/3)", "pi"])
_SMOOTH = [
    *(f"{name}({{}})" for name in ("tanh", "sin", "cos", "atan", "erf", "erfc", "H", "asinh")),
    *("exp(-({})**2)", "log(2*cosh({}))", "log(H({}))", "log(1 + exp({}))", "sqrt(1 + ({})**2)"),
    *("(-{})", "({})**2", "(2 + sin({}))**(1/3)", "(2 + cos({}))**q", "1/(1 + exp({}))", "1/cosh({})**2"),
]
_PAIRS = ["({} + {})", "({} - {})", "({}*{})", "({}/(1 + ({})**2))", "log(exp({}) + 2*exp({}))"]


def texts(kinks=False):
    singles, pairs = _SMOOTH + ["abs({})"] * kinks, _PAIRS + ["max({}, {})", "min({}, {})"] * kinks

    def extend(parts):
        return st.builds(str.format, st.sampled_from(singles), parts) | st.builds(
            str.format, st.sampled_from(pairs), parts, parts
        )

    return st.recursive(_LEAVES, extend, max_leaves=6)


# Multiples of 1/64 are exact in every arithmetic.
points = st.tuples(*[st.integers(-80, 80).filter(bool).map(lambda n: n / 64)] * len(NAMES))


def parsed(text):
    return Scope(NAMES, parameters=["beta"]).expression(Source(text, "test"))


_FUNCTIONS = {
    "Add": lambda *terms: mpmath.fsum(terms),
    "Mul": lambda *factors: mpmath.fprod(factors),
    "Pow": mpmath.power,
    "H": lambda x: mpmath.ncdf(-x),
    "Magnitude": abs,
    "Larger": max,
    "Smaller": min,
    "Step": lambda x: (1 + mpmath.sign(x)) / 2,
}


def value(expr, known, cuts=()):
    """At mpmath's precision. `known` maps names to numbers, and averages are split at `cuts`."""
    if expr.is_Symbol:
        return mpmath.mpf(known[expr.name])
    if not expr.args:
        return mpmath.mpf(expr.evalf(mpmath.mp.dps + 5))
    if isinstance(expr, Stable):
        return value(expr.plain(), known, cuts)
    if isinstance(expr, Mean):
        integrand, x, variance = expr.args
        spread = mpmath.sqrt(value(variance, known))

        def weighted(z):
            return mpmath.npdf(z) * value(integrand, known | {x.name: spread * z})

        return mpmath.quad(
            weighted, sorted([-10, 0, 10, *(c / spread for c in cuts)]), method="gauss-legendre"
        )
    name = expr.func.__name__
    return (_FUNCTIONS.get(name) or getattr(mpmath, name))(*(value(a, known, cuts) for a in expr.args))


def at(expr, point, cuts=()):
    return value(expr, dict(zip(NAMES, point, strict=True)), cuts)


def close(found, expected, digits):
    return abs(found - expected) <= 10.0**-digits * (1 + abs(expected))
