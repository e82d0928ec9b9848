"""`emcom report`"""

import argparse
from pathlib import Path

from emcom.metrics.command import (
    add_log_arguments,
    add_scoring_arguments,
    reading_options,
    scoring_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="RUN_OR_SWEEP", help="or a study, or a log file"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE.html",
        help="default: report.html in the folder, or NAME.report.html beside the file",
    )
    parser.add_argument(
        "--figures",
        type=Path,
        metavar="DIR",
        help="save each chart there as PDF, SVG, PNG and CSV (default for a sweep: its figures/)",
    )
    add_log_arguments(parser)
    add_scoring_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from ..report.pages import write_report

    options = reading_options(args) | scoring_options(args)
    with Console(stderr=True).status("Writing the report"):
        page = write_report(args.source, args.out, getattr(args, "figures", None), **options)
    print(page)
