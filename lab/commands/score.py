"""`emcom score`, which the metrics define so that they have it when installed alone."""

import argparse

from emcom.metrics import command

add_arguments = command.add_arguments


def run(args: argparse.Namespace) -> None:
    from pathlib import Path

    if folders := [path for path in args.logs if Path(path).is_dir()]:
        from ..runs.training.packed import open_run

        for folder in folders:
            open_run(folder)
    command.run(args)
