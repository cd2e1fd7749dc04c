"""Running experiments. A sample depends on the seed, the sizes and its own number, and on nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from typing import Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from ..parallel import Workers, parallel_map
from .checkpoint import Checkpoint
from .statistics import Moments

BLOCK_ENTRIES = 2**18  # matrix entries drawn at once: enough to hide Python's cost, few enough to cache
LARGEST_BLOCK = 32
_thread_pools = cache(ThreadpoolController)

Block = tuple[int, int, int]  # the experiment's position, the first sample and the end


class Experiment(Protocol):
    """Measurements on random data. Its `repr` tells it from every other experiment."""

    @property
    def size(self) -> int: ...

    @property
    def rows(self) -> int: ...

    def measure(self, generators: Sequence[np.random.Generator]) -> np.ndarray:
        """Values by sample, point and quantity, with one generator for each sample."""


def generator(seed: int, size: int, rows: int, sample: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(size, rows, sample))))


def run(
    experiments: Sequence[Experiment],
    samples: int,
    seed: int,
    workers: Workers = None,
    checkpoint: Checkpoint | None = None,
) -> list[Moments]:
    """The moments of each experiment over `samples` samples, beginning where `checkpoint` left off."""
    checkpoint = checkpoint or Checkpoint(None, "")
    moments = checkpoint.read(samples) or [Moments() for _ in experiments]
    # The largest come first, so that the first timings tell whether other cores would pay.
    order = sorted(range(len(experiments)), key=lambda i: -experiments[i].size * experiments[i].rows)
    starts = {i: range(moments[i].count, samples, _block_size(experiments[i])) for i in order}
    blocks = ((i, start, min(start + span.step, samples)) for i, span in starts.items() for start in span)
    results = parallel_map(
        partial(_measure, experiments, seed),
        blocks,
        workers=workers,
        description="simulate",
        total=sum(map(len, starts.values())),
    )
    with checkpoint.keeping(moments), closing(results):
        for i, values in results:
            moments[i] = moments[i].including(values)
            checkpoint.write_if_due(moments)
    return moments


def _block_size(experiment: Experiment) -> int:
    return max(1, min(LARGEST_BLOCK, BLOCK_ENTRIES // (experiment.size * experiment.rows)))


def _measure(experiments: Sequence[Experiment], seed: int, block: Block) -> tuple[int, np.ndarray]:
    i, start, stop = block
    experiment = experiments[i]
    generators = [generator(seed, experiment.size, experiment.rows, k) for k in range(start, stop)]
    # BLAS rounds differently with several threads. A quantity that does not exist comes out as NaN.
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        return i, experiment.measure(generators)
