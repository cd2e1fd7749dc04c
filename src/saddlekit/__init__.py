"""Write a free energy once; get its equations, solutions and transitions to any number of digits."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saddlekit.errors import InputError, NoAnswer, SaddlekitError

if TYPE_CHECKING:
    from saddlekit import fields, paper
    from saddlekit.composition.ingredients import Channel, Prior
    from saddlekit.linear_model import glm
    from saddlekit.model import Model, load
    from saddlekit.symbolic.language.writer import H, gauss

__version__ = "0.1.0"
__all__ = [
    "Channel",
    "H",
    "InputError",
    "Model",
    "NoAnswer",
    "Prior",
    "SaddlekitError",
    "fields",
    "gauss",
    "glm",
    "load",
    "paper",
]

# Loaded on first use, so that importing the package does not import SymPy.
_HOME = {
    "Channel": "composition.ingredients",
    "H": "symbolic.language.writer",
    "Model": "model",
    "Prior": "composition.ingredients",
    "gauss": "symbolic.language.writer",
    "glm": "linear_model",
    "load": "model",
}


def load_ipython_extension(ipython: Any) -> None:
    """`%load_ext saddlekit`: the `%saddle` and `%%saddle` magics, and tab completion."""
    from saddlekit.notebook import completion, interrupt, magics

    ipython.register_magics(magics.SaddleMagics)
    completion.install(ipython)
    interrupt.install(ipython)


def __getattr__(name: str) -> Any:
    if name in _HOME:
        return getattr(import_module(f"saddlekit.{_HOME[name]}"), name)
    if name in __all__:
        return import_module(f"saddlekit.{name}")
    raise AttributeError(f"module 'saddlekit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
