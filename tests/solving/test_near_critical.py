"""Transitions that crowd together beside a critical or a tricritical point."""

import mpmath
import pytest

from support.models import agrees, built_in, kinds, published


@pytest.mark.parametrize("gap", ["1e-3", "1e-6", "1e-12"])
def test_a_narrow_hysteresis_loop_in_a_wide_range(gap):
    found = built_in("curie_weiss").critical("h", -1, 1, beta=f"1+{gap}")
    assert kinds(found) == ["spinodal", "first_order", "spinodal"]
    with mpmath.workdps(60):
        beta = 1 + mpmath.mpf(gap)
        m = mpmath.sqrt(1 - 1 / beta)
        assert found[1]["h"] == 0 and agrees(found[2]["h"], m - mpmath.atanh(m) / beta, 10)


def test_order_is_found_however_near_its_onset():
    with mpmath.workdps(40):
        point = built_in("curie_weiss").solve(beta="1+1e-50", digits=30)
        assert agrees(abs(point["m"]), mpmath.sqrt(3) / 10**25, 30)
    assert agrees(built_in("sk").solve(T="1-1e-30", h=0)["q"], "1e-30", 10)


@pytest.mark.parametrize("gap", ["1e-3", "1e-5", "1e-6", "1e-10"])
def test_a_loop_without_symmetry(gap):
    found = published("flory_huggins").critical("mu", -2, 0, chi=f"0.605+{gap}")
    assert kinds(found) == ["spinodal", "first_order", "spinodal"]
    assert [point.state for point in found] == ["metastable", "equilibrium", "metastable"]


def test_the_order_of_a_transition_changes_at_the_tricritical_point():
    before, after = (published("nagle_kardar").critical("T", 0.3, 1, K=K) for K in (-0.3171, -0.3172))
    assert kinds(before) == ["continuous"]
    assert kinds(after) == ["spinodal", "first_order", "spinodal"]
    assert [point.state for point in after] == ["metastable", "equilibrium", "metastable"]


@pytest.mark.parametrize("gap", ["1e-3", "1e-4"])
def test_a_weak_first_order_transition_is_not_called_continuous(gap):
    found = published("metamagnet").critical("H", 0, 2, T=f"4/3-{gap}")
    assert kinds(found) == ["spinodal", "first_order", "spinodal"]
