"""An HTML report that opens offline, with each figure's image and data beside it."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from latex2mathml.converter import convert
from matplotlib.figure import Figure, SubFigure

from saddlekit import files
from saddlekit.results.plots import figure
from saddlekit.results.table import Table

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .15rem .7rem; border-bottom: 1px solid #ddd; }
figure { margin: 1.5rem 0; } img { max-width: 100%; max-height: 34rem; } figcaption { font-size: 14px; }
math[display="block"] { overflow-x: auto; padding: .4rem 0; }
"""


@dataclass
class Section:
    """A report, or a part of one. Its prose is the project's own, with mathematics between dollar signs."""

    folder: Path
    parts: list[str] = field(default_factory=list)

    def heading(self, text: str, level: int = 2) -> None:
        self.parts.append(f"<h{level}>{_prose(text)}</h{level}>")

    def text(self, text: str) -> None:
        self.parts.append(f"<p>{_prose(text)}</p>")

    def link(self, text: str, target: str) -> None:
        self.parts.append(f'<p><a href="{escape(target)}">{_prose(text)}</a></p>')

    def equation(self, latex: str) -> None:
        self.parts.append(convert(latex, display="block"))

    def table(self, table: Table) -> None:
        self.parts.append(table.html())

    def figure(self, name: str, drawing: Figure | SubFigure, caption: str, data: Table) -> None:
        """Write NAME.png and NAME.csv, and show them."""
        files.write(self.folder / f"{name}.png", figure.render(drawing, "png", dpi=130))
        files.write(self.folder / f"{name}.csv", data.csv())
        self.parts.append(
            f'<figure><img src="{name}.png" alt="{escape(caption)}">'
            f'<figcaption>{_prose(caption)} <a href="{name}.csv">Data</a></figcaption></figure>'
        )

    def write(self, path: Path, title: str) -> None:
        head = f'<head><meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style></head>'
        body = "\n".join([f"<h1>{escape(title)}</h1>", *self.parts])
        files.write(path, f'<!doctype html>\n<html lang="en">{head}\n<body>{body}\n</body></html>\n')


def _prose(text: str) -> str:
    return "".join(convert(piece) if i % 2 else escape(piece) for i, piece in enumerate(text.split("$")))
