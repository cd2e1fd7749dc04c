"""One pass through the derived equations, compiled for fixed-point iteration."""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property

from ..calculus.averages import symbols_of
from ..calculus.rational import is_algebraic
from ..printing.solved_forms import best_forms
from ..reduction.problem import Problem
from ..reduction.stationarity import isolated
from . import graph
from .codegen import Program
from .graph import ONE, Node
from .lowering import Lowering
from .state import general


class Recurrence:
    """Programs take the order parameters, and then the problem's parameters."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.order = problem, list(problem.spec.order)
        self.inputs = [graph.variable(name) for name in (*self.order, *problem.parameters)]
        self.forms = best_forms(problem.derivation, problem.fixed)
        self.unsolved = [x.name for x, _, solved in self.forms.equations if not solved]

    def step(self, damping: Fraction) -> Program:
        """Each equation sees the values that the earlier ones gave. `damping` is the old value's share."""
        lower = Lowering()
        for symbol, body in self.forms.definitions.items():
            lower.define(symbol, lower(body))
        newest: dict[str, Node] = {}
        seen: set[str] = set()
        for x, right, solved in self.forms.equations:
            if solved and is_algebraic(right):
                # The sums that the user wrote then round alike in every equation, so their errors cancel.
                raw = isolated(self.forms.origins[x], x, self.forms.order)
                right = raw if raw is not None and symbols_of(raw) <= symbols_of(right) else right
            old, new = lower(x), lower(right)
            if not solved:  # Newton's step in this variable alone
                new = old - new / graph.derivative(new, x.name)
            seen |= new.variables
            # A variable with no start that is computed before its first use has no old value to keep.
            if x.name in seen or self.problem.spec.order[x.name].value is not None:
                new = graph.constant(damping) * old + (ONE - graph.constant(damping)) * new
            [newest[x.name]] = graph.replace([new], newest)
        return Program(self.inputs, [newest[name] for name in self.order])

    @cached_property
    def report(self) -> tuple[list[str], Program]:
        """Every quantity at any point, by the formulas as derived."""
        problem, lower = self.problem, Lowering()
        nodes = general(problem.derivation).outputs(problem.derivation.quantities)
        fixed = {p.name: lower(value) for p, value in problem.fixed.items()}
        return list(nodes), Program(self.inputs, graph.replace(list(nodes.values()), fixed))
