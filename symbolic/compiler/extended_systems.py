"""The extended systems, whose solutions are special points: folds, crossings, zeros and coexistence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sympy import Expr

from saddlekit.numeric.system import GAP

from ..language.reader import read
from ..reduction.faces import Stratified
from ..reduction.problem import Vanishes
from ..reduction.stationarity import Derivation
from . import graph
from .face_systems import OTHER, FaceSystems, Pairs, kept
from .graph import ONE, ZERO, Node, dot, variable
from .state import State
from .system import System


class Landscape(FaceSystems):
    """The first moving parameter is an unknown of each extended system."""

    def __reduce__(self) -> tuple[Any, ...]:
        spec = self.problem.spec
        fixed = tuple(self.problem.fixed.items())
        return _rebuilt, (
            spec.text,
            spec.origin,
            fixed,
            self.problem.vanishes,
            self.moving,
            self.extra,
            self.is_surveyed,
        )

    @property
    def positive(self) -> list[bool]:
        return [v.low == 0 for v in self.problem.spec.order.values()]

    def extend(
        self,
        state: State,
        equations: Sequence[Node],
        auxiliary: Sequence[str] = (),
        singular: bool = False,
        gap: bool = False,
    ) -> System:
        """The state's equations and more, in its unknowns, auxiliary ones and the first moving parameter."""
        outputs, absent = self.reported(state, singular)
        return System(
            [*state.unknowns, *auxiliary, self.moving[0]],
            [*state.residuals, *equations],
            [*([GAP] if gap else []), *self.moving[1:], *self.constants],
            int(gap or len(self.moving) > 1),
            outputs, state.margins, (), state.ranges, absent, (), self.potential,
        )  # fmt: skip

    @kept
    def fold(self, face: int) -> System:
        """The Jacobian has a null vector."""
        state = self.states[face]
        if len(state.unknowns) <= 3:
            return self.extend(state, [graph.determinant(state.jacobian)], singular=True)
        names = [f"v:{i}" for i in range(len(state.unknowns))]
        v = list(map(variable, names))
        return self.extend(state, [*(dot(row, v) for row in state.jacobian), dot(v, v) - ONE], names, True)

    @kept
    def inflection(self, face: int) -> System:
        """The determinant is least along the branch. If it is zero there too, this is a critical point."""
        state = self.states[face]
        names = [*state.unknowns, self.moving[0]]
        slopes, determinant = graph.jacobian(state.residuals, names), graph.determinant(state.jacobian)
        minors = (graph.determinant([[*row[:k], *row[k + 1 :]] for row in slopes]) for k in range(len(names)))
        tangent = [minor * graph.constant((-1) ** k) for k, minor in enumerate(minors)]
        [gradient] = graph.jacobian([determinant], names)
        return replace(self.extend(state, [dot(gradient, tangent)], singular=True), probes=[determinant])

    @kept
    def crossing(self, face: int, pivots: tuple[int, ...]) -> System:
        """Branches cross, and the slopes have a left null vector for each pivot (after Moore).

        An imperfection in each pivot's equation makes the system regular. At a true crossing it is zero.
        """
        state = self.states[face]
        rest = [i for i in range(len(state.unknowns)) if i not in pivots]
        weights = {(i, k): variable(f"v:{i}:{k}") for i in rest for k in pivots}
        imperfections = {k: variable(f"imperfection:{k}") for k in pivots}
        slopes = graph.jacobian(state.residuals, [*state.unknowns, self.moving[0]])

        def combined(k: int, column: int) -> Node:
            return slopes[k][column] + graph.total(weights[i, k] * slopes[i][column] for i in rest)

        equations = [combined(k, column) for k in pivots for column in (*rest, -1)]
        equations.append(graph.total(combined(k, k) for k in pivots))
        system = self.extend(
            state, equations, [v.data for v in (*weights.values(), *imperfections.values())], True
        )
        perturbed = [residual + imperfections.get(i, ZERO) for i, residual in enumerate(state.residuals)]
        system.residuals, system.probes = [*perturbed, *equations], list(imperfections.values())
        return system

    @kept
    def probe(self, face: int, index: int) -> System:
        """A branch leaves the face."""
        return self.extend(self.states[face], [self.states[face].probes[index]], singular=True)

    @kept
    def double_probe(self, face: int, index: int) -> System:
        """Branches leave the face in two directions at once, if the determinant is zero here."""
        minors, determinant = self.states[face].double_probes[index]
        return replace(self.extend(self.states[face], [minors], singular=True), probes=[determinant])

    @kept
    def edge(self, face: int, index: int) -> System:
        """A margin vanishes."""
        return self.vanishing(self.states[face], self.states[face].margins[index].node)

    @kept
    def level(self, face: int, expr: Expr, differentiated: bool) -> System:
        """A quantity, or its derivative along the branch, vanishes."""
        return self.vanishing(self.states[face], self.level_node(self.states[face], expr, differentiated))

    def vanishing(self, state: State, node: Node) -> System:
        system = self.extend(state, [node])
        system.outputs = {name: ZERO if v is node or v is -node else v for name, v in system.outputs.items()}
        system.margins = [margin for margin in system.margins if margin.node is not node]
        return system

    @kept
    def approach(self, face: int, index: int, side: int, bounded: bool) -> System:
        """An unknown is GAP from its lower (side −1) or upper bound or, if it has none there, is side/GAP."""
        state, gap = self.states[face], variable(GAP)
        y, sign = variable(state.unknowns[index]), graph.constant(side)
        distance = sign * (variable("edge:") - y) - gap if bounded else sign * y * gap - ONE
        system = self.extend(state, [distance], singular=True, gap=True)
        system.parameters = [*system.parameters, "edge:"]
        return system

    @kept
    def coexistence(self, face: int, other_face: int, merging: tuple[str, int] | None = None) -> System:
        """Two states have one free energy. With `merging`, the named order parameter differs by ±GAP too."""
        state, other = self.states[face], State(self.states[other_face].face, OTHER)
        mine, (theirs, absent) = self.reported(state)[0], self.reported(other)
        equations = [*other.residuals, mine["free_energy"] - theirs["free_energy"]]
        auxiliary = list(other.unknowns)
        if merging:
            # Less a term that is zero on solutions, so that what is left is as small as its rounding needs.
            for x, slope in zip(self.order, self.problem.derivation.gradient, strict=True):
                equations[-1] -= (
                    (state.node(slope) + other.node(slope)) * (mine[x] - theirs[x]) / graph.constant(2)
                )
            equations.append(
                mine[merging[0]] - theirs[merging[0]] - graph.constant(merging[1]) * variable(GAP)
            )
        system = self.extend(state, equations, auxiliary, singular=bool(merging), gap=bool(merging))
        system.ranges = state.ranges | other.ranges
        if merging:
            system.unknowns = [*system.unknowns, self.moving[1]]
            system.parameters = [GAP, *self.constants]
            return system
        heat = {}
        if self.problem.spec.thermal and "energy" not in {*system.absent, *absent}:
            jump = theirs["energy"] - mine["energy"]
            heat["latent_heat"] = jump
        system.outputs = {**system.outputs, **heat, **{name + OTHER: node for name, node in theirs.items()}}
        system.absent = {**system.absent, **{name + OTHER: value for name, value in absent.items()}}
        system.margins = [*state.margins, *other.margins]
        return system


@lru_cache(maxsize=8)
def _rebuilt(text: str, origin: str, fixed: Pairs, vanishes: Vanishes, *options: Any) -> Landscape:
    return Landscape(Stratified(Derivation(read(text, origin)), dict(fixed), vanishes), *options)
