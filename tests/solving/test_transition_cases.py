"""Every transition in a range, and no other."""

from fractions import Fraction
from itertools import pairwise

import pytest

import saddlekit as sk
from support import cases
from support.models import built_in, kinds, toy
from support.transition_models import FAMILIES, generate, judge

CASES = cases.read("transitions")


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_the_cases(name, tmp_path):
    cases.check(CASES[name], tmp_path)


@pytest.mark.parametrize("seed", range(len(FAMILIES)))
def test_a_generated_model_has_just_its_own_transitions(seed):
    verdict, found = judge(generate(seed))
    assert verdict == "right", found


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_a_sweep_equals_solve_at_every_point(seed):
    case = generate(seed)
    model, places = sk.Model.parse(case.text), [float(where) for _, where in case.expected]
    grid = sorted([*(float(Fraction(end)) for end in case.span), *((a + b) / 2 for a, b in pairwise(places))])
    for T, point in zip(grid, model.sweep("T", grid), strict=True):
        assert point["m"] == pytest.approx(model.solve(T=T)["m"], rel=1e-9, abs=0)


def test_a_close_pair_of_zeros():
    found = built_in("curie_weiss").critical("h", -1, 1, beta=0.5, where="(h - 0.3)*(h - 0.3000001)")
    assert [point["h"] for point in found] == pytest.approx([0.3, 0.3000001], rel=1e-11)


def test_no_transition_is_said_only_when_it_was_shown():
    shown = built_in("curie_weiss").critical("beta", 0, 5, h=1)
    assert (list(shown), shown.to_dict()["search"]) == ([], "proved")
    order = ", ".join(f"x{i} = 1" for i in range(5))
    ring = " + ".join(f"cosh(x{i} - a) + (x{i} - x{(i + 1) % 5})**4" for i in range(5))
    model = sk.Model.parse(f'free_energy = "{ring}"\nparameters.a = 1\norder = {{ {order} }}')
    [row] = model.critical("a", 1, 2).to_dict()["points"]
    assert (row["status"], row["search"], row["between"]) == ("not_reached", "sampled", ["1", "2"])


def test_a_fold_too_near_a_branch_point_for_floats():
    found = sk.Model.parse(toy("(a - 1)*x**2/2 - 1e-12*x**4/4 + x**6/6")).critical("a", 0, 2, digits=30)
    assert kinds(found) == ["spinodal", "first_order", "spinodal"]
    assert float(found[2]["a"] - 1) == pytest.approx(0.25e-24, rel=1e-5, abs=0)


def test_a_jump_to_a_minimum_on_a_kink():
    found = sk.Model.parse(toy("(x**2 - 1)**2 + a*abs(x)")).critical("a", 0.1, 3)
    assert kinds(found) == ["first_order", "spinodal"]
    assert [point["a"] for point in found] == pytest.approx([4 / 3 * (2 / 3) ** 0.5, 8 / 27**0.5])


@pytest.mark.parametrize(("power", "expected"), [(2, []), (3, ["continuous"])])
def test_an_eigenvalue_that_only_touches_zero_is_no_transition(power, expected):
    assert kinds(sk.Model.parse(toy(f"(a - 1)**{power}*x**2/2 + x**4/4")).critical("a", 0, 3)) == expected
