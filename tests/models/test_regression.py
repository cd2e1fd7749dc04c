"""Bayesian linear regression against its closed form, above all at the singularity."""

import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import saddlekit as sk
from support.models import agrees, built_in, regression, wrong

MODEL = built_in("linear_regression")
COLUMNS = ("free_energy", "energy", "entropy", "mse")
TABLE = {
    ("0.5", "0", "0", None): "1.265512123484645396488946 1.072364942924700087071714 "
    "-0.09657359027997265470861606 0.5",
    ("0.5", "0.1", "0.1", None): "1.27531971033582546687878 1.091612064177985751892819 "
    "-0.09185382307891985749298025 0.5096223724479848283562918",
    ("1", "1e-10", "1e-10", None): "0.9189385333046727417778297 -10.09398693174055567830963 "
    "-11.01292546504522842008746 9.9999999995000000000125e-11",
    ("2", "1e-10", "1e-10", None): "-9.997413341485583023598511 -21.26033880645581144369597 "
    "-22.52585092994045684019491 9.9999999999999999998e-21",
    ("1.5", "0.1", "0.5", None): "4.79406815021401078850265 11.23294056503349105638744 "
    "9.658308622229220401827186 0.4487287368966417743742111",
    ("0.8", "0.3", "0.2", "0.5"): "1.025010326037786970734706 0.7814501852174301819243807 "
    "-0.1948481126562854310482606 0.3410855908129552765666634",
}


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("row", TABLE, ids=str)
def test_reference_table(row, digits):
    values = {k: v for k, v in zip(("alpha", "sigma", "varsigma", "beta"), row, strict=True) if v}
    point = (built_in("tempered_regression") if "beta" in values else MODEL).solve(values, digits=digits)
    assert not wrong(point, dict(zip(COLUMNS, TABLE[row].split(), strict=True)), 25 if digits else 10)
    assert isinstance(point["mse"], mpmath.mpf if digits else float)


def test_noiseless_data_beyond_the_singularity_have_no_finite_solution():
    point = MODEL.solve(alpha=2, sigma=0)
    assert point.status == "no_solution"
    assert "no finite solution" in point.reason and "Q - q goes to 0" in point.reason
    with pytest.raises(sk.NoAnswer, match="no finite solution"):
        point["mse"]


def test_a_renamed_copy_gives_the_same_numbers():
    names = {"Q": "norm", "q": "E", "m": "I", "Qt": "a1", "qt": "zeta", "mt": "λ", "alpha": "lambda"}
    names |= {"sigma": "gamma", "varsigma": "beta", "mse": "S"}
    text = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), MODEL.spec.text.split("[identities]")[0])
    point = sk.Model.parse(text).solve({"lambda": "1+1e-12", "gamma": "1e-9"}, digits=30)
    expected = regression(1 + Fraction("1e-12"), "1e-9", "1e-9", 30)
    assert not wrong(point, {names.get(k, k): v for k, v in expected.items()}, 30)


def test_an_edit_to_the_expression_changes_the_numbers():
    edited = sk.Model.parse(MODEL.spec.text.replace('"sigma**2 + Q - q"', '"4*sigma**2 + Q - q"'))
    assert not wrong(edited.solve(alpha=0.7, sigma=0.1), regression("0.7", "0.2", "0.1", 10), 10)


@pytest.mark.parametrize(("gap", "sigma"), [("1e-40", "1e-30"), ("0", "1e-100"), ("-1e-40", "0")])
def test_the_singularity_is_certified_from_the_models_own_start(gap, sigma):
    point = MODEL.solve(alpha=f"1+{gap}", sigma=sigma, digits=100)
    assert point.certified and point.digits == 100
    assert not wrong(point, regression(1 + Fraction(gap), sigma, sigma, 100), 100)


def scales(least, most):
    return st.builds(
        lambda a, k: Fraction(a, 1000) * Fraction(10) ** k, st.integers(101, 999), st.integers(least, most)
    )


@settings(max_examples=40)
@given(
    scales(-60, 0), st.sampled_from([-1, 1]), scales(-58, 2), st.none() | scales(-58, 2), st.integers(10, 300)
)
def test_sixty_orders_of_magnitude_give_no_wrong_digit_and_no_refusal(gap, side, sigma, varsigma, digits):
    alpha, varsigma = 1 + side * gap, varsigma or sigma
    point = MODEL.solve(alpha=alpha, sigma=sigma, varsigma=varsigma, digits=digits)
    assert point.status == "ok" and point.certified
    assert not wrong(point, regression(alpha, sigma, varsigma, digits), digits)


@pytest.mark.parametrize("grid", ["0.1:3:200", "0.9999999:1.0000001:21"])
def test_a_sweep_across_the_singularity_needs_no_option(grid):
    start, end, count = map(Fraction, grid.split(":"))
    sweep = MODEL.sweep("alpha", grid, sigma=1e-8)
    assert len(sweep) == count
    for i, point in enumerate(sweep):
        assert not wrong(point, regression(start + (end - start) * i / (count - 1), "1e-8", "1e-8", 10), 10)
    assert isinstance(sweep["mse"], np.ndarray) and list(sweep["mse"]) == [point["mse"] for point in sweep]


def test_a_noiseless_sweep_keeps_the_places_that_have_no_answer():
    sweep = MODEL.sweep("alpha", np.array([1.5, 0.25, 1.0, 0.75]), sigma=0)
    assert [point.answered for point in sweep] == [False, True, False, True]
    np.testing.assert_allclose(sweep["mse"], [np.nan, 0.75, np.nan, 0.25], rtol=1e-10)


def test_ten_thousand_digits():
    point = MODEL.solve(alpha=0.5, sigma=0.1, digits=10_000)
    with mpmath.workdps(10_030):
        chi = (mpmath.sqrt(2801) + 49) / 200
        energy = (mpmath.log(2 * mpmath.pi * (chi + mpmath.mpf(1) / 100)) + 1) / 2
    assert point.certified and not wrong(point, {"mse": chi, "energy": energy, "Qt": 0}, 10_000)


def test_the_heat_capacity_peak():
    (peak,) = MODEL.critical("alpha", 0.5, 1.5, sigma=0.01, peak="heat_capacity", digits=30)
    assert peak.kind == "peak"
    assert not wrong(
        peak, {"alpha": "1.000496272908148290690036", "heat_capacity": "24.75862777575150598587561"}, 25
    )


@pytest.mark.parametrize("sigma", [0.1, 1e-8])
def test_noise_leaves_no_transition(sigma):
    assert list(MODEL.critical("alpha", 0.5, 1.5, sigma=sigma)) == []


def test_the_latent_heat_is_not_finite():
    below, above = (MODEL.solve(alpha=alpha, sigma=1e-30, digits=40)["energy"] for alpha in (0.5, 2))
    with mpmath.workdps(50):
        assert agrees(below - above, mpmath.log(10**30 // 2), 38)


def test_the_solution_is_a_saddle():
    hessian = MODEL.solve(alpha=0.5, sigma=0).hessian()
    assert hessian.signature == (3, 3, 0)
    expected = [-4.18, -2.08, -0.050, 0.307, 0.656, 11.35]
    assert list(map(float, hessian.eigenvalues)) == pytest.approx(expected, rel=0.01)


def test_a_wrong_noise_level_breaks_concavity():
    point = MODEL.solve(alpha=1.5, sigma=0.1, varsigma=0.5, digits=30)
    assert agrees(point["heat_capacity"], "-1.941499679243664416320271", 25)
