"""The finished samples of a run, kept on disk as their moments."""

from __future__ import annotations

import hashlib
import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from saddlekit import files
from saddlekit.errors import InputError

from .statistics import Moments

FORMAT_VERSION = 1  # raise it when the file, or the way that samples are drawn, changes
INTERVAL = 5.0  # seconds between writes, which is the most that a killed run loses


@dataclass
class Checkpoint:
    """A temporary checkpoint is the product's own: it goes when the run ends, and never stops a run."""

    path: Path | None
    run: str
    temporary: bool = False
    written: float = field(default_factory=time.monotonic)

    @classmethod
    def of(
        cls, place: files.Place | bool, experiments: Sequence[object], samples: int, seed: int
    ) -> Checkpoint:
        """The checkpoint in a named file, in the user's cache for True, or nowhere for False."""
        run = hashlib.sha256(repr((seed, *experiments)).encode()).hexdigest()[:32]
        if place is True:
            from platformdirs import user_cache_path

            return cls(user_cache_path("saddlekit") / f"simulation-{run}-{samples}.json", run, temporary=True)
        return cls(None if place is False else Path(place), run)

    def read(self, samples: int) -> list[Moments] | None:
        if self.path is None:
            return None
        with self._forgiving():
            moments = self._parse(self.path)
            if (most := max((entry.count for entry in moments), default=0)) > samples:
                raise InputError(f"{self.path} already holds {most} samples; ask for at least as many")
            if done := sum(entry.count for entry in moments):
                print(f"saddlekit: resuming with {done} of {samples * len(moments)} samples", file=sys.stderr)
            return moments
        return None

    def _parse(self, path: Path) -> list[Moments]:
        try:
            stored = json.loads(path.read_bytes() or b"null")
            if stored is None:  # an empty file, as from mktemp
                return []
            if stored["checkpoint_format"] != FORMAT_VERSION:
                raise InputError(f"{path} is a checkpoint from another release of saddlekit")
            if stored["run"] != self.run:
                raise InputError(f"{path} belongs to a run with other parameters, sizes or seed")
            if stored["digest"] != _digest(stored["moments"]):
                raise InputError(f"the checkpoint {path} is damaged")
            return [Moments(n, np.array(origin), np.array(sums)) for n, origin, sums in stored["moments"]]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"{path} is not a simulation's checkpoint, and was left as it is") from None

    def write(self, moments: Sequence[Moments]) -> None:
        self.written = time.monotonic()
        if self.path is None:
            return
        rows = [[entry.count, entry.origin.tolist(), entry.sums.tolist()] for entry in moments]
        stored = {
            "checkpoint_format": FORMAT_VERSION,
            "run": self.run,
            "digest": _digest(rows),
            "moments": rows,
        }
        with self._forgiving():
            if self.temporary:
                files.make_folder(self.path.parent)
            files.write(self.path, json.dumps(stored))

    def write_if_due(self, moments: Sequence[Moments]) -> None:
        if time.monotonic() - self.written > INTERVAL:
            self.write(moments)

    @contextmanager
    def keeping(self, moments: Sequence[Moments]) -> Iterator[None]:
        """Save `moments` as they then stand, however the block ends."""
        if not self.temporary:
            self.write(moments)  # a bad path should show before the work, not after it
        finished = False
        try:
            yield
            finished = True
        finally:
            if finished and self.temporary and self.path:
                with suppress(OSError):
                    self.path.unlink()
            elif any(entry.count for entry in moments):
                self.write(moments)

    def _forgiving(self) -> AbstractContextManager[None]:
        return suppress(InputError) if self.temporary else nullcontext()


def _digest(rows: object) -> str:
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]
