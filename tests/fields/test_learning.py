from math import log, pi

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

import saddlekit as sk
from saddlekit.fields import learning_curve, running_gain
from saddlekit.numeric.fields import learning


def agrees(study, name, value, error, row=0):
    return abs(study[name][row] - value) < 3.5 * np.hypot(study[f"{name}_error"][row], error)


@pytest.mark.parametrize(
    ("size", "product", "freedom", "asymptote", "true", "error"),
    [
        (1000, 1, 16.3113883, 0.0081557, 0.008155, 1e-6),
        (1000, 0.01, 158.613883, 0.0793069, 0.07928, 1e-5),
        (100, 0.01, 50.5, 0.2525, 0.2506, 1e-4),
        (10, 1, 2.08681505, 0.1043408, 0.10158, 5e-5),
    ],
)
def test_c2_learning_curves(size, product, freedom, asymptote, true, error):
    study = learning_curve([size], 4 * product, 0.5, samples=300)
    assert study["degrees_of_freedom"][0] == approx(freedom, rel=5e-9)
    assert study["asymptote"][0] == approx(asymptote, abs=1e-7)
    assert agrees(study, "simulated", true, error)
    assert study["energy"] - study["simulated"] == approx(log(2 * pi * np.e * 0.25) / 2)


@pytest.mark.parametrize(
    ("eps", "true", "digit"), [(0.158114, 0.07902, 1e-5), (0.5, 0.2481, 1e-4), (1, 0.4806, 1e-4)]
)
def test_c3_the_bulk(eps, true, digit):
    size = 200_000
    study = learning_curve([size], 1 / (4 * size * eps**2), 1, samples=6)
    assert agrees(study, "simulated", true, digit / 2)
    assert study["flow"][0] == approx(np.arcsinh(eps / 2)) and study["flow"][0] == approx(true, rel=3.1e-3)


def test_the_bulk_formula_solves_its_flow_equation():
    def w(size):
        return np.expm1(2 * learning.bulk_error(size, learning.correlation_length(size, 1, 0.1)))

    flow = solve_ivp(lambda _, w: -w * (1 + w) / (2 + w), np.log([10, 1e4]), [w(10)], rtol=1e-10, atol=1e-12)
    assert flow.y[0, -1] == approx(w(1e4), rel=1e-8)


def test_c5_parametric_models():
    assert learning.linear_error(3, 20) == approx(0.0811797782, abs=1e-10)


def test_the_parametric_energy_tends_to_the_replica_energy():
    assert learning.linear_error(10**5, 2 * 10**5) + learning.entropy(1) == approx(1.76551212348, abs=1e-9)


def test_d2_the_running_stiffness_gains_on_a_smooth_truth():
    study = running_gain("sine", samples=60)
    references = {
        "fixed": [(0.0537, 8e-4), (0.0138, 2e-4), (0.00416, 3e-5)],
        "running": [(0.0573, 9e-4), (0.0094, 2e-4), (0.00149, 2e-5)],
        "evidence": [(0.0613, 8e-4), (0.0125, 2e-4), (0.00264, 3e-5)],
    }
    assert all(agrees(study, name, *rows[i], i) for name, rows in references.items() for i in range(3))
    assert study["fixed_theory"] == approx([0.0522, 0.0136, 0.00420], rel=4e-3)
    assert study["best_theory"] == approx([0.0511, 0.0088, 0.00151], rel=1e-2)
    assert study["gain"][0] < 1.02 and agrees(study, "gain", 2.8, 0.05, 2)
    assert np.diff(np.log10(study["running_stiffness"])) == approx(0.5, abs=0.1)


def test_d2_there_is_no_gain_where_bayes_is_optimal():
    study = running_gain("prior", [10_000], samples=60)
    references = {"fixed": 0.00841, "running": 0.00847, "evidence": 0.00845}
    assert all(agrees(study, name, value, 6e-5) for name, value in references.items())
    assert study["fixed_theory"][0] == approx(0.00836, abs=1e-5)
    assert 0.97 < study["gain"][0] < 1 + 2 * study["gain_error"][0]


def test_a_seed_fixes_each_size_whatever_the_others():
    assert (
        learning_curve([10, 20], samples=3)["simulated"][1] == learning_curve([20], samples=3)["simulated"][0]
    )


@pytest.mark.parametrize(
    "options", [{"truth": "cosine"}, {"sizes": [1]}, {"samples": 1}, {"noise": 0}, {"seed": -1}]
)
def test_bad_input(options):
    with pytest.raises(sk.InputError, match=next(iter(options)).rstrip("s")):
        running_gain(**options)
