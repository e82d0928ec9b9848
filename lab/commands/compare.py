"""`emcom compare`"""

import argparse
import json

from emcom.metrics.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUNS", help="a sweep, a folder of runs, or a quoted pattern")
    add("--vs", nargs="+", metavar="RUNS", help="the second set, where each has several paths")
    add("--by", metavar="SETTING", help="compare the values of this setting or axis instead")
    add("--baseline", metavar="VALUE", help="with --by; default: the smallest value, or the first")
    add("--scores", nargs="+", metavar="KEY", help="default: the accuracies and the main scores")
    add("--where", action="append", metavar="SETTING=VALUE", help="keep only these runs")
    add("--converged-only", action="store_true", help="leave out the runs that did not converge")
    add("--allow-confounds", action="store_true", help="even if presets set the sides apart too")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="print one JSON object")
    form("--latex", action="store_true", help="print a LaTeX table")
    parser.epilog = "Give two sets of runs, A and B, or one set with --by."


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from ..comparing.compare import compare

    if args.by or args.vs:
        sides = [args.runs, args.vs]
    elif len(args.runs) == 2:
        sides = [args.runs[:1], args.runs[1:]]
    else:
        raise InputError(
            "give two sets of runs, as in `emcom compare runs/small-* --vs runs/large-*`, or name "
            "the setting that tells them apart with --by"
        )
    a, b = (side[0] if side and len(side) == 1 else side for side in sides)
    result = compare(
        a,
        b,
        by=args.by,
        baseline=args.baseline,
        scores=args.scores,
        where=args.where,
        converged_only=args.converged_only,
        allow_confounds=args.allow_confounds,
    )
    if args.json:
        print(json.dumps(result.to_json(), indent=2))
    elif args.latex:
        print(result.to_latex())
    else:
        Console().print(result)
