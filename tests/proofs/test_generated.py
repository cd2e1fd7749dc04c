import pytest
import sympy as sp

import saddlekit as sk
from saddlekit.proofs.generated import generated_identities
from saddlekit.symbolic.compiler import state
from saddlekit.symbolic.reduction import stationarity as derivation

MAGNET = """
free_energy = "J*m**2/2 - T*log(2*cosh((J*m + h)/T))"
temperature = "T"
[parameters]
T = { value = 0.5, min = 0 }
J = { value = 1.5, min = 0 }
h = 0.1
[order]
m = { start = 0.9, min = -1, max = 1 }
"""
NAMES = ["balance", "first_law", "entropy_slope", "legendre", "maxwell_T_J", "maxwell_T_h", "maxwell_J_h"]
AT = {"T": "0.5", "J": "1.5", "h": "0.1"}


def statuses():
    return {verdict.name: verdict.status for verdict in sk.Model.parse(MAGNET).prove(AT)}


def test_names(landau):
    assert list(generated_identities(sk.Model.parse(MAGNET).spec)) == NAMES
    assert generated_identities(landau.spec) == {}
    own = sk.Model.parse(MAGNET + '[identities]\nbalance = "m == m"')
    assert list(generated_identities(own.spec)) == ["balance_", *NAMES[1:]]


def test_all_are_proved_and_agree_with_finite_differences():
    for verdict in sk.Model.parse(MAGNET).prove(examples=25):
        assert verdict.status == "proved"
        assert verdict.name == "balance" or "Finite differences" in verdict.remarks[0]


@pytest.mark.parametrize(
    ("wrong", "caught"),
    [
        ("energy", {"balance", "first_law", "entropy_slope", "legendre"}),
        ("entropy", {"balance", "maxwell_T_h"}),
    ],
)
def test_a_wrongly_derived_function_is_caught(monkeypatch, wrong, caught):
    right = derivation.thermodynamics

    def faulty(spec, f):
        found = right(spec, f)
        return found | {wrong: found[wrong] + sp.Symbol("m") / 1000}

    monkeypatch.setattr(derivation, "thermodynamics", faulty)
    assert caught <= {name for name, status in statuses().items() if status == "refuted"}


def test_finite_differences_catch_what_both_other_routes_miss(monkeypatch):
    """If derivatives ignored the motion of the solution, this wrong entropy would pass for right."""
    right = derivation.thermodynamics

    def faulty(spec, f):
        found = right(spec, f)
        return found | {"entropy": found["entropy"] + sp.Symbol("m")}

    monkeypatch.setattr(derivation, "thermodynamics", faulty)
    monkeypatch.setattr(state.State, "along", lambda _, node, name: state.graph.derivative(node, name))
    verdict = sk.Model.parse(MAGNET).prove(AT, only="maxwell_T_h")[0]
    assert verdict.status == "refuted"
    assert "finite differences" in verdict.reason
