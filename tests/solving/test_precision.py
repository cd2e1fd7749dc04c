"""The promise: digits, exact zeros, certification, and the user's own precision."""

from fractions import Fraction

import flint
import mpmath
import pytest

import saddlekit as sk
from support.models import agrees, built_in, toy, wrong


@pytest.mark.parametrize(
    ("name", "values", "digits"),
    [
        ("linear_regression", {"alpha": "1+1e-20", "sigma": "1e-15", "varsigma": "1e-12"}, 60),
        ("curie_weiss", {"beta": "1+1e-15", "h": "1e-30"}, 60),
        ("hopfield_zero", {"alpha": 0.03}, 40),
        ("sk", {"T": 0.5, "h": 0.1}, 20),
    ],
)
def test_arb_and_mpmath_agree(name, values, digits):
    arb, plain = (built_in(name).solve(values, digits=digits, arithmetic=kind) for kind in ("arb", "mpmath"))
    assert arb.keys() == plain.keys() and not wrong(plain, arb.values, digits)


def test_only_interval_arithmetic_certifies():
    assert built_in("curie_weiss").solve(h=0.1, digits=20).certified
    assert not built_in("curie_weiss").solve(h=0.1).certified
    assert built_in("sk").solve(h=0.1, digits=20).certified


@pytest.mark.parametrize("arithmetic", ["arb", "mpmath"])
def test_the_users_precision_is_neither_used_nor_changed(arithmetic):
    model, options = built_in("curie_weiss"), {"digits": 30, "arithmetic": arithmetic}
    with mpmath.workprec(11), flint.ctx.workprec(13):
        point = model.solve(**options)
        sweep = model.sweep("beta", "1:4:3:log", h=0, **options)
        spinodal = model.critical("h", 0.1, 0.5, **options)[0]
        law = model.scaling("beta", "1+", arithmetic=arithmetic)["m"]
        shown = point.to_dict()["points"][0]["values"]["free_energy"]
        assert (mpmath.mp.prec, flint.ctx.prec) == (11, 13)
    for found in (shown, point["free_energy"], sweep[1]["free_energy"]):
        assert agrees(found, "-0.509835533993434591713147354941", 30)
    assert agrees(spinodal["h"], "0.266419987676776011784539699615", 30)
    assert agrees(abs(law.amplitude), 3**0.5, 10)


@pytest.mark.parametrize("digits", [None, 25])
def test_an_exact_zero_is_zero_and_a_tiny_value_is_not(digits):
    model, count = built_in("curie_weiss"), digits or 10
    assert not wrong(model.solve(beta=0.5, digits=digits), {"m": 0, "energy": 0, "heat_capacity": 0}, count)
    assert agrees(model.solve(beta=0.5, h="1e-400", digits=digits)["m"], "1e-400", count)
    regression = built_in("linear_regression")
    assert regression.solve(alpha=2, sigma=0.5, digits=digits)["Qt"] == 0
    near, nearer = (
        regression.solve(alpha=2, sigma=0.5, varsigma=f"0.5+1e-{k}", digits=digits)["Qt"] for k in (40, 90)
    )
    with mpmath.workdps(40):
        assert near < 0 and agrees(nearer, mpmath.mpf(near) / 10**50, count - 1)


@pytest.mark.parametrize("beta", [20, 1000])
def test_a_saturated_magnet_keeps_the_digits_of_its_entropy(beta):
    point = built_in("curie_weiss").solve(beta=beta, extra={"rest": "1 - m**2"})
    with mpmath.workdps(30):
        flipped = mpmath.exp(-2 * beta)
        assert not wrong(point, {"entropy": (1 + 2 * beta) * flipped, "rest": 4 * flipped}, 10)


def test_a_float_means_its_shortest_decimal():
    model = sk.Model.parse(toy("(x - a)**2"))
    for value in (0.1, "0.1", "1/10", Fraction(1, 10)):
        assert agrees(model.solve(a=value, digits=50)["x"], "0.1", 50)
    assert agrees(model.sweep("a", [0.1, 0.7], digits=50)[1]["x"], "0.7", 50)


def test_error_estimates_bound_the_errors():
    point = built_in("sk").solve(T=0.5, h=0)
    with mpmath.workdps(40):
        for name, value in {
            "q": "0.530368392050794632593716",
            "entropy": "0.147367152842486680185458",
        }.items():
            assert abs(point[name] - mpmath.mpf(value)) <= point.errors[name] + 1e-16 < 1e-10


@pytest.mark.parametrize("field", ["1e10", "1e20"])
def test_a_value_too_small_to_reach_is_not_called_zero(field):
    assert built_in("curie_weiss").solve(h=field, digits=20).values.get("entropy") != 0
