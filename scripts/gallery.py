"""Redraw the figures of docs/gallery.md by running the commands on that page.

Usage: python scripts/gallery.py [MODEL ...]
"""

from __future__ import annotations

import io
import re
import shlex
import sys
from pathlib import Path

from PIL import Image

from saddlekit import files
from saddlekit.cli.main import build_parser
from saddlekit.cli.options import given
from saddlekit.results.plots.figure import render

DOCS = Path(__file__).resolve().parent.parent / "docs"
DPI, COLOURS = 90, 64  # keep each file small


def main(chosen: list[str]) -> None:
    for command in re.findall(r"^saddlekit (.+)$", (DOCS / "gallery.md").read_text("utf-8"), re.MULTILINE):
        args = build_parser().parse_args(shlex.split(command, comments=True))
        if not chosen or args.model in chosen:
            figure = args.run(args).draw(None, **given(args, *args.plot_options)).figure
            image, small = Image.open(io.BytesIO(render(figure, "png", DPI))), io.BytesIO()
            image.convert("RGB").quantize(COLOURS).save(small, "png", optimize=True)
            files.write(DOCS / "gallery" / args.plot, small.getvalue())
            print(args.plot, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
