"""`simulate` on the regression models, as a user calls it."""

import json
import re

import numpy as np
import pytest
from scipy import stats

import saddlekit as sk
from saddlekit.cli.main import main

LINEAR, TEMPERED = sk.load("linear_regression"), sk.load("tempered_regression")
RUN = {"size": [40, 80, 160], "samples": 400, "seed": 1}
QUICK = {"size": 20, "samples": 20}
TEMPERING = {"alpha": 0.8, "sigma": 0.3, "varsigma": 0.2}


def edited(old, new, model=LINEAR):
    assert old in model.spec.text
    return sk.Model.parse(model.spec.text.replace(old, new))


@pytest.mark.parametrize(
    ("model", "values", "reference"),
    [
        (
            LINEAR,
            {"alpha": 0.5, "sigma": 0.1},
            (1.275319710336, 1.091612064178, -0.091853823079, 0.509622372448),
        ),
        (LINEAR, {"alpha": 2, "sigma": 1e-10}, (-9.997413341486, -21.26033880646, -22.52585092994, 1e-20)),
        (
            LINEAR,
            {"alpha": 1.5, "varsigma": 0.5},
            (4.794068150214, 11.23294056503, 9.658308622229, 0.448728736897),
        ),
        (
            TEMPERED,
            {**TEMPERING, "beta": 0.5},
            (1.025010326038, 0.781450185217, -0.194848112656, 0.341085590813),
        ),
    ],
)
def test_drawn_data_follow_the_theory(model, values, reference):
    result = model.simulate(values, **RUN)
    assert result.agrees
    for name, value in zip(("free_energy", "energy", "entropy", "mse"), reference, strict=True):
        assert result[name].theory == pytest.approx(value, rel=1e-9, abs=0)
    # Bonferroni's bound: chance takes any of the comparisons past it for one seed in a thousand.
    bound = stats.t.isf(1e-3 / (2 * len(result.estimates)), RUN["samples"] - 1)
    for name, found in result.estimates.items():
        assert abs(found.mean - found.theory) < bound * found.error
        # The extrapolation takes a line or, by chance, a parabola, whose weights at doubling sizes are these.
        errors = np.array([result.at(size)[name].error for size in RUN["size"]])
        assert found.error < 1.001 * np.linalg.norm(errors * [1 / 3, -2, 8 / 3])
        assert bound * errors[-1] < 0.2 * abs(found.theory)


def test_the_errors_are_as_large_as_the_scatter_between_seeds():
    results = [TEMPERED.simulate(TEMPERING, size=[20, 40], samples=60, seed=seed) for seed in range(150)]
    for name in results[0].estimates:
        deviations = np.array([result[name].deviation for result in results])
        assert np.nanstd(deviations) == pytest.approx(1, abs=0.2)
        assert abs(np.nanmean(deviations)) < 0.3
    assert sum(result.agrees is False for result in results) <= 1


@pytest.mark.parametrize(
    ("old", "new", "caught"),
    [
        (
            "varsigma**2 + 1 - 2*m + q)/width",
            "sigma**2 + 1 - 2*m + q)/width",
            "mse",
        ),  # deaf to the true noise
        ('"fit - volume/alpha"', '"fit - 1.1*volume/alpha"', "m"),
    ],
)
def test_a_wrong_theory_is_rejected(old, new, caught):
    result = edited(old, new).simulate(alpha=0.8, sigma=0.3, varsigma=0.5, **RUN)
    assert result.agrees is False
    assert caught in result.rejected
    assert "The theory misses" in repr(result)


def test_tiny_noise_at_the_square_design_is_measured_and_not_mistaken_for_the_limit():
    result = LINEAR.simulate(alpha=1, sigma=1e-12, size=[8, 16, 32, 64], samples=1500)
    slope, error = result.exponent("energy", logarithmic=True)
    assert abs(2 * slope - 1) < 6 * error < 0.12
    assert re.search(r"x = [01]\.\d+ ± 0\.0\d+", repr(result))
    assert not result.at(64)["mse"].reliable
    assert np.isnan(result["energy"].mean)
    assert result.agrees is None
    with pytest.raises(sk.NoAnswer):
        result.exponent("mse")


def test_a_power_law_is_measured():
    # One row of data, however large N, reveals one direction of N.
    result = LINEAR.simulate(alpha=0.1, sigma=0, size=[5, 8, 14], samples=4000)
    assert result.rows.tolist() == [[1, 1, 1]]
    value, error = result.exponent("m")
    assert abs(value + 1) < 3.5 * error < 0.12


def test_a_sweep_gives_arrays_and_the_numbers_of_single_points():
    sigmas = [0.3, 1e-12, 0, 0.3]
    swept, single = LINEAR.simulate(sigma=sigmas, **QUICK), LINEAR.simulate(sigma=1e-12, **QUICK)
    assert swept["mse"].theory == pytest.approx([LINEAR.solve(sigma=s)["mse"] for s in sigmas], rel=1e-9)
    assert swept["energy"].mean[1] == pytest.approx(single["energy"].mean, rel=1e-12)
    assert np.isnan(swept["loss"].mean).tolist() == [False, False, True, False]
    assert len(swept.to_pandas()) == 4 * 8


