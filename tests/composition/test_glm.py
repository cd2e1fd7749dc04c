"""Composed models against the hand-written ones, and message passing against their predictions."""

import mpmath
import numpy as np
import pytest

import saddlekit as sk

DIGITS = 18
EXPONENTIAL = sk.Prior(
    components=[(1, "-log(H(u))")],
    log_partition="log(2*pi/A)/2 + (B - 1)**2/(2*A) + log(H((1 - B)/sqrt(A)))",
)
FLIPPED = sk.Channel(
    log_likelihood="log(flip + (1 - 2*flip)*H(-y*omega/sqrt(V)))",
    outputs=[-1, 1],
    parameters={"flip": {"value": 0.1, "min": 0, "max": 0.5}},
)
LOGISTIC = sk.Channel(log_likelihood="log(gauss(1/(1 + exp(-3*y*(omega + sqrt(V)*z))), z))", outputs=[-1, 1])
NOISE = {
    "log_likelihood": "-(y - omega)**2/(2*(V + 0.1)) - log(2*pi*(V + 0.1))/2",
    "draw": "omega + sqrt(V + 0.1)*u",
}


def close(value, reference):
    with mpmath.workdps(40):
        return abs(value / mpmath.mpf(reference) - 1) < 1e-16


@pytest.mark.parametrize(("alpha", "sigma"), [("0.5", "0.1"), ("1", "1e-10"), ("2", "1e-10"), ("0.5", "0")])
def test_gaussian_parts_give_linear_regression(alpha, sigma):
    composed = sk.glm("gaussian", "gaussian").solve(alpha=alpha, noise=f"{sigma}**2", digits=DIGITS)
    written = sk.load("linear_regression").solve(alpha=alpha, sigma=sigma, digits=DIGITS)
    assert close(composed["mse"], written["mse"])
    assert close(composed["free_energy"], mpmath.fmul(written["free_energy"], float(alpha), exact=True))


def test_a_sparse_prior_gives_sparse_regression():
    model = sk.glm("gauss_bernoulli", "gaussian", rho=0.4, noise=1e-4)
    assert close(model.solve(alpha=0.5, digits=DIGITS)["mse"], "0.131159869528629239712")
    assert close(model.solve(alpha=0.7, digits=DIGITS)["mse"], "0.000189450961921698182773")
    found = model.critical("alpha", 0.3, 0.9, digits=DIGITS)
    assert [point.kind for point in found] == ["spinodal", "first_order", "spinodal"]
    thresholds = ["0.542196730661222316159", "0.566062177608521686988", "0.591129915941261727780"]
    assert all(map(close, found["alpha"], thresholds))


@pytest.mark.parametrize("prior", ["binary", [-1, 1]])
def test_a_binary_prior_and_a_sign_give_the_teacher_perceptron(prior):
    model = sk.glm(prior, "sign")
    written = sk.load("teacher_perceptron").solve(alpha=1.1, digits=DIGITS)
    assert close(model.solve(alpha=1.1, digits=DIGITS)["mse"], mpmath.fsub(1, written["q"], exact=True))
    found = model.critical("alpha", 1, 1.6, digits=DIGITS)
    assert [point.kind for point in found] == ["first_order", "spinodal"]
    assert all(map(close, found["alpha"], ["1.24468398985069027909", "1.49263181823035127415"]))
    assert model.solve(alpha=1.3)["mse"] == 0


def test_phase_retrieval_starts_at_half_a_row_for_each_unknown_and_is_perfect_beyond_one():
    model = sk.glm("gaussian", "abs", noise=0)
    assert model.solve(alpha=0.49)["mse"] == 1
    assert 0.95 < model.solve(alpha=0.51)["mse"] < 1
    assert model.solve(alpha=1.05)["mse"] == 0
    (onset,) = model.critical("alpha", 0.3, 0.9, noise=0.05)
    assert (onset.kind, onset["alpha"]) == ("continuous", pytest.approx(1.05**2 / 2, rel=1e-10))


def test_a_symmetric_finite_prior_has_the_uninformed_state():
    assert sk.glm([-1, 0, 1], "abs", noise=0.5).solve(alpha=0.2)["q"] == 0


def test_the_absolute_value_has_the_entropy_of_its_definition():
    point = sk.glm("gaussian", "abs").solve(alpha=0.9, noise=0.05)
    E, qh, width = point["E"], point["qh"], point["E"] + 0.05
    z, weights = np.polynomial.hermite_e.hermegauss(150)
    omega = np.sqrt(1 - E) * z[:, None]
    y = omega + np.sqrt(width) * z
    log = np.logaddexp(-((y - omega) ** 2) / (2 * width), -((y + omega) ** 2) / (2 * width))
    entropy = np.log(2 * np.pi * width) / 2 - weights @ log @ weights / (2 * np.pi)
    assert point["free_energy"] == pytest.approx(np.log1p(qh) / 2 - qh * E / 2 + 0.9 * entropy, rel=1e-8)


def test_parts_without_closed_forms_give_the_same_model():
    law = "log(0.6 + 0.4*exp(B**2/(2*(1 + A)))/sqrt(1 + A))"
    prior = sk.Prior(components=[("3/5", 0), (0.4, "u")], log_partition=law)
    own, built_in = sk.glm(prior, sk.Channel(**NOISE)), sk.glm("gauss_bernoulli", "gaussian", noise=0.1)
    for name in ("mse", "free_energy"):
        assert own.solve(alpha=0.6)[name] == pytest.approx(built_in.solve(alpha=0.6)[name], rel=1e-9)
    flipless = sk.glm("gaussian", FLIPPED, flip=1e-14).solve(alpha=2)["mse"]
    assert flipless == pytest.approx(sk.glm("gaussian", "probit", noise=0).solve(alpha=2)["mse"], rel=1e-8)


