"""Leading laws near a point."""

from fractions import Fraction

import mpmath
import pytest

import saddlekit as sk
from support.models import agrees, built_in, toy

HALF = Fraction(1, 2)


def follows(law, constant, amplitude, exponent, log_power=0, digits=10):
    return (
        (law.exponent, law.log_power) == (exponent, log_power)
        and agrees(law.amplitude, amplitude, digits)
        and (law.constant is None if constant is None else agrees(law.constant, constant, digits))
    )


def half_log(factor):
    """½ ln(2π·factor)."""
    return mpmath.log(2 * mpmath.pi * factor) / 2


def test_noiseless_regression_from_below():
    laws = built_in("linear_regression").scaling("alpha", "1-", sigma=0)
    assert follows(laws["mse"], 0, 1, 1)
    assert follows(laws["energy"], half_log(mpmath.e), HALF, 0, 1)
    assert follows(laws["entropy"], HALF, HALF, 0, 1)
    assert follows(laws["heat_capacity"], None, HALF, -1)
    assert follows(laws["free_energy"], half_log(1), -HALF, 1, 1)


def test_regression_as_the_noise_vanishes():
    above = built_in("linear_regression").scaling("sigma", "0+", alpha=2)
    assert follows(above["free_energy"], "1.51551212348", HALF, 0, 1)
    assert follows(above["energy"], "1.76551212348", 1, 0, 1)
    assert follows(above["mse"], 0, 1, 2)
    at = built_in("linear_regression").scaling("sigma", "0+", alpha=1)
    assert follows(at["mse"], 0, 1, 1)
    assert follows(at["heat_capacity"], None, "0.25", -1)
    assert follows(at["energy"], half_log(mpmath.e), HALF, 0, 1)


def test_curie_weiss_exponents():
    model = built_in("curie_weiss")
    laws = model.scaling("beta", "1+", digits=25)
    with mpmath.workdps(40):
        assert follows(laws["m"], 0, mpmath.sqrt(3), HALF, digits=25)
    assert laws.formula("m") == "sqrt(3) t^(1/2)" and agrees(laws["heat_capacity"].constant, "1.5", 25)
    assert follows(model.scaling("h", "0+", beta=1)["m"], 0, mpmath.cbrt(3), Fraction(1, 3))
    assert follows(model.scaling("beta", "1-")["m"], 0, 0, 0)


def test_a_law_with_gaussian_averages():
    assert follows(built_in("sk").scaling("T", "1-", h=0)["q"], 0, 1, 1)


def test_an_irrational_exponent_is_not_rounded_to_a_fraction():
    law = sk.Model.parse(toy("(x - 2 - 3*a**sqrt(2))**2")).scaling("a", "0+")["x"]
    assert agrees(law.exponent, 2**0.5, 10) and agrees(law.amplitude, 3, 10) and agrees(law.constant, 2, 10)


def test_a_crossover_is_not_taken_for_the_limit():
    law = built_in("linear_regression").scaling("alpha", "1-", sigma=1e-20)["mse"]
    assert follows(law, "1e-20", HALF, 1)


@pytest.mark.parametrize("shape", ["log(-log(a))", "a*(2 + sin(log(a)))"])
def test_where_no_law_fits_it_says_so(shape):
    laws = sk.Model.parse(toy(f"(x - {shape})**2 + a", "a = 0.1")).scaling("a", "0+")
    with pytest.raises(sk.NoAnswer, match="no law"):
        laws["x"]
    assert "x" in laws.to_dict()["no_law"] and follows(laws["free_energy"], 0, 1, 1)


def test_a_side_with_no_solution_has_no_law():
    with pytest.raises(sk.NoAnswer):
        built_in("linear_regression").scaling("alpha", "1+", sigma=0)


def test_a_small_coefficient_does_not_hide_the_limit():
    model = sk.Model.parse(toy("-a*x**2/2 + 1e-52*x**4/4 + x**6/6"))
    assert follows(model.scaling("a", "0+")["x"], 0, "1e26", HALF)


def test_a_term_that_is_catching_up_is_waited_for():
    # The two highest terms change places at x² = 1e-8, where a = 1e-80.
    law = sk.Model.parse(toy("-a*x**2/2 + 1e-8*x**20/20 + x**22/22")).scaling("a", "0+")["x"]
    assert follows(law, 0, mpmath.mpf(10) ** (mpmath.mpf(8) / 18), Fraction(1, 18))


@pytest.mark.parametrize("term", ["0", "gauss(log(cosh(x**2 - 1 + z)), z)"])
def test_a_jump_close_to_the_point_is_not_stepped_over(term):
    model = sk.Model.parse(toy(f"(x**2 - 1)**2 + (1e-5 - a)*x + {term}"))
    assert model.scaling("a", "0+")["x"].constant < -0.9
