"""All the events in a range: found, located in float64, named, and listed once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arithmetic.base import FLOAT
from ..continuation.branches import nearest_segment
from ..equilibrium.ranking import EQUILIBRIUM, METASTABLE, UNSTABLE, distance_from_start
from ..roots.evaluation import height, reported
from ..roots.newton import NewtonStep, newton
from .bifurcation_diagram import Atlas
from .boundary import branch_ends
from .event import BIFURCATIONS, Event, is_near
from .first_order import exchanges, hidden_jumps, is_merger
from .test_functions import event_between, on_branch, zeros

RANK = {"first_order": 0, "continuous": 1, "spinodal": 2, "boundary": 3}  # of the names for one point


def transitions(atlas: Atlas) -> list[Event]:
    with FLOAT.active():
        local = _located(atlas, (event for branch in atlas.branches for event in on_branch(atlas, branch)))
        jumps = [event for event in _located(atlas, exchanges(atlas)) if not is_merger(event)]
        cusps = [event for event in local if event.recipe[0] == "inflection"]  # each finds its own jump
        jumps = [
            e
            for e in jumps
            if not any(c.span[0] <= e.where <= c.span[1] and is_near(c.order, e.order, 0.3) for c in cusps)
        ]
        found = _distinct(atlas, local + jumps + branch_ends(atlas))
        found += _located(atlas, hidden_jumps(atlas, found))
        return [
            _judged(atlas, event) if event.recipe and event.recipe[0] in BIFURCATIONS else event
            for event in found
        ]


def level_crossings(atlas: Atlas, levels: Sequence[tuple[Any, bool]]) -> list[Event]:
    """The zeros of each level. Where it is a derivative, only those that are maxima."""
    found = []
    with FLOAT.active():
        for branch in atlas.branches:
            for i, (expr, differentiated) in enumerate(levels):
                row, recipe = branch.system.row[f"level:{i}"], ("level", branch.face, expr, differentiated)
                for a, b in zeros(branch, row):
                    falls = branch.signs[row, a] * (branch.parameter[b] - branch.parameter[a]) > 0
                    if not differentiated or (falls and branch.rising[a] * branch.rising[b] >= 0):
                        kind = "peak" if differentiated else "zero"
                        found.append(event_between(atlas, kind, recipe, branch, a, b, branch.reported[row]))
        return _distinct(atlas, _located(atlas, filter(None, found)))


def _located(atlas: Atlas, events: Iterable[Event]) -> list[Event]:
    """Solve each event's equations in float64. One that is not located keeps its start for multiprecision."""
    found = list(events)
    for event in found:
        system = event.system(atlas.landscape)
        x = np.concatenate([event.y, atlas.place.column(system.parameters, FLOAT)[0]])[:, None]
        x, size = newton(NewtonStep(system, FLOAT, 1), FLOAT, x, 12, 28)
        y, (low, high) = x[: len(event.y), 0], event.span
        if size[0] < -20 and 2 * low - high <= y[-1] <= 2 * high - low:
            values = reported(system, FLOAT, x)[:, 0]
            rows = [[system.row.get(name + mark, 0) for name in atlas.landscape.order] for mark in ("", "'")]
            event.y, event.order, event.height = y, values[rows[0]], float(height(system, values))
            event.other = values[rows[1]] if event.kind == "first_order" else event.other
    if rivals := [event for event in found if event.state == EQUILIBRIUM and event.is_located]:
        lowest = atlas.heights(np.array([event.where for event in rivals]), always_solves=True).min(
            axis=0, initial=np.inf
        )
        for event, least in zip(rivals, lowest, strict=True):
            if event.recipe[0] not in ("coexistence", "inflection") and (event.height or 0) > atlas.ceiling(
                least
            ):
                event.state = METASTABLE
    return found


def _judged(atlas: Atlas, event: Event) -> Event:
    """A metastable state that an unstable branch runs into does not go on: that is a spinodal."""
    one_sided, stable = set(), set()
    scale = max(
        np.nan_to_num(abs(atlas.order(branch))).clip(0, 1 + abs(event.order).max()).max()
        for branch in atlas.branches
    )
    for branch in atlas.branches:
        apart = (atlas.order(branch) - event.order[:, None]) / scale
        offset = (branch.parameter - event.where) / atlas.width
        distance, nearest = nearest_segment(np.vstack([apart, offset]))
        if distance < 3e-3:
            clear = np.flatnonzero((abs(offset) > 1e-10) & branch.is_admissible)
            around = [*clear[clear <= nearest][-2:], *clear[clear > nearest][:2]]
            sides = {np.sign(offset[node]) for node in around}
            stable |= {np.sign(offset[node]) for node in around if branch.state[node] != UNSTABLE}
            one_sided |= sides if len(sides) == 1 else set()
    ends = event.state == METASTABLE and len(stable) == 1 and one_sided == stable
    return replace(event, kind="spinodal") if ends else event


def _distinct(atlas: Atlas, events: list[Event]) -> list[Event]:
    """One of each symmetric set, nearest the model's start, and one name for each point."""

    def priority(event: Event) -> tuple[Any, ...]:
        inputs = atlas.place.beneath(event.y[-1:, None], atlas.landscape.inputs)
        states = [event.order, event.other] if event.kind == "first_order" else [event.order]
        distance = distance_from_start(atlas.landscape, np.array(states).T, inputs).sum()
        # Of the images of a jump, only the shortest can close at a critical point.
        jump = float(f"{np.nan_to_num(abs(states[0] - states[-1]).sum()):.4g}")
        return not event.is_located, RANK.get(event.kind, 0), event.recipe[:1] != ("probe",), jump, distance

    def repeats(event: Event, other: Event) -> bool:
        apart = abs(event.where - other.where)
        if event.height is not None and other.height is not None:
            same = abs(event.height - other.height) <= 1e-9 * (abs(event.height) + 1e-6)
            alike = (event.kind == "first_order") == (other.kind == "first_order")
            # Right beside a bifurcation, rounding alone can fold a branch.
            beside = other.kind != "spinodal" and abs(event.order - other.order).max() < 1e-6
            return (
                same
                and alike
                and apart <= (1e-6 if beside else 1e-10) * (abs(event.where) + 1e-3 * atlas.width)
            )
        a, b = (np.sort(abs(np.nan_to_num(e.order))) for e in (event, other))
        # An event that float64 cannot pin down, beside one that it can, is that one's blur.
        reach = 0.02 if other.is_located and other.kind == "continuous" == event.kind else 2e-3
        return apart <= reach * atlas.width and bool((abs(a - b) <= reach**0.5 * (a + b + 1)).all())

    kept: list[Event] = []
    for event in sorted(events, key=priority):
        if first := next((other for other in kept if repeats(event, other)), None):
            first.state = min(first.state, event.state)
        else:
            kept.append(event)
    return sorted(kept, key=lambda event: event.where)
