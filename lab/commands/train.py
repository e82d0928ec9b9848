"""`emcom train`"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from emcom.envs.parts import part_title
from emcom.metrics.errors import InputError

from .flags import parse_settings

TAKES_SETTINGS = True
_MAIN_SETTINGS = {
    "--env": ("ID", "the game, which `emcom list` shows, or module:function"),
    "--learner": ("NAME", "ratio-pg, gumbel, reinforce, sb3-ppo, team-ppo, dial or module:Class"),
    "--network": ("NAME", "mlp, split-mlp, gru, lstm, transformer or module:Class"),
    "--preset": ("NAME", "fast (default), plain or paper"),
    "--seed": ("N", "default: 0"),
    "--steps": ("N", "the default suits the game"),
    "--data-dir": ("DIR", "the photographs of a Birds game"),
    "--device": ("D", "auto (default), cpu, cuda or mps"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, (metavar, text) in _MAIN_SETTINGS.items():
        parser.add_argument(flag, metavar=metavar, help=text)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder in runs/")
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="flags override it")
    parser.add_argument(
        "--resume", type=Path, metavar="DIR", help="finish a run, or with --steps train it on"
    )
    parser.add_argument(
        "--json", action="store_true", help="print the summary, or the settings, as JSON"
    )
    parser.add_argument(
        "--settings",
        dest="list_settings",
        action="store_true",
        help="list the settings that the run would read, and where each comes from, and stop",
    )
    parser.epilog = "Every setting is also a flag, such as --vocab-size 6 or --data FILE.csv."


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from ..runs.config import resolve
    from ..runs.folder.run_folder import RunFolder
    from ..runs.training.packed import open_run
    from . import display, team_display
    from .settings_list import print_settings

    names = (flag[2:].replace("-", "_") for flag in _MAIN_SETTINGS)
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    given |= parse_settings(args.settings)
    if args.resume:
        folder = open_run(args.resume)
        changes = _changes_on_resuming(folder, given, args)
        places = {k: v for k, v in changes.items() if k not in ("steps", "patience")}
        flags = folder.config(**places).flags["learner"]
        config = folder.config(**places | {flags[k]: changes[k] for k in changes.keys() - places})
    else:
        config = _from_file(args.config, given) if args.config else resolve(given)
    if args.list_settings:
        return print_settings(config, args.json)
    if not args.resume:
        folder = RunFolder.for_new_run(args.out, config)

    from ..runs.training.loop import train_alone
    from ..runs.training.starting import reopen_run, start_run

    if args.resume:
        trainer = reopen_run(
            folder, changes.pop("steps", None), changes.pop("patience", None), changes
        )
    else:
        trainer = start_run(config, folder)
    config = trainer.config
    shown = team_display if config.has_turns else display
    if trainer.has_work:
        Console(stderr=True).print(shown.opening_lines(config, trainer.learner))
    try:
        with display.training_bar(config) as watch:
            summary = train_alone(trainer, watch)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Go on with: emcom train --resume {folder.path}") from None
    if args.json:
        print(json.dumps(summary | {"run": str(folder.path)}, indent=2))
    else:
        Console().print(shown.run_report(config, folder, summary))


def _from_file(path: Path, given: dict[str, Any]) -> Any:
    from ..runs.config import resolve, resolve_stored
    from ..runs.config.files import read_config
    from ..runs.folder.run_folder import RunFolder

    stored, resolved = read_config(path)
    if not resolved:
        return resolve(given, file=stored)
    for name in ("env", "learner", "preset"):
        if _title(given.get(name, stored.get(name)), name) != _title(stored.get(name), name):
            raise InputError(
                f"{path} fixes every setting for {name} {stored.get(name)!r}, so --{name} would "
                "have no sound effect; drop that flag, or list only your own settings in the file"
            )
    folder = RunFolder(path.parent)
    is_runs_own = path == folder.config_file
    stored |= folder.kept() if is_runs_own else {}
    config = resolve_stored(stored, given, may_lack_parts=False)
    record = folder.record() if is_runs_own else {}
    chosen = frozenset({*record["chosen"], *given}) if record.get("chosen") else None
    return replace(config, asked=frozenset({*given, *record.get("unused", {})}), chosen=chosen)


def _title(value: Any, setting: str) -> Any:
    """A learner of the user's may since have moved to a module."""
    return part_title(str(value)) if setting == "learner" else value


def _changes_on_resuming(
    folder: Any, given: dict[str, Any], args: argparse.Namespace
) -> dict[str, Any]:
    """A run goes on with its own settings. Only its length, device and files' places may change."""
    from emcom.envs.rounds import ROLES

    from ..runs.folder.inputs import take_moved

    changes = take_moved(folder, given)
    flags = folder.config(**changes).flags["learner"]
    free = {"steps": flags["steps"], "patience": flags["patience"], "device": "device"}
    flagged = changes | {flag: given[flag] for flag in free.values() if flag in given}
    # A flag may repeat the partner that the run began with, though the run plays its own copy.
    began = {role: seat for role, seat in folder.settings().items() if role in ROLES} | flagged
    other_folder = args.out and args.out.resolve() != folder.path.resolve()
    if (
        args.config
        or other_folder
        or folder.config(**began | given).values() != folder.config(**began).values()
    ):
        raise InputError(
            "--resume goes on with the run's own settings and folder, and only --steps and "
            f"--patience may change; or start a new run with --config {folder.config_file}"
        )
    return changes | {name: given[flag] for name, flag in free.items() if flag in given}
