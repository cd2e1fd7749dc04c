import os
import subprocess
import sys
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings

import saddlekit as sk
from saddlekit.cli.main import main
from saddlekit.questions.derive import code
from support.random_models import at, close, parsed, points, texts

ISING = 'free_energy = "m**2/2 - log(2*cosh(beta*m))/beta"\n[parameters]\nbeta = 2\n[order]\nm = 0.9\n'


def module(model, library, **values):
    names = {}
    exec(code(model, values, library).encode(), names)
    return SimpleNamespace(**names)


@settings(max_examples=25)
@given(texts(), points)
def test_random_free_energies(text, point):
    text = f"{text} + m**5*q**5"
    model = sk.Model.parse(f'free_energy = "{text}"\n[parameters]\nbeta = 1\n[order]\nm = 1\nq = 1')
    with mpmath.workdps(30):
        orders = [(0, 0, 0), (0, 1, 0), (1, 1, 0)]
        expected = [mpmath.diff(lambda *x: at(parsed(text), x), point, order) for order in orders]
        for library, digits in (("numpy", 8), ("mpmath", 20)):
            emitted, args = module(model, library), (point[:2], point[2])
            found = [emitted.free_energy(*args), emitted.residual(*args)[1], emitted.jacobian(*args)[0, 1]]
            assert all(close(a, b, digits) for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize(
    ("name", "values", "library"),
    [
        ("linear_regression", {"sigma": 0.3}, "numpy"),
        ("linear_regression", {"sigma": 0.3}, "mpmath"),
        ("sk", {"T": 0.01, "h": 0.2}, "numpy"),
        ("sk", {"h": 0.2}, "mpmath"),
        ("teacher_perceptron", {}, "numpy"),
        ("sparse_regression", {}, "numpy"),
    ],
)
def test_emitted_code_agrees_with_the_solver(name, values, library):
    model = sk.load(name)
    point, emitted = model.solve(values), module(model, library)
    x = [point[variable] for variable in emitted.ORDER]
    assert max(map(abs, emitted.residual(x, **values))) < 1e-7
    for quantity, found in emitted.observables(x, **values).items():
        assert close(found, point[quantity], 7)


def test_a_sharp_kink_far_from_the_origin():
    model = sk.Model.parse('free_energy = "gauss(max(z - m, 0), z)"\n[order]\nm = 1')
    expected = mpmath.npdf(7.3) - 7.3 * mpmath.ncdf(-7.3)
    for library in ("numpy", "mpmath"):
        assert abs(module(model, library).free_energy([7.3]) / expected - 1) < 1e-6


def test_numpy_code_takes_arrays_and_does_not_overflow():
    assert module(sk.Model.parse(ISING), "numpy").free_energy([1], np.array([1e3, 1e6])) == pytest.approx(
        -0.5
    )


def test_only_what_is_needed_and_the_users_names():
    source = code(sk.load("linear_regression"), {"sigma": 0}, "numpy")
    assert "width = Q - q" in source
    assert "scipy" not in source and "log_cosh" not in source and "sigma=" not in source


def test_a_users_text_and_names_stay_harmless():
    text = """title = '''coding: utf-7 \"\"\"\nraise SystemExit'''
free_energy = "(np - lambda*x)**2 + (x - number*map)**2 + α*np"
[parameters]\nlambda = 2\nnumber = "lambda + 1"\nmap = 1\nα = 0\n[order]\nnp = 1\nx = 1"""
    for library in ("numpy", "mpmath"):
        assert module(sk.Model.parse(text), library).free_energy([1, 1]) == 5


@pytest.mark.parametrize("form", ["numpy", "mpmath", "latex"])
def test_check_fails_when_the_model_or_the_file_changes(tmp_path, form):
    model, out = tmp_path / "ising.toml", tmp_path / "ising.py"
    model.write_text(ISING)
    command = ["derive", str(model), "--format", form, "-o", str(out)]
    assert main([*command, "--check"]) == 1 and not out.exists()
    assert main(command) == 0 and main([*command, "--check"]) == 0
    written = out.read_text()
    out.write_bytes(written.replace("\n", "\r\n").encode())
    assert main([*command, "--check"]) == 0
    out.write_text(written.replace("2", "3"))
    assert main([*command, "--check"]) == 1
    out.write_text(written)
    model.write_text(ISING.replace("/2", "/3"))
    assert main([*command, "--check"]) == 1 and out.read_text() == written


def test_output_is_the_same_under_any_hash_seed():
    script = (
        "import saddlekit as sk\n"
        "for name in ('hopfield', 'sparse_regression', 'l1_error'):\n"
        "    equations = sk.load(name).derive(); print(equations, equations.code())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1
