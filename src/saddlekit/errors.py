"""The errors that users see."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral


class SaddlekitError(Exception):
    """An error whose message says everything, so front ends show no traceback."""

    exit_status = 1

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class InputError(SaddlekitError, ValueError):
    """A mistake in a model, a data file or an option."""

    exit_status = 2


class NoAnswer(SaddlekitError):
    """The question is well put, but has no answer whose digits can be vouched for."""


def whole(value: object, name: str, low: int, high: int) -> int:
    """An option that must be a whole number in a range."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r:.60}")
    return int(value)


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    folded = {other.casefold(): other for other in reversed(names)}
    if close := get_close_matches(name.casefold(), folded, n=1, cutoff=0.5):
        return f"did you mean {folded[close[0]]!r}?"
    return f"the choices are {', '.join(names[:30])}" if names else "there are none"


class UnknownName(InputError, KeyError):
    __str__ = InputError.__str__


def known_name(name: str, known: Collection[str], kind: str = "quantity") -> str:
    """The name, if there is such a thing of this kind."""
    if name not in known:
        raise UnknownName(f"unknown {kind} {name!r}; {suggestion(str(name), known)}")
    return name
