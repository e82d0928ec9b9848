"""`emcom reproduce`"""

import argparse
import json
import re

from emcom.metrics.terminal.printing import printable

from ..studies import STUDIES
from .flags import parse_settings
from .sweep import add_placement_arguments

TAKES_SETTINGS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help=", ".join(STUDIES))
    add_placement_arguments(parser)
    add("--quick", action="store_true", help="a small version, to see that it runs")
    add("--preset", default="fast", choices=["fast", "plain", "paper"], help="default: fast")
    add("--seeds", type=int, metavar="N", help="runs of each case; default: the study's own")
    add("--first-seed", type=int, default=0, metavar="N", help="where the seeds start; default: 0")
    add("--data", choices=["shapeworld", "birds"], help="default: both, if there are photographs")
    add(
        "--data-dir",
        metavar="DIR",
        help="the photographs for Birds, or the colour survey's term.txt",
    )
    add("--captions", metavar="DIR", help="ideal-language: a folder of .txt files for each class")
    add("--json", action="store_true", help="print the findings as one JSON object")
    parser.epilog = "After STUDY, the runs' settings are flags too, such as --activation relu."


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from ..analysis.terminal import findings_report
    from ..studies.reproduction import reproduce

    names = ["quick", "preset", "seeds", "first_seed", "data", "captions"]
    names += ["backend", "address", "workers"]
    options = {name: getattr(args, name) for name in names}
    settings = parse_settings(args.settings) | (
        {"data_dir": args.data_dir} if args.data_dir else {}
    )
    if isinstance(settings.get("attributes"), str):  # A list, since cells' ids come from it.
        settings["attributes"] = re.findall(r"[^\s,()\[\]]+", settings["attributes"])
    findings = reproduce(args.study, args.out, **settings | options)
    if args.json:
        print(json.dumps({"study": args.study} | findings.to_json(), indent=2))
    else:
        Console().print(findings_report(findings))
        out = args.out
        print(printable(f"The figures are in {out / 'figures'}. For a page: emcom report {out}"))
