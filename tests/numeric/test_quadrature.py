"""Gaussian averages against closed forms, in each arithmetic, with their error radii."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from mpmath import exp, ncdf, npdf, sqrt

from saddlekit.numeric.arithmetic.base import FLOAT
from saddlekit.numeric.arithmetic.multiprecision import proving
from support.programs import ARITHMETICS, enclosure, program


def by_mpmath(integrand, *breaks):
    return mpmath.quad(lambda z: integrand(z) * npdf(z), sorted([-20, -5, 0, 5, 20, *breaks]))


# The average, its parameter a, and its value.
CASES = {
    "moment": ("gauss((z + a)**6, z)", "1/2", lambda a: 15 + 45 * a**2 + 15 * a**4 + a**6),
    "kink": ("gauss(abs(z - a), z)", "1/3", lambda a: 2 * npdf(a) + a * (2 * ncdf(a) - 1)),
    "step": ("gauss(step(z - a), z)", "7/10", lambda a: ncdf(-a)),
    "two kinks": (
        "gauss(max(abs(z) - a, 0)**2, z)",
        "3/2",
        lambda a: 2 * ((1 + a * a) * ncdf(-a) - a * npdf(a)),
    ),
    "far kink": ("gauss(max(z - a, 0), z)", "25", lambda a: npdf(a) - a * ncdf(-a)),
    "sharp turn": ("gauss(H(a*(z - 1)), z)", "1000000", lambda a: ncdf(a / sqrt(1 + a * a))),
    "sharp tanh": (
        "gauss(1/cosh(a*(z - 1))**2, z)",
        "1000",
        lambda a: by_mpmath(
            lambda z: mpmath.sech(a * (z - 1)) ** 2, *(1 + k / a for k in (-60, -9, -2, 0, 2, 9, 60))
        ),
    ),
    "narrow far peak": (
        "gauss(exp(-a*(z - 12)**2), z)",
        "1000000",
        lambda a: exp(-144 * a / (1 + 2 * a)) / sqrt(1 + 2 * a),
    ),
    "lorentzian": (
        "gauss(1/(z**2 + a**2), z)",
        "1/10000",
        lambda a: ncdf(-a) / npdf(a) / a,
    ),
    "shifted mass": ("gauss(exp(a*z), z)", "15", lambda a: exp(a * a / 2)),
    "wide tails": ("gauss(exp(a*z**2), z)", "2/5", lambda a: 1 / sqrt(1 - 2 * a)),
    "overflowing cosh": (
        "gauss(log(2*cosh(a*z)), z)",
        "2000",
        lambda a: (
            2 * a * npdf(0)
            + 2 * mpmath.quad(lambda u: mpmath.log1p(exp(-2 * u)) * npdf(u / a) / a, [0, 2, 9, 60])
        ),
    ),
    "underflowing H": ("gauss(log(H(a*z)), z)", "1", lambda a: -1),
    "oscillation": ("gauss(exp(cos(a*z)), z)", "20", lambda a: mpmath.besseli(0, 1)),
    "nested": (
        "gauss(gauss(H(a*(y + z)), y)**2, z)",
        "1",
        lambda a: mpmath.acos(-a * a / (1 + 2 * a * a)) / (2 * mpmath.pi),
    ),
    "finite sum": (
        "sum(p*gauss(H(s + a*z), z) for s, p in [(-1, 1/4), (2, 3/4)])",
        "30",
        lambda a: (ncdf(1 / sqrt(1 + a * a)) + 3 * ncdf(-2 / sqrt(1 + a * a))) / 4,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_radius_is_small_and_bounds_the_error(case):
    text, a, formula = CASES[case]
    a, compiled = Fraction(a), program(text)
    with mpmath.workdps(45):
        expected = formula(mpmath.mpf(a.numerator) / a.denominator)
        for name, arithmetic in (ARITHMETICS | {"proof": proving(100)}).items():
            if case != "nested" or name in ("float", "arb"):  # too slow, and not proved
                middle, radius = enclosure(arithmetic, compiled, a)
                assert abs(middle - expected) <= radius <= abs(expected) * 2.0 ** (24 - arithmetic.bits), name
        assert FLOAT.run(compiled, np.array([[float(a)]]))[0, 0] == pytest.approx(
            float(expected), rel=1e-8, abs=0
        )


def test_each_column_of_a_batch_has_its_own_mesh():
    a = np.geomspace(1e-6, 1e9, 5000)
    found = FLOAT.run(program("gauss(H(a*z)**2, z)"), a[None])[0]
    np.testing.assert_allclose(found, 0.5 - np.arctan(1 / np.sqrt(1 + 2 * a * a)) / np.pi, rtol=1e-11)


def test_a_divergent_average_has_no_small_radius():
    middle, radius = enclosure(FLOAT, program("gauss(exp(a*z**2), z)"), Fraction(3, 5))
    assert not radius < abs(middle) / 1000
