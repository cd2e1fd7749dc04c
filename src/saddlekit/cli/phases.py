"""`critical`, `diagram` and `scaling`."""

from __future__ import annotations

import argparse
from typing import Any

from saddlekit.cli.options import Parser, add_command, add_model, assignments, split_assignment
from saddlekit.cli.solve import add_digits, add_vertical_axis, single_range
from saddlekit.cli.workers import add_workers, workers
from saddlekit.errors import InputError
from saddlekit.results.base import Result

RANGE = "NAME=START:END"


def register(commands: Any) -> None:
    parser = add_command(commands, "critical", "every transition in a range", _critical, plots=True)
    _add_ranges(parser, "the range")
    parser.add_argument("--where", action="append", metavar="EXPR", help="find the zeros of EXPR instead")
    parser.add_argument("--peak", action="append", metavar="EXPR", help="find the maxima of EXPR instead")
    add_vertical_axis(parser)
    parser.set_defaults(plot_options=lambda args: {"y": args.y})

    parser = add_command(commands, "diagram", "the transition lines in a plane", _diagram, plots=True)
    _add_ranges(parser, "the horizontal axis, and then the vertical one")
    parser.add_argument("--where", action="append", metavar="EXPR", help="add the line where EXPR is zero")
    add_workers(parser)

    parser = add_command(
        commands, "scaling", "each quantity's leading law near a point", _scaling, plots=True
    )
    add_model(parser)
    add_digits(parser)
    parser.add_argument(
        "--as", dest="approach", required=True, metavar="NAME=POINT±", help="such as alpha=1- or T=inf"
    )
    add_vertical_axis(parser)
    parser.set_defaults(plot_options=lambda args: {"y": args.y})


def _add_ranges(parser: Parser, about: str) -> None:
    add_model(parser)
    add_digits(parser)
    parser.add_argument("--over", required=True, action="append", metavar=RANGE, help=about)


def _range(name: str, text: str) -> tuple[str, str, str]:
    parts = text.split(":")
    # A sweep's count does no harm: the lines are followed, not sampled.
    if len(parts) < 2 or (parts[2:] and not parts[2].strip().isdecimal()) or parts[3:] not in ([], ["log"]):
        raise InputError(f"expected --over {RANGE}, but got {name}={text}")
    return name, parts[0], parts[1]


def _critical(args: argparse.Namespace) -> Result:
    options = {"digits": args.digits, "arithmetic": args.arithmetic, "where": args.where, "peak": args.peak}
    return args.load(args.model).critical(*_range(*single_range(args, RANGE)), assignments(args), **options)


def _diagram(args: argparse.Namespace) -> Result:
    if len(args.over) != 2:
        raise InputError(f"a diagram takes two --over {RANGE}, one for each axis")
    ranges = (_range(*split_assignment(text, f"--over {RANGE}")) for text in args.over)
    options = {
        "digits": args.digits,
        "arithmetic": args.arithmetic,
        "where": args.where,
        "workers": workers(args),
    }
    return args.load(args.model).diagram(*ranges, assignments(args), **options)


def _scaling(args: argparse.Namespace) -> Result:
    name, point = split_assignment(args.approach, "--as NAME=POINT- or NAME=POINT+")
    return args.load(args.model).scaling(
        name, point, assignments(args), digits=args.digits, arithmetic=args.arithmetic
    )
