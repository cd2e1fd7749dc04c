"""A user's script, for mypy to check and never to run. An ignore that is not needed is an error."""

from typing import assert_type

import numpy as np
from matplotlib.axes import Axes

import saddlekit as sk
from saddlekit.proofs.verdict import Verdict
from saddlekit.results.equations import Equations
from saddlekit.results.iteration import Iterates, Iteration
from saddlekit.results.point import Point
from saddlekit.results.points import Points
from saddlekit.simulation.result import Simulation

model = sk.load("hopfield")
assert_type(model, sk.Model)
assert_type(sk.glm("binary", "sign"), sk.Model)
assert_type(model.derive(alpha=0), Equations)
assert_type(model.solve(alpha=0.1, digits=30), Point)
assert_type(model.solve({"alpha": "1/10"}, all=True), Points)
assert_type(model.solve(all=True)[0], Point)
assert_type(model.sweep("alpha", "0:1:5")["m"], np.ndarray)
assert_type(model.sweep("alpha", [0.1, 0.2]).plot(), Axes)
assert_type(model.critical("alpha", 0, 1)[0].kind, str)
assert_type(model.diagram(("alpha", 0, 1), ("T", 0.1, 2)).points, list[Point])
assert_type(model.scaling("alpha", "0+").formula("m"), str)
assert_type(model.iterate(damping=0.5), Iteration)
assert_type(model.iterate(over=("alpha", "0:1:5")), Iterates)
assert_type(model.prove()["nishimori"], Verdict)
assert_type(model.simulate(size=100), Simulation)
assert_type(sk.fields.regress([1, 2, 3], [1, 4, 9]), sk.fields.RegressionFit)

sk.lod("hopfield")  # type: ignore[attr-defined]
model.solve(digits="many")  # type: ignore[call-overload]
print(model.solve(all=True).certified)  # type: ignore[attr-defined]
