"""Candidates for all solutions of a model, in float64: by exclusion, and by sampling what that leaves."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..arithmetic.interval import Interval
from ..continuation.anchors import ragged
from ..continuation.grid import along_branches
from ..exclusion.bounding import Parameters
from ..exclusion.boxes import Boxes
from ..exclusion.cover import Cover, cover, is_searchable
from ..roots.chart import walls
from ..roots.descent import descend, heights, hop, scattered
from ..roots.distinct import distinct, is_on_face
from ..roots.evaluation import bounds, linearise
from ..roots.krawczyk import krawczyk
from ..roots.newton import NewtonStep, newton
from ..roots.search import Found
from ..system import Landscape, Mode, System
from .coverage import EDGES, JUMPS, MISSING, Coverage, Gap, Search, Why
from .deep_search import starting_inputs
from .reading import Reading, far_heights, has_edges

MOST_DESCENTS = 64  # from the lowest boxes that are left, and as many of their ends go on to Newton's method
MOST_STARTS = 96  # for Newton's method, in the boxes that are left
MOST_LOOKS = 20_000  # at the potential in the boxes that are undecided
ROUNDS = 8  # of further starts, while the indices show that solutions are missing
MOST_EDGES = 8  # that descents may add


class Census:
    """Unless `all` are wanted, a minimisation at one point keeps only those that may be the lowest."""

    def __init__(
        self, landscape: Landscape, reading: Reading, parameters: Parameters, reach: float, all: bool
    ) -> None:
        self.landscape, self.reading, self.parameters, self.reach = landscape, reading, parameters, reach
        self.search = np.full(parameters.points, Search.PROVED)  # apart from the gaps
        self.gaps: list[Gap] = []
        self.lowest: dict[int, list[Array]] = {}
        self.estimated: set[int] = set()
        is_lowest = reading is Reading.MINIMUM and not landscape.structure.is_filtered
        is_lowest &= not any(system.unknowns and not system.is_fenced for system in landscape.systems)
        self.ceiling = np.full(parameters.points, np.inf)  # the least height seen at an admissible point
        self.is_lowest, self.is_open = is_lowest, False
        self.prunes = is_lowest and parameters.points == 1 and not all
        if is_lowest and landscape.structure.has_jumps:
            self.gaps.append(Gap(JUMPS, Why.LEFT, None))
            self.search[:] = Search.SAMPLED

        starts = starting_inputs(landscape, FLOAT, parameters.values)
        self.found = [self.within(face, start) for face, start in enumerate(starts)]
        walled = landscape.walled if has_edges(landscape, reading) else None
        edges = self.covered(EDGES, walled) if walled else None
        on_edges = [(edges.x, edges.point, edges.mode)] if edges else []
        if is_lowest:
            self.ceiling = np.fmin(self.ceiling, far_heights(landscape, parameters.values))
        is_doubted = self.search[0] == Search.SAMPLED or (
            self.is_open and not any(len(f.owner) for f in self.found)
        )
        if (
            is_lowest
            and parameters.points == 1
            and (is_doubted or (self.is_open and len(landscape.order) > 1))
        ):
            with FLOAT.active():
                x, mode = self.descended()
            on_edges += [(x, np.zeros(x.shape[1], int), mode)] if walled and not walled.multipliers else []
        if is_lowest and all and parameters.points == 1 and self.search[0] == Search.SAMPLED and not walled:
            with FLOAT.active():
                self.complete()
        if on_edges:
            self.add_edges(*(np.concatenate(part, axis=-1) for part in zip(*on_edges, strict=True)))

    def covered(self, face: int, system: System) -> Cover | None:
        if not is_searchable(system):
            self.gaps.append(Gap(face, Why.LEFT, None))
            self.search[:] = Search.SAMPLED
            return None
        own = self.landscape.slopes.system.unknowns if self.prunes and len(system.unknowns) > 1 else ()
        core = self.core if own and list(system.unknowns[: len(own)]) == own else None
        x = np.vstack([np.zeros((len(system.unknowns), 1)), self.parameters.values[:, :1]])
        is_watched = (
            self.is_lowest and self.parameters.points == 1 and np.all(FLOAT.run(system.gates, x) >= 0)
        )
        ceiling = self.ceiling if is_watched else None
        found = cover(system, self.parameters, self.reach, ceiling, core=core, prunes=self.prunes)
        self.is_open |= found.is_open
        self.lowest[face] = found.lowest
        if self.is_lowest and len(found.blurred) + len(found.outlying):
            self.look_into(system.relaxed, Boxes.joined([found.blurred, found.outlying]))
        parts = (Why.OUTLYING, found.outlying), (Why.BLURRED, found.blurred), (Why.LEFT, found.left)
        self.gaps += [Gap(face, why, boxes) for why, boxes in parts if len(boxes)]
        self.estimated |= {face} if found.is_estimate.any() else set()
        level = np.where(found.is_estimate, Search.EXHAUSTIVE, Search.PROVED)
        self.search = np.maximum(self.search, np.where(found.left.covers(len(level)), Search.SAMPLED, level))
        return found

    def look_into(self, system: System, boxes: Boxes) -> None:
        """A cusp or a cone has no stationary point, but shows as a box that stays undecided and lies low."""
        boxes = boxes[:: 1 + int(np.sum(boxes.last - boxes.first + 1)) // MOST_LOOKS]
        box, rank = ragged(boxes.last - boxes.first + 1)
        point = boxes.first[box] + rank
        with FLOAT.active():
            x = np.vstack([boxes.centres(FLOAT).lo[:, box], self.parameters.values[:, point]])
            np.fmin.at(self.ceiling, point, heights(system, x))

    @cached_property
    def descents(self) -> tuple[Array, Array]:
        system, values = self.landscape.slopes.system, self.parameters.values
        x, found = descend(system, values, scattered(system, values), len(system.unknowns))
        np.fmin(self.ceiling, found[0], out=self.ceiling)
        return x[:, found < np.inf], found[found < np.inf]

    def core(self) -> Interval | None:
        """Descents from all sides end at the outermost minima, so the others lie about between them."""
        x = self.descents[0][: len(self.landscape.order), : 1 + len(self.descents[1]) // 2]
        if not x.size:
            return None
        lo, hi = x.min(axis=1), x.max(axis=1)
        margin = 2 * (hi - lo) + 1e-9 * abs(lo)
        return Interval(lo - margin, hi + margin)

    def within(self, face: int, start: Array) -> Found:
        system, points, none = self.landscape.systems[face], np.arange(start.shape[1]), np.arange(0)
        if not system.unknowns:
            return Found(start, points, none)
        found = self.covered(face, system)
        known = Found(found.x, found.point, none) if found else Found(start[:, :0], none, none)
        if not len(again := points[found.left.covers(len(points))] if found else points):
            return known
        more = along_branches(system, start[:, again], self.reach)
        with FLOAT.active():
            if found:  # the boxes that are left lie where the residuals are small
                centres = found.left[:: 1 + len(found.left) // MOST_STARTS].centres(FLOAT)
                x = np.vstack([centres.lo[: len(system.unknowns)], self.parameters.values[:, centres.first]])
                known = self.polished(system, known, x, centres.first)
            return self.merged(system, known, more.x, again[more.owner])._replace(blind=again[more.blind])

    def polished(self, system: System, known: Found, x: Array, point: Array) -> Found:
        """With the solutions that Newton's method reaches from these starts."""
        x, size = newton(NewtonStep(system, FLOAT, len(point)), FLOAT, x, 30, 26, walls(system, FLOAT, x))
        kept = (
            (size < -20) & ~is_on_face(system, FLOAT, x, 36) & np.all(abs(x[system.split]) > 2**-36, axis=0)
        )
        x, point = x[:, kept], point[kept]
        # Where rounding hides the equations, Newton's steps are short too.
        kept = krawczyk(
            system, FLOAT, x, self.parameters.rounding[:, point], linearise(system, FLOAT, x).jacobian
        ).holds
        return self.merged(system, known, x[:, kept], point[kept])

    @staticmethod
    def merged(system: System, known: Found, x: Array, point: Array) -> Found:
        """The known solutions are distinct, however near they are."""
        both = np.hstack([known.x, x]), np.concatenate([known.owner, point])
        return Found(*distinct(system, FLOAT, *both, len(known.owner)), known.blind)

    def descended(self) -> tuple[Array, Array]:
        """Add the solutions that descents lead to. Returns where some end on bounds, and their modes."""
        landscape, (system, to_order) = self.landscape, self.landscape.slopes
        n, interior = len(system.unknowns), landscape.systems[0]
        faces = [EDGES, *([0] if interior.unknowns == system.unknowns else [])]
        left = [gap.boxes for gap in self.gaps if gap.boxes and gap.face in faces]
        lowest = [boxes[np.argsort(boxes.least)[:MOST_DESCENTS]].centres(FLOAT).lo[:n] for boxes in left]
        ends = [x[:n] for face in faces for x in self.lowest.get(face, ())]
        starts = np.hstack([self.descents[0][:n, :MOST_DESCENTS], *lowest, *ends])
        x, found = hop(system, self.parameters.values, starts, n)
        np.fmin(self.ceiling, found.min(initial=np.inf), out=self.ceiling)
        x = x[:, :MOST_DESCENTS][:, found[:MOST_DESCENTS] < np.inf]
        low, high = bounds(system, FLOAT, x)
        mode = np.where(x[:n] <= low, Mode.LOW, np.where(x[:n] >= high, Mode.HIGH, Mode.FREE))
        is_inner = np.all(mode == Mode.FREE, axis=0)

        inner = x[:, is_inner]
        order = np.vstack([FLOAT.run(to_order, inner), inner[n:]])
        y = np.vstack([FLOAT.run(landscape.coordinates(0), order), inner[n:]])
        if interior.unknowns:
            self.found[0] = self.polished(interior, self.found[0], y, np.zeros(y.shape[1], int))
            # Where float64 is too coarse for Newton's method, the lowest goes to multiprecision as it is.
            if (
                n > 1
                and is_inner[:1].any()
                and not np.any(heights(interior, self.found[0].x) <= found[0] + 1e-9 * abs(found[0]))
            ):
                self.found[0] = self.merged(interior, self.found[0], y[:, :1], np.zeros(1, int))
        # Each edge keeps its lowest descent, which the refinement in its own system then sharpens.
        first = np.sort(np.unique(mode, axis=1, return_index=True)[1])
        first = first[~is_inner[first]][:MOST_EDGES]
        return x[:, first], mode[:, first]

    def complete(self) -> None:
        """The gradient of a potential that rises on all sides has degree 1: the sum of the indices."""
        interior, values = self.landscape.systems[0], self.parameters.values
        for seed in range(1, ROUNDS + 1):
            if self.index_sum() == 1 or not interior.unknowns:
                return
            starts = scattered(interior, values, seed)
            x = np.vstack([starts, np.repeat(values, starts.shape[1], axis=1)])
            self.found[0] = self.polished(interior, self.found[0], x, np.zeros(x.shape[1], int))
        self.gaps += [Gap(MISSING, Why.LEFT, None)] if self.index_sum() != 1 else []

    def index_sum(self) -> float:
        total = 0.0
        for face, (x, _, _) in enumerate(self.found):
            if not self.landscape.systems[face].limit:
                system, placed = self.landscape.judge(face, False)
                inputs = np.vstack([FLOAT.run(placed, x), x[len(x) - len(self.parameters.values) :]])
                jacobian = linearise(system, FLOAT, inputs).jacobian[:, :, : len(system.unknowns)]
            total += np.linalg.slogdet(jacobian).sign.sum()
        return total

    def add_edges(self, x: Array, point: Array, mode: Array) -> None:
        kinds, kind = np.unique(mode, axis=1, return_inverse=True)
        modes = [tuple(own) for own in kinds.T.tolist()]
        self.landscape = self.landscape.with_edges(tuple(modes))
        for own in self.landscape.edges:
            columns = kind.ravel() == modes.index(own)
            rows = np.concatenate([np.array(own) == Mode.FREE, np.ones(len(x) - len(own), bool)])
            self.found.append(Found(x[np.ix_(rows, columns)], point[columns], point[:0]))

    def covers(self, why: Why) -> Array:
        """The points that have a gap of this kind."""
        found = np.zeros(self.parameters.points, bool)
        for gap in self.gaps:
            found |= gap.why is why and (gap.boxes is None or gap.boxes.covers(len(found)))
        return found

    def at(self, point: int) -> Coverage:
        gaps = []
        for face, why, boxes in self.gaps:
            own = boxes and boxes[(boxes.first <= point) & (boxes.last >= point)]
            gaps += [Gap(face, why, own)] if own is None or len(own) else []
        return Coverage(
            self.reading, Search(self.search[point]), gaps, self.estimated, float(self.ceiling[point])
        )
