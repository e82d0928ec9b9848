"""`emcom data birds`"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["birds"], help="birds: CUB-200-2011, 1.2 GB")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: emcom's cache folder")
    parser.add_argument("--url", help="a mirror of the archive")
    parser.add_argument("--md5", help="the archive's checksum, if the mirror's differs")


def run(args: argparse.Namespace) -> None:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

    from emcom.envs.cache import cache_dir
    from emcom.envs.worlds.photos.download import CUB_MD5, CUB_URL, download_cub

    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("CUB-200-2011", total=None)
        folder = download_cub(
            args.out or cache_dir(),
            args.url or CUB_URL,
            args.md5 or CUB_MD5,
            lambda done, total: bar.update(task, completed=done, total=total),
        )
    print(f"CUB is in {folder}" + ("; pass that as --data-dir" if args.out else ""))
