"""The built-in models against values from equations derived by hand and solved at 60 and 85 digits."""

import math

import pytest

from support.models import agrees, built_in, kinds, wrong

SOLUTIONS = [
    ("curie_weiss", {"beta": 2},
     "free_energy=-0.509835533993434591713147354941 m=0.957504024077268740676501530502"),
    ("sparse_regression", {"rho": 0.4, "noise": 1e-4, "alpha": 0.5},
     "mse=0.131159869528629239712207573811 free_energy=1.97380190782739539510559199158"),
    ("sparse_regression", {"rho": 0.4, "noise": 1e-4, "alpha": 0.7},
     "mse=0.000189450961921698182772587425105 free_energy=2.29512226440357528103295968142"),
    ("sk", {"T": 0.5, "h": 0},
     "q=0.530368392050794632593716372737 free_energy=-0.792392945134697940868228734625 "
     "replicon=-0.362673337521527228682258997667 entropy=0.147367152842486680185458226302"),
    ("hopfield", {"T": 0.5, "alpha": 0.02},
     "m=0.945004025504292827469743673279 free_energy=-0.512026536442733918803654874512"),
    ("binary_perceptron", {"alpha": 0.5},
     "q=0.322385363223561309497678630722 entropy=0.314390066855625118729105096452"),
    ("l1_error", {"rho": 0.5, "alpha": 0.7},
     "mse=0.0622998255523526278680063844854 free_energy=0.380339651835455000274643085916"),
]  # fmt: skip

# The model, the range, the options, and every point in the range.
TRANSITIONS = [
    ("curie_weiss", ("h", -1, 1), {"beta": 2},
     "spinodal=-0.266419987676776011784539699615 first_order=0 spinodal=0.266419987676776011784539699615"),
    ("curie_weiss", ("beta", 0.2, 3), {}, "continuous=1"),
    ("sparse_regression", ("alpha", 0.3, 0.9), {"rho": 0.4, "noise": 1e-4},
     "spinodal=0.542196730661222316158824115767 first_order=0.566062177608521686988248431590 "
     "spinodal=0.591129915941261727779667046949"),
    ("sparse_regression", ("alpha", 0.5, 0.9), {"rho": 0.4, "noise": 1e-12},
     "spinodal=0.589246001149360619036650376421"),
    ("sk", ("T", 0.2, 1.5), {"h": 0}, "continuous=1"),
    ("sk", ("T", 0.2, 1.5), {"h": 0.5, "where": "replicon"}, "zero=0.535104943115383510588542432191"),
    ("sk", ("T", 0.1, 0.5), {"h": 0, "where": "entropy"}, "zero=0.271602128984576320974690566463"),
    ("hopfield", ("alpha", 0.01, 0.1), {"T": 0.5},
     "first_order=0.0280762551811630395555933944489 spinodal=0.0588155205475410165061171553190"),
    ("hopfield_zero", ("alpha", 0.01, 0.2), {},
     "first_order=0.0518543309189170566688556252542 spinodal=0.137905566494931737843636123218"),
    ("binary_perceptron", ("alpha", 0.3, 1), {"where": "entropy"}, "zero=0.833078599739579233689086893267"),
    ("teacher_perceptron", ("alpha", 1, 1.7), {},
     "first_order=1.24468398985069027909205815744 spinodal=1.49263181823035127414586312119"),
    ("l1_recovery", ("alpha", 0.5, 1), {"rho": 0.5, "where": "margin"},
     "zero=0.831299905706456204058853874360"),
    ("l1_error", ("alpha", 0.5, 1), {"rho": 0.5}, "boundary=0.831299905706456204058853874360"),
]  # fmt: skip


def pairs(text):
    return [pair.split("=") for pair in text.split()]


@pytest.mark.parametrize("digits", [None, 25])
@pytest.mark.parametrize(("name", "values", "expected"), SOLUTIONS, ids=[case[0] for case in SOLUTIONS])
def test_solutions(name, values, expected, digits):
    assert not wrong(built_in(name).solve(values, digits=digits), dict(pairs(expected)), digits or 10)


@pytest.mark.parametrize("digits", [None, 25])
@pytest.mark.parametrize(
    ("name", "over", "options", "expected"), TRANSITIONS, ids=[c[0] for c in TRANSITIONS]
)
def test_transitions(name, over, options, expected, digits):
    found = built_in(name).critical(*over, digits=digits, **options)
    assert kinds(found) == [kind for kind, _ in pairs(expected)]
    for point, (_, value) in zip(found, pairs(expected), strict=True):
        assert agrees(point[over[0]], value, digits or 10)


def test_a_first_order_point_has_both_states():
    (point,) = built_in("hopfield").critical("alpha", 0.02, 0.04, T=0.5)
    glass, retrieval = sorted((point, point.coexisting), key=lambda state: abs(state["m"]))
    assert not wrong(glass, {"m": 0, "q": "0.576387", "r": "24.6952"}, 6)
    assert not wrong(retrieval, {"m": "0.937978", "q": "0.882844", "r": "1.50585"}, 6)
    assert agrees(glass["free_energy"], retrieval["free_energy"], 10)
    assert agrees(point["latent_heat"], abs(glass["energy"] - retrieval["energy"]), 9)


def test_the_equilibrium_wins_over_the_state_at_the_start():
    model = built_in("hopfield_zero")
    assert model.solve(alpha=0.1)["m"] == 0
    assert any(p["m"] > 0.99 and p.state == "metastable" for p in model.solve(alpha=0.1, all=True))
    assert built_in("curie_weiss").solve(h=-1e-20)["m"] < 0


def test_all_solutions_come_with_the_best_first():
    found = built_in("curie_weiss").solve(h=-0.1, all=True)
    assert [point.state for point in found] == ["equilibrium", "metastable", "unstable"]
    assert found["m"][0] < 0 < found["m"][2] < found["m"][1]


def test_a_sweep_jumps_at_the_first_order_point_and_keeps_the_metastable_states():
    model, values = built_in("sparse_regression"), {"rho": 0.4, "noise": 1e-4}
    alphas = [0.54, 0.545, 0.566, 0.5661, 0.591, 0.592]
    assert list(model.sweep("alpha", alphas, values)["mse"] > 0.01) == [True] * 3 + [False] * 3
    every = list(model.sweep("alpha", alphas, values, all=True)["alpha"])
    assert [every.count(alpha) for alpha in alphas] == [1, 3, 3, 3, 3, 1]


def test_a_solution_on_a_bound_is_the_paramagnet():
    assert not wrong(built_in("sk").solve(T=2, h=0), {"q": 0, "energy": "-0.25", "replicon": "0.75"}, 10)


def test_a_limiting_state_competes():
    before, after, beyond = built_in("teacher_perceptron").sweep("alpha", [1.24, 1.25, 2.0])
    assert before["q"] < 0.7 and not before.limit
    assert after.limit == beyond.limit == "perfect_learning" and after["q"] == beyond["q"] == 1


def test_each_of_many_zeros_is_found_on_the_equilibrium():
    found = built_in("curie_weiss").critical("h", 0.01, 1, beta=0.5, where="sin(50*h)")
    assert list(found["h"]) == pytest.approx([k * math.pi / 50 for k in range(1, 16)], rel=1e-10)
    assert {point.state for point in found} == {"equilibrium"}
