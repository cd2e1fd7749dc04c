"""What the solver's tests share: compiled models, a digit count, and the closed form of linear regression."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import mpmath

import saddlekit as sk

LITERATURE = Path(__file__).parents[1] / "solving" / "literature"
built_in = cache(sk.load)


@cache
def published(name):
    return sk.load(*LITERATURE.glob(f"*/{name}.toml"))


def toy(free_energy, parameters="a = 1", order="x = 1", keys=""):
    """A model's text, with semicolons for line ends."""
    rest = f"{keys}\n[parameters]\n{parameters}\n[order]\n{order}\n".replace("; ", "\n")
    return f'free_energy = "{free_energy}"\n{rest}'


def number(value):
    return (
        mpmath.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else mpmath.mpf(value)
    )


def agrees(found, expected, digits):
    """To within one unit of the last of so many significant digits. Zero must be exact."""
    with mpmath.workdps(digits + 20):
        found, expected = number(found), number(expected)
        if not expected:
            return not found
        return abs(found - expected) <= mpmath.mpf(10) ** (
            mpmath.floor(mpmath.log10(abs(expected))) + 1 - digits
        )


def wrong(point, expected, digits):
    """The quantities that miss, each with both values."""
    return {k: (point[k], v) for k, v in expected.items() if not agrees(point[k], v, digits)}


def kinds(points):
    return [point.kind for point in points]


def regression(alpha, sigma, varsigma, digits):
    """Every quantity of linear_regression. The heat capacity is a difference, at a far higher precision."""
    given = [Fraction(value) for value in (alpha, sigma, varsigma)]
    spare = 4 * max(len(str(max(v.numerator, v.denominator))) for v in given) + 20
    with mpmath.workdps(3 * (digits + spare)):
        a, s, v = map(number, given)

        def state(a):
            b = s**2 + a - 1
            chi = (mpmath.sqrt(b * b + 4 * s**2) - b) / 2
            m, width = 1 - chi, s**2 + chi
            mse = (chi**2 + m**2 / a * v**2) / (1 - m**2 / a)
            mt, qt, q = a / width, a * (v**2 + mse) / width**2, mse - 1 + 2 * m
            Qt = 0 if given[1] == given[2] else mt - qt
            fit = (mpmath.log(2 * mpmath.pi * width) + (v**2 + mse) / width) / 2
            volume = (Qt * (q + chi) + qt * q - 2 * mt * m + mpmath.log(chi) + (qt + mt**2) * chi) / 2
            order = {"Q": q + chi, "q": q, "m": m, "Qt": Qt, "qt": qt, "mt": mt}
            return order | {"mse": mse, "free_energy": fit - volume / a, "energy": fit, "entropy": volume}

        step = mpmath.mpf(10) ** -(digits + spare)
        slope = (state(a + step)["energy"] - state(a - step)["energy"]) / (2 * step)
        return state(a) | {"heat_capacity": -(a**2) * slope}
