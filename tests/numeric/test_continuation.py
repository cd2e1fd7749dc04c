"""Following a curve of solutions round its folds."""

import numpy as np
import pytest

from saddlekit.numeric.arithmetic.base import FLOAT
from saddlekit.numeric.continuation.arclength import Axis, Track
from support.programs import ARITHMETICS, columns, system


def follow(equations, start, span, arithmetic=FLOAT):
    """The points of the curve from `start` towards a rising parameter, and how it ends."""
    track, x = Track(equations, arithmetic, Axis.over(*span)), columns(arithmetic, start)
    (curve,) = track.follow(x, np.eye(len(start))[:, -1:], span, 40)
    return arithmetic.floats(np.array(curve.x)).T, curve.end


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_round_both_folds_of_an_s_curve(arithmetic):
    (x, a), end = follow(system("x**3 - 3*x - a", moving=1), [-3, -18], (-18, 18), ARITHMETICS[arithmetic])
    assert end == "stop" and (x[-1], a[-1]) == pytest.approx((3, 18))
    assert (np.diff(x) > 0).all() and np.count_nonzero(np.diff(np.sign(np.diff(a)))) == 2
    np.testing.assert_allclose(x**3 - 3 * x, a, atol=1e-6)


def test_a_fold_in_two_unknowns_leads_back_to_the_start_of_the_range():
    points, end = follow(system("x**2 + y0**2 - 5", "x*y0 - a", moving=1), [1, 2, 2], (2, 4))
    assert end == "stop" and list(points[:, -1]) == pytest.approx([2, 1, 2])
    assert 2.48 < points[2].max() <= 2.5 + 1e-6


def test_an_avoided_crossing_is_not_jumped():
    (x, _), end = follow(system("(x - 1)**2 - a**2 - 1e-6", moving=1), [2.0000005, -1], (-1, 1))
    assert end == "stop" and (x > 1).all()


def test_a_true_crossing_is_passed():
    (x, _), end = follow(system("(x - 1)**2 - a**2", moving=1), [2, -1], (-1, 2))
    assert end == "stop" and x[-1] == pytest.approx(-1)


def test_sixty_orders_of_magnitude_take_few_steps():
    (x, a), end = follow(system("x**2 - a", moving=1, positive=True), ["1e-30", "1e-60"], (1e-60, 1))
    assert end == "stop" and len(x) < 100
    np.testing.assert_allclose(x * x, a, rtol=1e-6)


def test_a_branch_that_diverges_ends_at_the_edge():
    (x, a), end = follow(system("1/x - 1 + a", moving=1, positive=True), [1, 0], (0, 2))
    assert end == "edge" and x[-1] > 1e10 and a[-1] == pytest.approx(1)
