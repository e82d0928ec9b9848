"""`emcom data birds`, and `emcom data wcs`"""

import argparse
from pathlib import Path

from emcom.metrics.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    sets = "birds: CUB-200-2011, 1.2 GB; wcs: the World Color Survey's namings, 11 MB"
    add("name", choices=["birds", "wcs"], help=sets)
    add("--out", type=Path, metavar="DIR", help="default: emcom's cache folder")
    add("--url", help="a mirror of the archive, or of term.txt")
    add("--md5", help="birds: the archive's checksum, if the mirror's differs")
    add("--from", dest="copy", type=Path, metavar="PATH", help="wcs: your own term.txt")


def run(args: argparse.Namespace) -> None:
    (_birds if args.name == "birds" else _survey)(args)


def _survey(args: argparse.Namespace) -> None:
    from emcom.envs.worlds.colors import survey

    if args.md5 or (args.copy and args.url):
        raise InputError("wcs takes either --url or --from, and no --md5")
    source = args.copy or args.url or survey.WCS_URL
    file, languages, complete = survey.store_survey(source, args.out or survey.survey_folder())
    print(f"{languages} languages, {complete} with {survey.FEWEST_NAMINGS} answers for every chip")
    print(f"The namings are in {file}" + ("; pass that as --data-dir" if args.out else ""))


def _birds(args: argparse.Namespace) -> None:
    if args.copy:
        raise InputError("--from is for wcs; give your own copy of CUB to a run as --data-dir")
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
