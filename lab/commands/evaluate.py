"""`emcom evaluate`"""

import argparse
import json

from .flags import parse_settings

TAKES_SETTINGS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run folder")
    add("--env", metavar="ID", help="play this game instead, with the run's channel and data")
    add("--listener", metavar="OTHER_RUN", help="cross-play: take the listener from this run")
    add("--rounds", type=int, metavar="N", help="default: the run's own test set")
    add("--sample", action="store_true", help="sample messages instead of taking the likeliest")
    add("--device", default="auto", metavar="D", help="auto (default), cpu, cuda or mps")
    add("--json", action="store_true", help="print one JSON object")
    parser.epilog = "After RUN, a game's settings are flags too, such as --noise or --data-dir."


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from ..runs.evaluation import evaluate
    from .display import evaluation_report

    result = evaluate(
        args.run,
        args.env,
        args.listener,
        args.rounds,
        args.sample,
        device=args.device,
        **parse_settings(args.settings),
    )
    if args.json:
        print(json.dumps(result, indent=2))
    else:
        Console().print(evaluation_report(result))
