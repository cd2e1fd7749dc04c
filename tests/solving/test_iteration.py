import json

import numpy as np
import pytest

import saddlekit as sk
from saddlekit.cli.main import main

ANTIFERROMAGNET = 'free_energy = "m**2/2 + log(cosh(3*m - 1))/3"\n[order]\nm = 0.9'


@pytest.fixture(scope="module")
def regression():
    return sk.load("linear_regression")


def test_the_papers_iteration(regression):
    result = regression.iterate(alpha=0.5, sigma=0)
    assert result.status == "ok"
    assert result["energy"] == pytest.approx(1.072364942924700087, rel=1e-10)
    assert [result.trajectory[name][0] for name in "Qqm"] == [1, 0.001, 0.001]
    assert result.trajectory["mt"][1] == pytest.approx(0.5 / 0.999)


@pytest.mark.parametrize(
    ("values", "status"),
    [
        ({"alpha": 2, "sigma": 0}, {"no_solution"}),
        ({"alpha": 2, "sigma": 1e-10}, {"stalled", "broke_down", "step_limit"}),
    ],
)
def test_the_rounding_floor_is_no_solution(regression, values, status):
    result = regression.iterate(values)
    assert result.status in status and not result.answered
    assert "mse" not in result.to_dict()["values"]
    with pytest.raises(sk.NoAnswer):
        result["energy"]


def test_an_unfinished_run_shows_only_its_right_digits(regression):
    result = regression.iterate(steps=12)
    shown = result.to_dict()["values"]["mse"]
    assert result.status == "step_limit" and 3 < len(shown) < 9
    assert float(shown) == round(0.5096223724479848, len(shown) - 2)


def test_damping_calms_an_oscillation():
    model = sk.Model.parse(ANTIFERROMAGNET)
    assert model.iterate().status == "step_limit"
    damped = model.iterate(damping=0.75)
    assert damped.trajectory["m"][1] == pytest.approx(0.75 * 0.9 - 0.25 * np.tanh(1.7))
    assert damped["m"] == pytest.approx(-np.tanh(3 * damped["m"] - 1))


def test_a_start_can_lead_to_a_metastable_state():
    result = sk.load("curie_weiss").iterate(h=0.05, start={"m": -1})
    assert result["m"] < 0 and "metastable" in str(result)


@pytest.mark.parametrize("name", ["sk", "hopfield_zero", "sparse_regression", "binary_perceptron"])
def test_other_models(name):
    assert sk.load(name).iterate().status == "ok"


def test_a_batch_gives_the_raw_last_iterates(regression):
    alphas = np.array([0.25, 0.5, 1, 2])
    batch = regression.iterate(over=("alpha", alphas), sigma=0)
    assert batch["mse"][:2] == pytest.approx(1 - alphas[:2])
    assert batch["mse"][2] == pytest.approx(1e-3, rel=0.05)  # it converges as 1/n
    assert list(batch.stop[:3]) == ["settled", "settled", "step_limit"]
    assert -20 < batch["energy"][3] < -12  # the rounding floor of Q - q
    assert "not checked" in str(batch)


@pytest.mark.parametrize(
    "options", [{"damping": 1}, {"steps": 0}, {"steps": 1.5}, {"start": {"alpha": 1}}, {"over": "alpha"}]
)
def test_bad_options(regression, options):
    with pytest.raises(sk.InputError):
        regression.iterate(**options)


def test_command_line(tmp_path, capsys):
    table, plot = tmp_path / "steps.csv", tmp_path / "steps.svg"
    assert (
        main(["iterate", "curie_weiss", "--start", "m=0.5", "-o", str(table), "--plot", str(plot), "--json"])
        == 0
    )
    assert json.loads(capsys.readouterr().out)["values"]["m"].startswith("0.9575040240")
    assert table.read_text().startswith("step,m\n0,0.5\n") and plot.exists()
    assert main(["iterate", "curie_weiss", "--steps", "2"]) == 1
