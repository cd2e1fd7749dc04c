"""`saddlekit paper`."""

from __future__ import annotations

import argparse

from saddlekit.cli.options import Commands
from saddlekit.results.base import Result


def register(commands: Commands) -> None:
    summary = "regenerate the equations, figures and findings of Murayama's paper"
    parser = commands.add_parser("paper", help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(run=_paper, plot=None, output=None)
    parser.add_argument("--json", action="store_true", help="print the list of files as JSON")
    parser.add_argument(
        "-o", "--output", dest="folder", required=True, metavar="DIR", help="the folder for index.html"
    )
    parser.add_argument("--model", metavar="FILE", help="an edited copy of linear_regression")


def _paper(args: argparse.Namespace) -> Result:
    from saddlekit.paper import regenerate

    return regenerate(args.folder, args.model)
