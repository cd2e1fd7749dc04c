"""`saddlekit simulate`."""

from __future__ import annotations

import argparse
from typing import Any

from saddlekit.cli.options import add_command, add_model, assignments, split_assignment
from saddlekit.cli.workers import add_workers, workers
from saddlekit.errors import InputError
from saddlekit.results.base import Result


def register(commands: Any) -> None:
    summary = "average over drawn data of finite size, beside the theory"
    parser = add_command(commands, "simulate", summary, _simulate, plots=True)
    add_model(parser)
    add = parser.add_argument
    add(
        "--size",
        type=_sizes,
        nargs="+",
        action="extend",
        metavar="N",
        help="unknowns; several extrapolate in 1/N",
    )
    add("--samples", type=int, metavar="K", help="data sets to draw at each size")
    add("--seed", type=int, default=0, metavar="S", help="fixes every number (default 0)")
    add("--over", action="append", default=[], metavar="NAME=START:END:COUNT", help="sweep one parameter")
    add("--steps", type=int, metavar="T", help="of message passing (default: until the prediction settles)")
    add("--microcanonical", action="store_true", help="measure a regression model's density of states")
    add("--checkpoint", metavar="FILE", help="keep finished samples here, to resume or to add more")
    add("--y", action="append", metavar="NAME", help="a quantity to plot; repeats")
    add_workers(parser)
    parser.set_defaults(plot_options=lambda args: {"y": args.y})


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
    return args.load(args.model).simulate(
        values,
        size=args.size and [size for group in args.size for size in group],
        samples=args.samples,
        seed=args.seed,
        steps=args.steps,
        ensemble="microcanonical" if args.microcanonical else "canonical",
        checkpoint=args.checkpoint or True,
        workers=workers(args),
    )
