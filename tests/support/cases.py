"""Running the cases of tests/cases through the command line. Each file's header explains its keys."""

import io
import json
import shlex
import tomllib
from contextlib import redirect_stderr, redirect_stdout
from decimal import Decimal
from itertools import product
from pathlib import Path

from saddlekit.cli.main import main

KEYS = {"model", "run", "rows", "only", "never", "may_decline"}
LABELS = ("status", "kind", "state", "search")
EXACT_DIGITS = 6


def read(name):
    """The cases of tests/cases/NAME.toml, by their names."""
    return tomllib.loads((Path(__file__).parents[1] / "cases" / f"{name}.toml").read_text(encoding="utf-8"))


def _half_unit(number):
    return Decimal(5).scaleb(number.as_tuple().exponent - 1)


def agrees(shown, expected):
    """Whether they can be one number: that shown is right to a unit in its last place, and 0 is exact."""
    if shown is None:
        return False
    found, value = Decimal(shown), Decimal(expected.removeprefix("±"))
    if expected.startswith("±"):
        found = found.copy_abs()
    if not (found.is_finite() and found and value):
        return found == value
    rounding = _half_unit(value) if len(value.as_tuple().digits) > EXACT_DIGITS else 0
    # A parameter is shown as it was given, so a short number is exact too.
    blur = 2 * _half_unit(found) if len(found.as_tuple().digits) > EXACT_DIGITS else 0
    return abs(found - value) <= rounding + blur


def matches(point, row):
    values = point.get("values", {})
    return all(point.get(k) == v if k in LABELS else agrees(values.get(k), v) for k, v in row.items())


def check(case, folder):
    """Assert that the answer is the case's. The model's file is written in `folder`."""
    assert set(case) <= KEYS, f"unknown keys {set(case) - KEYS}"
    model, (command, *options) = case["model"], shlex.split(case["run"])
    if "=" in model:
        (model := folder / "model.toml").write_text(case["model"], encoding="utf-8")
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([command, str(model), *options, "--json"])
    points = json.loads(out.getvalue())["points"] if out.getvalue() else []
    said = f"exit status {status}\n{out.getvalue()[:6000]}\n{err.getvalue()}"

    for row in case.get("never", []):
        assert not any(matches(point, row) for point in points), f"a point matches {row}\n{said}"
    if case.get("may_decline") and status in (1, 2):
        assert points or err.getvalue().strip(), f"it declined with no message\n{said}"
        assert all(point["status"] != "no_solution" for point in points), f"it denied a solution\n{said}"
        if not any(point["status"] == "ok" for point in points):
            return
    else:
        assert status == 0, said
    rows = case.get("rows", [])
    candidates = [[i for i, point in enumerate(points) if matches(point, row)] for row in rows]
    for row, found in zip(rows, candidates, strict=True):
        assert found, f"no point matches {row}\n{said}"
    assert any(len(set(chosen)) == len(rows) for chosen in product(*candidates)), (
        f"rows share a point\n{said}"
    )
    if case.get("only"):
        assert len(points) == len(rows), f"there are other points\n{said}"
