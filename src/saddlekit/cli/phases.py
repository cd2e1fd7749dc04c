"""`critical`, `diagram` and `scaling`."""

from __future__ import annotations

import argparse

from saddlekit.cli.options import (
    Commands,
    Parser,
    add_command,
    assignments,
    given,
    single_range,
    split_assignment,
)
from saddlekit.errors import InputError
from saddlekit.results.base import Result

RANGE = "NAME=START:END"


def register(commands: Commands) -> None:
    parser = add_command(commands, "critical", "every transition in a range", _critical, plots=True)
    _add_ranges(parser, "the range")
    parser.add_argument("--where", action="append", metavar="EXPR", help="find the zeros of EXPR instead")
    parser.add_argument("--peak", action="append", metavar="EXPR", help="find the maxima of EXPR instead")
    parser.add_vertical_axis()

    parser = add_command(commands, "diagram", "the transition lines in a plane", _diagram, plots=True)
    _add_ranges(parser, "the horizontal axis, and then the vertical one")
    parser.add_argument("--where", action="append", metavar="EXPR", help="add the line where EXPR is zero")
    parser.add_argument("--all", action="store_true", help="add the lines that lie off the equilibrium")
    parser.add_workers()

    parser = add_command(
        commands, "scaling", "each quantity's leading law near a point", _scaling, plots=True
    )
    parser.add_model()
    parser.add_digits()
    parser.add_argument(
        "--as", dest="approach", required=True, metavar="NAME=POINT±", help="such as alpha=1- or T=inf"
    )
    parser.add_vertical_axis()


def _add_ranges(parser: Parser, about: str) -> None:
    parser.add_model()
    parser.add_digits()
    parser.add_over(RANGE, about)


def _range(name: str, text: str) -> tuple[str, str, str]:
    parts = text.split(":")
    # A sweep's count does no harm: the lines are followed, not sampled.
    if len(parts) < 2 or (parts[2:] and not parts[2].strip().isdecimal()) or parts[3:] not in ([], ["log"]):
        raise InputError(f"expected --over {RANGE}, but got {name}={text}")
    return name, parts[0], parts[1]


def _critical(args: argparse.Namespace) -> Result:
    options = given(args, "digits", "arithmetic", "where", "peak")
    return args.load(args.model).critical(*_range(*single_range(args, RANGE)), assignments(args), **options)


def _diagram(args: argparse.Namespace) -> Result:
    if len(args.over) != 2:
        raise InputError(f"a diagram takes two --over {RANGE}, one for each axis")
    ranges = (_range(*split_assignment(text, f"--over {RANGE}")) for text in args.over)
    options = given(args, "digits", "arithmetic", "where", "workers")
    return args.load(args.model).diagram(*ranges, assignments(args), all=args.all, **options)


def _scaling(args: argparse.Namespace) -> Result:
    name, point = split_assignment(args.approach, "--as NAME=POINT- or NAME=POINT+")
    return args.load(args.model).scaling(
        name, point, assignments(args), **given(args, "digits", "arithmetic")
    )