def test_the_theory_is_taken_at_the_ratio_that_was_drawn():
    result = LINEAR.simulate(alpha=[0.33, 0.34, 0.5], sigma=0, size=[10, 15], samples=5)
    assert result.at(10)["mse"].theory == pytest.approx([0.7, 0.7, 0.5])
    assert result.at(15)["mse"].theory == pytest.approx([2 / 3, 2 / 3, 7 / 15])
    assert result["mse"].theory == pytest.approx([0.67, 0.66, 0.5])


def test_where_the_model_has_no_solution_the_data_still_speak():
    result = LINEAR.simulate(alpha=2, sigma=0, **QUICK)
    assert (result["mse"].mean, result.agrees) == (0, None)
    assert result.to_dict()["estimates"]["free_energy"]["mean"] is None
    assert "no finite solution" in repr(result)


def test_a_renamed_model_simulates_the_same():
    text = re.sub(
        r"\b(alpha|sigma|mse)\b",
        lambda m: {"alpha": "λ", "sigma": "size", "mse": "err"}[m[0]],
        LINEAR.spec.text,
    )
    renamed = sk.Model.parse(text + 'theory.mse = "err"\n').simulate({"λ": 0.8, "size": 0.2}, **QUICK)
    assert (
        renamed.to_dict()["estimates"]
        == LINEAR.simulate(alpha=0.8, sigma=0.2, **QUICK).to_dict()["estimates"]
    )


def test_the_density_of_states_follows_the_legendre_transform():
    run = {"size": [40, 80, 160], "samples": 150, "ensemble": "microcanonical"}
    result = TEMPERED.simulate(TEMPERING, beta=[0.5, 1, 2], **run)
    assert result.grid == pytest.approx([0.603714824662, 0.192197058569, -0.0362127796115], rel=1e-9)
    assert result["entropy"].theory == pytest.approx(
        [-0.578522330965, -0.808371280543, -1.06287129448], rel=1e-9
    )
    assert result.agrees
    assert np.all(result["entropy"].error < 0.01)
    assert np.all(result["curvature"].mean < -50 * result["curvature"].error)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size must be"),
        ({"size": 2.5}, "size must be"),
        ({"size": []}, "from 1 to 50 sizes"),
        ({"size": range(1, 10**12)}, "from 1 to 50 sizes"),
        ({"size": 50_000}, "past the limit"),
        ({"samples": 1}, "samples must be"),
        ({"seed": -1}, "seed must be"),
        ({"alpha": 0.001}, "no row of data"),
        ({"sigma": 1e-200}, "sigma must be 0 or lie"),
        ({"sigma": -1}, "below its minimum"),
        ({"sigma": [0.1, -1]}, "below its minimum"),
        ({"sigma": [0.1], "alpha": [1]}, "one parameter can be swept"),
        ({"sigam": 1}, "did you mean 'sigma'"),
        ({"steps": 5}, "message passing"),
        ({"ensemble": "grand"}, "canonical or microcanonical"),
        ({"ensemble": "microcanonical", "sigma": 0}, "loss is infinite"),
        ({"checkpoint": 3}, "checkpoint must be"),
        ({"workers": 0}, "at least 1"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sk.InputError, match=message):
        LINEAR.simulate(**{**QUICK, **options})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('kind = "regression"', 'kind = "monte carlo"', "simulation.kind: expected one of"),
        ('ratio = "alpha"\n', "", "simulation.ratio: missing"),
        ("true_noise", "ture_noise", "did you mean 'true_noise'"),
        ('ratio = "alpha"', 'ratio = "q"', "simulation.ratio: unknown name 'q'"),
        ('ratio = "alpha"', "ratio = [1]", "expected a number or an expression"),
        ("theory.loss", "theory.los", "'los' is not measured"),
    ],
)
def test_mistakes_in_the_table_are_named(old, new, message):
    with pytest.raises(sk.InputError, match=message):
        edited(old, new).simulate(**QUICK)


def test_the_command_prints_the_fixed_json(capsys):
    assert (
        main(["simulate", "linear_regression", "--size", "50", "--samples", "100", "--seed", "3", "--json"])
        == 0
    )
    mse = json.loads(capsys.readouterr().out)["estimates"]["mse"]
    assert mse["theory"] == "0.5096223724"
    assert abs(float(mse["mean"]) - 0.5096) < 3.5 * float(mse["error"]) < 0.06


@pytest.mark.parametrize(
    "words",
    [
        "linear_regression --size 10,20 40",
        "linear_regression --size 10 20 --over sigma=0.01:1:5:log --y mse --y Q",
        "tempered_regression --size 20 --microcanonical --over beta=0.5:2:3",
        "teacher_perceptron --size 50 100 --steps 4",
    ],
)
def test_the_command_writes_data_and_a_plot(words, tmp_path):
    files = ["-o", str(tmp_path / "a.csv"), "--plot", str(tmp_path / "a.svg")]
    assert main(["simulate", *words.split(), "--samples", "10", *files]) == 0
    assert (tmp_path / "a.csv").read_text().splitlines()[0].endswith("mean,error,theory,deviation")
    assert "<svg" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sk", "no [simulation] table"),
        ("linear_regression --size 1,000", "write 1000"),
        ("linear_regression --size ten", "whole numbers"),
        ("linear_regression --over sigma=1", "START:END:COUNT"),
        ("linear_regression --workers 2 --scheduler tcp://127.0.0.1:1", "not allowed with"),
    ],
)
def test_the_command_refuses_bad_input(words, message, capsys):
    assert main(["simulate", *words.split()]) == 2
    assert message in capsys.readouterr().err
