"""Making and saving figures, without touching matplotlib's global state."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from saddlekit import files
from saddlekit.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure
else:
    Axes = object  # for annotations, since matplotlib is slow to load

FORMATS = ("png", "svg", "pdf")
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def new_figure(rows: int = 1, columns: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure in the house style, and its axes row by row."""
    from matplotlib.figure import Figure

    size = (5.6, 4.0) if rows * columns == 1 else (4.0 * columns, 3.2 * rows)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in axes:
        ax.set_prop_cycle(color=COLOURS)
        ax.tick_params(which="both", direction="in")
    return figure, axes


def plain(text: str) -> str:
    """A user's text as a label, with its dollar signs kept from starting mathematics."""
    return text.replace("$", r"\$")


def image_format(path: files.Place) -> str:
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise InputError(f"cannot tell the image format of {path}: end its name in .png, .svg or .pdf")
    return kind


def render(figure: Figure | SubFigure, kind: str, dpi: int = 160) -> bytes:
    buffer = io.BytesIO()
    figure.figure.savefig(buffer, format=kind, dpi=dpi)
    return buffer.getvalue()


def save(figure: Figure | SubFigure, path: files.Place) -> None:
    files.write(path, render(figure, image_format(path)))
