"""`saddlekit simulate`."""

from __future__ import annotations

import argparse

from saddlekit.cli.options import Commands, add_command, assignments, given, split_assignment
from saddlekit.errors import InputError
from saddlekit.results.base import Result


def register(commands: Commands) -> None:
    summary = "average over drawn data of finite size, beside the theory"
    parser = add_command(commands, "simulate", summary, _simulate, plots=True)
    parser.add_model()
    add = parser.add_argument
    about = "unknowns; several extrapolate in 1/N"
    add("--size", type=_sizes, nargs="+", action="extend", metavar="N", help=about)
    add("--samples", type=int, metavar="K", help="data sets to draw at each size")
    add("--seed", type=int, default=0, metavar="S", help="fixes every number (default 0)")
    add("--over", action="append", default=[], metavar="NAME=START:END:COUNT", help="sweep one parameter")
    add("--steps", type=int, metavar="T", help="of message passing (default: until the prediction settles)")
    about = "measure a regression model's density of states"
    add("--microcanonical", action="store_const", dest="ensemble", const="microcanonical", help=about)
    add("--checkpoint", metavar="FILE", help="keep finished samples here, to resume or to add more")
    parser.add_vertical_axis()
    parser.add_workers()


def _sizes(text: str) -> list[int]:
    parts = text.strip(",").split(",")
    if not all(part.strip().isdecimal() and len(part) < 20 for part in parts):
        raise argparse.ArgumentTypeError(f"expected whole numbers like 100 200 400, but got {text!r}")
    if any(part.startswith("0") for part in parts[1:]):
        raise argparse.ArgumentTypeError(f"a comma separates sizes, so write {text.replace(',', '')}")
    return list(map(int, parts))


def _simulate(args: argparse.Namespace) -> Result:
    values = assignments(args)
    for text in args.over:
        name, grid = split_assignment(text, "--over NAME=START:END:COUNT")
        if ":" not in grid:
            raise InputError(f"expected --over NAME=START:END:COUNT, but got {text!r}")
        if name in values:
            raise InputError(f"{name} is varied, so it cannot also be set")
        values[name] = grid
    sizes = args.size and [size for group in args.size for size in group]
    options = given(args, "samples", "seed", "steps", "workers", "ensemble")
    return args.load(args.model).simulate(values, size=sizes, checkpoint=args.checkpoint or True, **options)
