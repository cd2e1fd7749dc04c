"""One ordered map, which runs in this process, on the local cores or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from numbers import Integral
from operator import length_hint
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from saddlekit.errors import InputError, NoAnswer
from saddlekit.progress import track

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
R = TypeVar("R")
Workers: TypeAlias = "int | str | Client | None"  # processes, a scheduler's address or a Dask client

START_COST = 2.0  # seconds to start processes and import the libraries in them, with a margin
BATCH_TIME = 0.2  # seconds of work in one message: enough to hide its cost, little to lose
LARGEST_BATCH = 1024
CONNECT_TIME = 10  # seconds to wait for a scheduler
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_in_task = ContextVar("in_task", default=False)
# The precision of mpmath and Arb is global, so the threads of one Dask worker must take turns.
_turn = threading.Lock()


def parallel_map(
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    workers: Workers = None,
    description: str = "",
    total: int | None = None,
) -> Generator[R, None, None]:
    """Yield `function(item)` for each item, in order, holding only a few batches at a time.

    With `workers=None` the work starts here, and moves to all local cores once the measured time left
    makes that pay. A number fixes the count of local processes; a Dask client or a scheduler's address
    sends the work to that cluster. `function` may be a closure, and must not rely on global state such
    as mpmath's precision. `total` is the number of items, where they cannot tell it themselves.
    """
    check_workers(workers)
    total = length_hint(items) if total is None else total
    return track(_results(function, iter(items), total, workers), description, total or None)


def check_workers(workers: Workers) -> None:
    if isinstance(workers, Integral) and not isinstance(workers, bool):
        if int(workers) < 1:
            raise InputError(f"workers must be at least 1, not {workers}; leave it out to use all cores")
        if int(workers) > 16 and int(workers) > 4 * _cores():
            raise InputError(f"{workers} workers are too many for the {_cores()} cores of this machine")
    elif isinstance(workers, str):
        if not workers.rpartition(":")[0] or not workers.rpartition(":")[2].isdecimal():
            raise InputError(f"expected a scheduler's address like tcp://HOST:8786, but got {workers!r}")
    elif workers is not None and not (hasattr(workers, "submit") and hasattr(workers, "nthreads")):
        raise InputError(f"workers must be a count, a Dask client or a scheduler's address, not {workers!r}")


@dataclass(frozen=True)
class _Pool:
    submit: Callable[..., Future]
    width: Callable[[], int]  # asked again for each batch, since a cluster can grow


def _results(function: Callable[[T], R], items: Iterator[T], left: int, workers: Workers) -> Iterator[R]:
    pool: AbstractContextManager[_Pool] | None = None
    if _in_task.get():
        pass
    elif workers is None:
        spent, done = 0.0, 0
        for done, item in enumerate(items, 1):
            start = time.perf_counter()
            result = function(item)
            spent += time.perf_counter() - start
            yield result
            if _pays(spent, done, left - done if left else done):
                pool = _processes(min(_cores(), left - done) if left else _cores())
                break
        left = max(left - done, 0)
    elif isinstance(workers, int | Integral):
        if (count := min(int(workers), left or int(workers))) > 1 and not _in_foreign_worker():
            pool = _processes(count)
    elif isinstance(workers, str) or not workers.scheduler.address.startswith("inproc"):
        pool = _cluster(workers)  # workers inside this process would share its precision, and gain nothing
    if pool is None:
        yield from map(function, items)
    else:
        with pool as running:
            yield from _stream(running, function, items, left)


def _pays(spent: float, done: int, left: int) -> bool:
    """Whether processes would save more than they cost. A short start says too little about the rest."""
    ahead = spent / done * left
    if spent < BATCH_TIME or ahead < START_COST or left < 2 or _in_foreign_worker():
        return False
    return ahead * (1 - 1 / min(_cores(), left)) > START_COST


def _stream(pool: _Pool, function: Callable[[T], R], items: Iterator[T], left: int) -> Iterator[R]:
    import cloudpickle

    packed = cloudpickle.dumps(function)
    pending: deque[Future[tuple[list[R], float]]] = deque()
    size = 1
    while True:
        width = pool.width()
        while len(pending) < 3 * width:
            # Batches shrink towards the end, so that the workers finish together.
            batch = list(islice(items, min(size, 1 + left // (2 * width)) if left > 0 else size))
            if not batch:
                break
            left -= len(batch)
            pending.append(pool.submit(_run, packed, cloudpickle.dumps(batch)))
        if not pending:
            return
        results, seconds = pending.popleft().result()
        size = max(1, min(2 * size, LARGEST_BATCH, int(BATCH_TIME * len(results) / max(seconds, 1e-9))))
        yield from results


# A worker rebuilds the function once, with whatever it compiles, and not for each batch.
_unpack = lru_cache(maxsize=2)(pickle.loads)


def _run(packed: bytes, batch: bytes) -> tuple[list[object], float]:
    with _turn:
        token = _in_task.set(True)
        try:
            function, start = _unpack(packed), time.perf_counter()
            return [function(item) for item in pickle.loads(batch)], time.perf_counter() - start
        finally:
            _in_task.reset(token)


@contextmanager
def _processes(count: int) -> Iterator[_Pool]:
    """Local processes. Unlike multiprocessing's, loky's do not run the user's script again."""
    import loky

    executor = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
    try:
        yield _Pool(executor.submit, lambda: count)
    except loky.BrokenProcessPool as error:
        raise NoAnswer("a worker process died, perhaps for lack of memory; try fewer workers") from error
    finally:
        executor.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C, which reaches the whole process group, to the parent; and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # only there does an orphan get another parent
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(client: str | Client) -> Iterator[_Pool]:
    """A Dask cluster. Its scheduler gives the tasks of a lost worker to the others."""
    try:
        import distributed
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'saddlekit[dask]'") from None

    with ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(
                    distributed.Client(client, timeout=CONNECT_TIME, set_as_default=False)
                )
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach a Dask scheduler at {client}: {error}") from None
        if not client.nthreads():
            print("saddlekit: waiting for a worker to join the cluster", file=sys.stderr)
        try:
            yield _Pool(
                lambda *task: client.submit(*task, pure=False), lambda: max(1, len(client.nthreads()))
            )
        except (distributed.KilledWorker, distributed.comm.CommClosedError, CancelledError) as error:
            raise NoAnswer(f"the cluster could not finish the work: {error}") from None


def _in_foreign_worker() -> bool:
    """Whether the caller already runs in a pool of the user's own, whose cores are taken."""
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return sys.modules["distributed"].get_worker() is not None
    return multiprocessing.parent_process() is not None


@lru_cache(maxsize=1)
def _cores() -> int:
    import loky

    return int(loky.cpu_count())  # heeds affinity and container quotas
