"""The landscapes' oracle and the cases' runner must themselves tell right from wrong."""

import tomllib

import numpy as np
import pytest
from pytest import approx

from support import cases
from support.global_minimum import IN_FLOATS, Term, minima
from support.landscapes import landscape


def test_the_oracle_knows_ties_bounds_kinks_and_narrow_wells():
    pair = minima([Term("x**4/4 - x**2/2")] * 2, {(0, 1): "-0.21"})
    assert np.array(sorted(one.place for one in pair), float) == approx(np.array([[-1.1] * 2, [1.1] * 2]))
    terms = [
        Term("-x**2/2 - 0.1*x", "-1", "1"),
        Term("(x - 0.5)**2/2 + abs(x)", kinks=("0",)),
        Term("x**2/2 - 3*exp(-(x - 1.3)**2/(2*0.001**2))", wells=(("1.3", "0.001"),)),
    ]
    ((value, place),) = minima(terms, {})
    assert list(map(float, place)) == approx([1, 0, 1.299999567], abs=1e-9)
    assert float(value) == approx(-0.6 + 0.125 - 2.155000282, abs=1e-9)


@pytest.mark.parametrize("seed", range(22))
def test_a_landscapes_text_is_least_at_its_minimum(seed):
    case = landscape(seed)
    model, (*units, unit) = tomllib.loads(case.text), case.units
    place = np.array(case.minima[0].place, float)
    steps = np.random.default_rng(seed).normal(size=(len(place), 5000)) * np.geomspace(1e-4, 5, 5000)
    steps[:, 0], at = 0, {}
    for name, x, step, size in zip(case.names, place, steps, units, strict=True):
        entry = model["order"][name]
        at[name] = np.clip(x + size * step, entry.get("min", -np.inf), entry.get("max", np.inf))
    at["free_energy"] = f = eval(model["free_energy"], IN_FLOATS | model.get("parameters", {}), at)
    assert f[0] == approx(float(case.minima[0].value), abs=1e-9 * unit) and f.min() > f[0] - 1e-9 * unit
    exact = {name: column[0] for name, column in at.items()} | {"free_energy": case.minima[0].value}
    assert case.holds(exact) and not case.holds(exact | {case.names[0]: place[0] + 1e-4 * units[0]})


@pytest.mark.parametrize(
    "wrong",
    [
        {"rows": [{"x": "±1.4142"}]},
        {"rows": [{"x": "±1.414215"}]},
        {"rows": [{"x": "0", "state": "equilibrium"}]},
        {"rows": [{"x": "0"}, {"x": "0"}]},
        {"rows": [{"x": "0"}], "only": True},
        {"never": [{"free_energy": "-1"}]},
        {"rows": [{"x": "1"}], "may_decline": True},
    ],
)
def test_the_runner_rejects_a_wrong_answer(wrong, tmp_path):
    case = {"model": 'free_energy = "x**4/4 - x**2"\norder = { x = 1 }', "run": "solve --all"}
    cases.check(case | {"rows": [{"x": "±1.414214", "free_energy": "-1"}, {"x": "0"}]}, tmp_path)
    with pytest.raises(AssertionError):
        cases.check(case | wrong, tmp_path)
