"""`emcom sweep`"""

import argparse
from pathlib import Path

from emcom.metrics.terminal.printing import printable


def add_placement_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the same one again goes on")
    add("--backend", default="local", choices=["local", "ray"], help="default: local processes")
    add("--address", metavar="HOST:PORT", help="a running Ray cluster; default: a private one")
    add("--workers", type=int, metavar="N", help="local processes; default: one a core")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.toml", help="settings, seeds and a [grid]")
    add_placement_arguments(parser)
    parser.add_argument(
        "--no-compile",
        action="store_true",
        help="do not use the compiled engine; train every cell in PyTorch, which is slower",
    )


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from emcom.metrics.terminal.text_tables import plain_table

    from ..sweeps.folder import SweepFolder
    from ..sweeps.grid import read_sweep
    from ..sweeps.overview import brought_along, overview
    from ..sweeps.runner import Placement, run_sweep

    placement = Placement(args.backend, args.address, args.workers)
    sweep, folder = read_sweep(args.file), SweepFolder(args.out)
    table = run_sweep(sweep, folder, placement, compiled=not args.no_compile)
    means = overview(table, sweep, unused=folder.unused())
    Console().print(plain_table(means.headings, means.rows, means.title))
    if besides := brought_along(table, sweep):
        print(printable(besides))
    print(f"{len(table):,} cells in {printable(args.out / 'results.csv')} and results.parquet")
