"""Judge `solve` on seeded landscapes whose global minima are known.

    python scripts/landscapes.py [--count N] [--first SEED] [--jobs J]
    python scripts/landscapes.py --seed S

The exit status is 1 if any answer is wrong, or if more than 1% are declined. Times are CPU seconds, and
include reading and compiling the model.
"""

import argparse
import signal
import sys
import time
from collections import defaultdict
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.landscapes import Verdict, judge, landscape

OUTCOMES = ("right", "declined", "wrong")


class Overdue(BaseException):
    """Not an Exception, so that no solver takes it for a failure of its own."""


class Trial(NamedTuple):
    seed: int
    groups: dict[str, list]
    verdict: Verdict
    seconds: float
    report: str


def overdue(*_):
    raise Overdue


def trial(seed, args):
    case = landscape(seed, args.spelling, args.declared)
    signal.signal(signal.SIGPROF, overdue)
    with threadpool_limits(1):
        start = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_PROF, args.limit, 1)
            verdict = judge(case)
        except Overdue:
            verdict = Verdict("declined", "out of time", f"stopped after {args.limit:g} s")
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        seconds = time.process_time() - start
    groups = {
        "family": [case.family],
        "variables": [len(case.names)],
        "disguise": list(case.disguises) or ["none"],
        "search": [verdict.search],
        "total": ["all"],
    }
    lines = [f"# seed {seed}, {case.family}: {verdict.outcome}, search {verdict.search}, {seconds:.2f} s"]
    for one in case.minima:
        place = "".join(
            f"{name} = {float(at):.12g}, " for name, at in zip(case.names, one.place, strict=True)
        )
        lines.append(f"# true:  {place}free_energy = {float(one.value):.12g}")
    return Trial(seed, groups, verdict, seconds, "\n".join([*lines, f"# found: {verdict.detail}", case.text]))


def summarise(trials):
    for heading in trials[0].groups:
        groups = defaultdict(list)
        for one in trials:
            for key in one.groups[heading]:
                groups[key].append(one)
        print(f"\n{heading:14}{''.join(f'{name:>9}' for name in OUTCOMES)} median s   most s    sum s")
        for key, group in sorted(groups.items()):
            counts = "".join(f"{sum(one.verdict.outcome == name for one in group):9}" for name in OUTCOMES)
            times = [one.seconds for one in group]
            print(f"{key!s:14}{counts}{np.median(times):9.2f}{max(times):9.2f}{sum(times):9.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=200, metavar="N")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--jobs", type=int, default=1, metavar="J")
    parser.add_argument("--seed", type=int, metavar="S", help="show this one")
    parser.add_argument("--spelling", type=int, default=0, metavar="K", help="other names, starts and order")
    parser.add_argument("--declared", action="store_true", help='write extremum = "min" on each variable')
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a case is declined")
    parser.add_argument("--slowest", type=int, default=3, help="how many of the slowest to show")
    args = parser.parse_args()
    if min(args.count, args.jobs) < 1 or min(args.first, args.seed or 0, args.spelling, args.limit) < 0:
        parser.error("the count and the jobs must be positive, and the other numbers not negative")
    if args.seed is not None:
        print((one := trial(args.seed, args)).report)
        return int(one.verdict.outcome != "right")

    trials, start = [], time.perf_counter()
    with Pool(args.jobs, maxtasksperchild=250) as pool:  # SymPy's caches grow
        for one in pool.imap_unordered(partial(trial, args=args), range(args.first, args.first + args.count)):
            trials.append(one)
            if one.verdict.outcome != "right":
                print(one.report, flush=True)
    print("# The slowest\n")
    for one in sorted(trials, key=lambda one: -one.seconds)[: args.slowest]:
        print(one.report)
    summarise(trials)
    seeds = {name: sorted(one.seed for one in trials if one.verdict.outcome == name) for name in OUTCOMES[1:]}
    print(f"\n{time.perf_counter() - start:.0f} s on the clock")
    for name, found in seeds.items():
        print(f"{name}:", *found or ["none"])
    return int(bool(seeds["wrong"]) or len(seeds["declined"]) > len(trials) / 100)


if __name__ == "__main__":
    sys.exit(main())