def test_a_composed_model_is_saved_derived_and_proved_like_any_other(tmp_path):
    model = sk.glm(sk.Prior.finite({0: "1 - p", 1: "p"}, {"p": 0.3}), "probit", noise=0.1)
    model.save(tmp_path / "model.toml")
    loaded = sk.load(tmp_path / "model.toml")
    assert loaded == model
    assert loaded.simulate(size=50, samples=3).to_dict() == model.simulate(size=50, samples=3).to_dict()
    assert "qh" in repr(loaded.derive())
    claims = {"scalar channel": "mse == 1/(1 + qh)", "wrong": "mse == 1/(2 + qh)"}
    verdicts = sk.glm("gaussian", "gaussian").prove(claims=claims, examples=10)
    assert {v.name: v.status for v in verdicts}.items() >= {
        "scalar channel": "proved",
        "wrong": "refuted",
    }.items()


@pytest.mark.parametrize(
    ("prior", "channel", "values"),
    [
        ("gaussian", "gaussian", {"alpha": 1.5, "noise": 0.01}),
        ("gauss_bernoulli", "gaussian", {"alpha": 0.5, "noise": 1e-4}),
        ("gauss_bernoulli", "sign", {"alpha": 2}),
        ("binary", "sign", {"alpha": 1}),
        ([-1, 0, 1], "probit", {"alpha": 2, "noise": 0.1}),
        ({0: 0.7, 1: 0.3}, "abs", {"alpha": 0.6, "noise": 0.05}),
        ("gaussian", "abs", {"alpha": 2, "noise": 0.05}),
        (EXPONENTIAL, "gaussian", {"noise": 0.1}),
        ("gaussian", FLIPPED, {"alpha": 2}),
        ("gaussian", LOGISTIC, {"alpha": 1}),
    ],
)
def test_message_passing_follows_state_evolution_to_the_models_solution(prior, channel, values):
    model = sk.glm(prior, channel)
    result = model.simulate(values, size=500, samples=20, workers=1)
    path = result.trajectory()
    assert result.agrees
    assert result["mse"].theory == pytest.approx(path.theory[-1], rel=1e-4)
    assert result["mse"].theory == pytest.approx(model.solve(values)["mse"], rel=1e-9)
    assert result["mse"].error < 0.08 * result["mse"].theory
    assert np.all(abs(path.deviation[:4]) < 4)


def test_message_passing_is_compared_with_the_state_that_it_can_reach():
    model = sk.load("teacher_perceptron")
    result = model.simulate(alpha=[1.3, 2.2], size=600, samples=12)
    assert result["mse"].theory == pytest.approx([0.2741293071, 0])
    assert result.agrees
    assert "metastable" in repr(result)


def test_errors_too_rare_to_be_drawn_do_not_count_against_the_theory():
    result = sk.glm({0: 0.5, 1: 0.5}, "gaussian").simulate(alpha=1.25, size=200, samples=10)
    assert result["mse"].mean < 1e-3 * result["mse"].theory < 1e-9
    assert result.agrees


def test_message_passing_rejects_a_wrong_theory():
    text = sk.load("sparse_regression").spec.text.replace('density = "rho"', "density = 0.3")
    assert "mse" in sk.Model.parse(text).simulate(alpha=0.4, size=400, samples=20).rejected


def test_a_run_that_is_cut_short_claims_no_solution():
    result = sk.load("sparse_regression").simulate(size=100, samples=4, steps=3)
    assert len(result.trajectory().mean) == 4
    assert np.isnan(result["mse"].theory)
    assert result.agrees is None


@pytest.mark.parametrize(
    ("compose", "message"),
    [
        (lambda: sk.glm("gausian", "sign"), "did you mean 'gaussian'"),
        (lambda: sk.glm("binary", 3), "a channel is one of"),
        (lambda: sk.glm("binary", "sign", rho=0.1), "no parameter 'rho'"),
        (lambda: sk.glm({0: 0.5, 1: 0.6}, "sign"), "add up to 1"),
        (lambda: sk.glm({0: -0.5, 1: 1.5}, "sign"), "nonnegative"),
        (lambda: sk.glm([1], "sign"), "at least two values"),
        (lambda: sk.glm([1, 1, 2], "sign"), "all different"),
        (lambda: sk.glm(range(10**12), "sign"), "16 at most"),
        (lambda: sk.glm(sk.Prior.finite({0: "1 - A", 1: "A"}, {"A": 0.5}), "sign"), "rename"),
        (lambda: sk.glm(sk.Prior(components=[(1, "2*u")], log_partition="B**2/2"), "sign"), "does not match"),
        (lambda: sk.glm("binary", sk.Channel(log_likelihood="y*omega", outputs=[-1, 1])), "add up to 1"),
        (lambda: sk.glm("binary", sk.Channel(**{**NOISE, "draw": "omega + u"})), "does not match its draw"),
        (lambda: sk.glm("binary", sk.Channel(**NOISE, entropy="log(V)")), "entropy does not match"),
        (lambda: sk.glm("binary", sk.Channel(log_likelihood="-w", outputs=[0, 1])), "unknown name 'w'"),
        (lambda: sk.Channel(log_likelihood="0"), "either its `outputs` or a `draw`"),
    ],
)
def test_bad_parts_are_named(compose, message):
    with pytest.raises(sk.InputError, match=message):
        compose()
