"""Joining the solutions of a sweep into curves. A curve is a list of node numbers, in order along it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

CLEAR_JUMP = 4.6  # times both neighbouring steps; a cube root's steepest is 4.5
FOLD_REACH = 5  # the two sides of a parabola are at most 4.83 of their last steps apart
NEGLIGIBLE = 1e-7


@dataclass
class Nodes:
    """The sweep's points, and after them the transitions."""

    x: np.ndarray
    place: np.ndarray  # a row for each node, in coordinates of order one
    family: np.ndarray  # nodes join only within one: finite solutions, or one limiting state
    is_answered: np.ndarray
    swept: int

    def distance(self, a: int, b: int) -> float:
        return float(abs(self.place[a] - self.place[b]).max()) if self.family[a] == self.family[b] else np.inf


def places(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Each quantity on a scale that is logarithmic over the orders of magnitude that it spans."""
    rows = []
    for values in columns:
        values = np.nan_to_num(values, posinf=0, neginf=0)
        sizes = abs(values[values != 0])
        row = np.arcsinh(values / np.quantile(sizes, 0.1)) if len(sizes) else values
        rows.append(row / max(np.ptp(row), 1e-3))
    return np.array(rows).T


def steepness(nodes: Nodes, curve: Sequence[int]) -> np.ndarray:
    """Each step over the larger of its neighbours. A first or last step has just one, and counts less."""
    index = np.asarray(curve)
    if len(index) < 3:
        return np.zeros(max(len(index) - 1, 0))
    steps, widths = abs(np.diff(nodes.place[index], axis=0)), np.diff(nodes.x[index])[:, None] + 1e-300
    before, after = np.roll(steps, 1, axis=0), np.roll(steps, -1, axis=0)
    before = before * np.maximum(widths / np.roll(widths, 1), 1)
    after = after * np.maximum(widths / np.roll(widths, -1), 1)
    before[0], after[-1] = 3 * after[0], 3 * before[-1]
    return (steps / (np.maximum(before, after) + NEGLIGIBLE)).max(axis=1)


def cut(curve: list[int], steps: Sequence[int]) -> list[list[int]]:
    return [curve[a:b] for a, b in pairwise([0, *(step + 1 for step in sorted(set(steps))), len(curve)])]


def single(nodes: Nodes) -> list[list[int]]:
    """One solution at each value, broken where there is no answer."""
    order = np.argsort(nodes.x[: nodes.swept], kind="stable")
    family = np.where(nodes.is_answered[order], nodes.family[order], -1)
    pieces = cut(order.tolist(), np.flatnonzero(np.diff(family)).tolist())
    return [curve for curve in pieces if nodes.is_answered[curve[0]]]


def without_jumps(nodes: Nodes, curve: list[int], jumps: Sequence[float] | None) -> list[list[int]]:
    """Cut at the known first-order points, or else wherever the values clearly jump."""
    if jumps is None:
        return cut(curve, np.flatnonzero(steepness(nodes, curve) > CLEAR_JUMP).tolist())
    x, sizes = nodes.x[curve], abs(np.diff(nodes.place[curve], axis=0)).max(axis=1)
    slack = 1e-9 * np.diff(x)
    across = [np.flatnonzero((x[:-1] - slack <= jump) & (jump <= x[1:] + slack)) for jump in jumps]
    return cut(curve, [steps[sizes[steps].argmax()] for steps in across if len(steps)])


def branches(nodes: Nodes) -> list[list[int]]:
    """Several solutions at each value. Each goes on to the one nearest to where it was heading."""
    order = np.argsort(nodes.x[: nodes.swept], kind="stable")
    curves: list[list[int]] = []
    growing: list[list[int]] = []
    for column in np.split(order, np.flatnonzero(np.diff(nodes.x[order])) + 1):
        free, grown = set(column[nodes.is_answered[column]].tolist()), {}
        costs = sorted(
            (abs(nodes.place[node] - _heading(nodes, curve)).sum(), i, node)
            for i, curve in enumerate(growing)
            for node in free
            if nodes.family[node] == nodes.family[curve[-1]]
        )
        for _, i, node in costs:
            if node in free and i not in grown:
                grown[i] = growing[i]
                growing[i].append(node)
                free.remove(node)
        begun = [[node] for node in sorted(free)]
        curves, growing = curves + begun, [*grown.values(), *begun]
    return [piece for curve in curves for piece in cut(curve, _strays(nodes, curve))]


def _heading(nodes: Nodes, curve: list[int]) -> np.ndarray:
    last = nodes.place[curve[-1]]
    return last + 0.7 * (last - nodes.place[curve[-2]]) if len(curve) > 1 else last


def _strays(nodes: Nodes, curve: list[int]) -> list[int]:
    """Where one branch ended, and another was taken for it."""
    sizes = abs(np.diff(nodes.place[curve], axis=0)).max(axis=1)
    return np.flatnonzero((steepness(nodes, curve) > CLEAR_JUMP) & (sizes > 0.05)).tolist()


def completed(nodes: Nodes, curves: list[list[int]], folds: bool) -> list[list[int]]:
    """Lead the curves through the transitions on them, and round their folds."""
    grid, marks = np.unique(nodes.x[: nodes.swept]), range(nodes.swept, len(nodes.x))
    loose, links = [], []
    for curve in (curve for curve in curves if len(curve) > 1):
        for end, inner, side in ((curve[0], curve[1], -1), (curve[-1], curve[-2], 1)):
            beyond = np.searchsorted(grid, nodes.x[end]) + side
            if not 0 <= beyond < len(grid):
                continue
            low, high = sorted((nodes.x[end], grid[beyond]))
            reach, slack = FOLD_REACH * nodes.distance(end, inner) + NEGLIGIBLE, 1e-9 * (high - low)
            near = [(nodes.distance(end, m), m) for m in marks if low - slack <= nodes.x[m] <= high + slack]
            if near and min(near)[0] <= reach:
                curve.insert(len(curve) * (side > 0), min(near)[1])
            elif folds:
                loose.append((end, side, reach))
        for mark in (mark for mark in marks if mark not in (curve[0], curve[-1])):
            i = int(np.searchsorted(nodes.x[curve], nodes.x[mark]))
            if 0 < i < len(curve):
                a, b = curve[i - 1], curve[i]
                if max(nodes.distance(a, mark), nodes.distance(b, mark)) <= nodes.distance(a, b) + NEGLIGIBLE:
                    curve.insert(i, mark)
    for end, side, reach in loose:
        facing = [
            (nodes.distance(end, other), other)
            for other, other_side, other_reach in loose
            if (other_side, nodes.x[other]) == (side, nodes.x[end])
            and other != end
            and nodes.distance(end, other) <= min(reach, other_reach)
        ]
        links += [[end, min(facing)[1]]] if facing else []
    return curves + [[a, b] for a, b in links if a < b and [b, a] in links]
