"""The command `iterate`."""

from __future__ import annotations

import argparse

from saddlekit.cli.options import Commands, add_command, assignments, given, split_assignment
from saddlekit.results.base import Result


def register(commands: Commands) -> None:
    summary = "iterate the derived equations in float64; -o FILE.csv and --plot give the trajectory"
    parser = add_command(commands, "iterate", summary, _iterate, plots=True)
    parser.add_model()
    parser.add_argument(
        "--start", action="append", default=[], metavar="NAME=VALUE", help="start an order parameter; repeats"
    )
    parser.add_argument("--damping", metavar="D", help="the share of the old value to keep (default 0)")
    parser.add_argument("--steps", type=int, metavar="N", help="the most steps to take (default 1000)")
    parser.add_argument("--tolerance", metavar="T", help="stop at this relative change (default 1e-14)")
    parser.add_argument("--over", metavar="NAME=FROM:TO:COUNT", help="give the raw last iterates on a grid")


def _iterate(args: argparse.Namespace) -> Result:
    options = given(args, "damping", "steps", "tolerance")
    start = dict(split_assignment(text, "--start NAME=VALUE") for text in args.start)
    over = split_assignment(args.over, "--over NAME=FROM:TO:COUNT") if args.over else None
    return args.load(args.model).iterate(assignments(args), start=start, over=over, **options)
