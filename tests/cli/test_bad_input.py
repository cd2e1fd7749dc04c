"""A mistake gets a message that names its cause, the documented status, and no damaged file."""

import numpy as np
import pytest

import saddlekit as sk
from support.models import built_in, toy

pytestmark = pytest.mark.filterwarnings("error")

MISTAKES = {
    "solve curie_wiess": "curie_weiss",
    "solve curie_weiss --at bta=1": "did you mean 'beta'",
    "solve curie_weiss --at m=1": "not a parameter",
    "solve curie_weiss --at beta=-1": "beta",
    "solve curie_weiss --at beta": "NAME=VALUE",
    "solve curie_weiss --at beta=1 --at beta=2": "twice",
    "solve curie_weiss --at h=nan": "nan",
    "solve curie_weiss --at h=inf": "inf",
    "solve curie_weiss --at h=sqrt(-1)": "real",
    "solve curie_weiss --at h=1/0": "finite",
    "solve curie_weiss --at h=1,5": "1.5",
    "solve curie_weiss --at h=9**9**9**9": "exponent",
    "solve curie_weiss --at h=beta --at beta=h": "beta",
    "solve curie_weiss --digits 0": "digits",
    "solve curie_weiss --digits 2.5": "digits",
    "solve curie_weiss --digits 100001": "100000",
    "solve sk --digits 1001": "1000",
    "solve curie_weiss --arithmetic double": "mpmath",
    "sweep curie_weiss --over beta=2:1:5": "reversed",
    "sweep curie_weiss --over beta=1:1:5": "empty",
    "sweep curie_weiss --over beta=1:2": "COUNT",
    "sweep curie_weiss --over beta=1:2:0": "points",
    "sweep curie_weiss --over beta=1:2:-5": "COUNT",
    "sweep curie_weiss --over beta=1:2:99999999999": "1000000",
    "sweep curie_weiss --over beta=-1:2:5": "beta",
    "sweep curie_weiss --over h=-1:1:5:log": "logarithmic",
    "sweep curie_weiss --over h=0:inf:5": "inf",
    "sweep curie_weiss --over hh=0:1:5": "did you mean 'h'",
    "sweep curie_weiss --over h=0:1:5 --at h=1": "h",
    "sweep curie_weiss --over h=0:1:5 --over beta=1:2:5": "one --over",
    "critical curie_weiss --over h=1:-1": "reversed",
    "critical curie_weiss --over h=1": "START:END",
    "critical curie_weiss --over beta=-1:2": "beta",
    "critical curie_weiss --over h=0:1e400": "range",
    "critical curie_weiss --over h=0:1 --where entrpy": "did you mean 'entropy'",
    "critical curie_weiss --over h=0:1 --peak m+": "peak",
    "scaling curie_weiss --as beta=1": "side",
    "scaling curie_weiss --as beta=0-": "beta",
    "scaling curie_weiss --as bta=1+": "did you mean 'beta'",
    "scaling curie_weiss --as beta=1+ --digits 5000": "digits",
    "diagram curie_weiss --over h=0:1": "two --over",
    "diagram curie_weiss --over h=0:1 --over h=0:1": "twice",
    "diagram curie_weiss --over h=0:1 --over beta=2:1": "reversed",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_on_the_command_line(run, line):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert MISTAKES[line] in err and err.startswith("saddlekit: ")


CALLS = [
    lambda model: model.solve(h=float("nan")),
    lambda model: model.solve(h=1j),
    lambda model: model.solve(h=None),
    lambda model: model.solve(h=[1, 2]),
    lambda model: model.solve(2),
    lambda model: model.solve({"h": 1}, h=2),
    lambda model: model.solve(digits="30"),
    lambda model: model.solve(extra={"m": "h"}),
    lambda model: model.solve()["magnetisation"],
    lambda model: model.sweep("h", []),
    lambda model: model.sweep("h", 3),
    lambda model: model.sweep("h", np.array([0, np.nan])),
    lambda model: model.sweep("h", np.array([0, 1j])),
    lambda model: model.sweep("h", np.zeros((2, 2))),
    lambda model: model.sweep("h", [[0, 1], [2]]),
    lambda model: model.sweep("h", range(10**12)),
    lambda model: model.sweep("beta", [1, -1, 2]),
    lambda model: model.critical("h", 0, float("inf")),
    lambda model: model.critical(0, 0, 1),
    lambda model: model.diagram("h", "beta"),
    lambda model: model.scaling("beta", 1, side="above"),
]


@pytest.mark.parametrize("index", range(len(CALLS)))
def test_a_mistake_in_python(index):
    with pytest.raises(sk.InputError):
        CALLS[index](built_in("curie_weiss"))


UNSOLVABLE = {
    "flat": (toy("(x + y - a)**2 + (x + y)**4", order="x = 1; y = 0.3"), "flat direction"),
    "sloping": (toy("exp(x) + a*x"), "no "),
    "asymptote": (toy("a*exp(-x)"), "no "),
    "ruled out": (toy("(x - 2*a)**2", keys='conditions = ["0 < x < 1"]'), "no "),
    "complex": (toy("x**2 + log(-a - x**2)"), "no "),
    "complex constant": (toy("(x - a)**2 + sqrt(-a)"), "real"),
    "infinite": (toy("(x - a)**2 + 1/(b - 1)", "a = 1; b = 1"), "real"),
    "contradiction": (toy("(x - a)**2", keys='conditions = ["x > 5", "x < 4"]'), "no "),
}


@pytest.mark.parametrize("command", ["solve", "sweep --over a=1:2:3", "critical --over a=1:2"])
@pytest.mark.parametrize("case", UNSOLVABLE)
def test_a_model_with_no_isolated_real_solution(run, tmp_path, case, command):
    text, cause = UNSOLVABLE[case]
    (tmp_path / "model.toml").write_text(text, "utf-8")
    status, out, err = run(command, tmp_path / "model.toml")
    assert status == 1 and cause in out + err


def test_an_ignored_order_parameter_is_named(run, tmp_path):
    (tmp_path / "model.toml").write_text(toy("(x - a)**2", order="x = 1; spare = 1"), "utf-8")
    status, _, err = run("solve", tmp_path / "model.toml")
    assert status == 2 and "spare" in err


def test_an_observable_that_is_not_real_has_no_value():
    point = sk.Model.parse(toy("(x - a)**2") + '[observables]\nroot = "sqrt(x - 3)"').solve()
    assert point["x"] == 1
    with pytest.raises(sk.NoAnswer, match="root"):
        point["root"]


@pytest.mark.parametrize(("option", "name"), [("-o", "file/a.csv"), ("-o", "folder.csv"), ("-o", "a.xlsx"),
                                              ("--plot", "file/a.png"), ("--plot", "a.csv")])  # fmt: skip
def test_a_path_that_cannot_be_written(run, tmp_path, option, name):
    (tmp_path / "file").write_text("kept")
    (tmp_path / "folder.csv").mkdir()
    status, _, err = run("sweep curie_weiss --over h=0.1:1:2", option, tmp_path / name)
    assert status == 2 and name.split("/")[0] in err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder.csv"]
    assert (tmp_path / "file").read_text() == "kept"


def test_a_failed_command_leaves_the_earlier_file(run, tmp_path):
    (plot := tmp_path / "a.png").write_text("kept")
    assert run("sweep curie_weiss --over h=0.1:1:2 --y nothing --plot", plot)[0] == 2
    assert plot.read_text() == "kept"


def test_a_circle_of_minima_is_a_flat_direction():
    text = toy("(x**2 + y**2 - a)**2", order="x = 1; y = 0.3", keys='conditions = ["x > 0"]')
    assert "flat" in sk.Model.parse(text).solve().reason
