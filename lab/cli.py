"""The `emcom` command: pick a sub-command, and turn a user's mistake into exit code 2."""

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import version
from typing import Any, NoReturn, TextIO, cast

from emcom.metrics.errors import InputError, explain_os_error, unknown_name
from emcom.metrics.printing import printable, tolerate_narrow_encodings

# Each has a module in `commands/` with `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "train": "train a speaker and a listener, and write a run folder",
    "evaluate": "test a trained pair: on another game, with another listener, without its channel",
    "score": "score the language in a run folder or a log file",
    "sweep": "train a grid of settings by seeds into one table",
    "reproduce": "run a study from one of the two papers, and judge its claims",
    "acre": "fit compositional language models to a ShapeWorld speaker",
    "report": "write an HTML page about a run, a sweep, a study or a log file",
    "data": "download a data set",
    "list": "list the games, learners and studies",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    tolerate_narrow_encodings()
    with warnings.catch_warnings(), redirect_stdout(cast(TextIO, _Output(sys.stdout))):
        warnings.showwarning = _show_warning
        try:
            _dispatch(list(sys.argv[1:] if argv is None else argv))
            sys.stdout.flush()
        except InputError as error:
            return _fail(str(error))
        except OSError as error:
            return _fail(explain_os_error(error))
        except MemoryError:
            return _fail("out of memory; use a smaller game, channel, network, batch or file")
        except KeyboardInterrupt as interrupt:
            _say(f"interrupted. {interrupt}".strip())
            return 130
    return 0


def _dispatch(argv: list[str]) -> None:
    if not argv or argv[0].startswith("-"):
        overview = _overview()
        overview.parse_args(argv)
        overview.print_help()
        return
    name, *rest = argv
    if name not in COMMANDS:
        raise unknown_name("command", name, COMMANDS)
    command = import_module(f".commands.{name}", __package__)
    parser = Parser(prog=f"emcom {name}", description=COMMANDS[name], allow_abbrev=False)
    command.add_arguments(parser)
    if getattr(command, "TAKES_SETTINGS", False):
        # Which settings exist depends on the game and the learner, so the command reads them.
        args, settings = parser.parse_known_args(rest)
        args.settings = settings
    else:
        args = parser.parse_args(rest)
    command.run(args)


def _overview() -> Parser:
    parser = Parser(prog="emcom", description="A toolkit for research on emergent communication.")
    parser.add_argument("--version", action="version", version=f"emcom {version('emcom')}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


class _Output:
    """Standard output, which names itself when it is sent to a full disk."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        return self._attempt(self._stream.write, text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., Any], *arguments: str) -> Any:
        try:
            return action(*arguments)
        except OSError as error:
            # Or else Python would flush again as it exits, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            error.filename = "standard output"
            raise


def _fail(message: str) -> int:
    _say(f"error: {message}")
    return 2


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {message}")


def _say(message: str) -> None:
    """Messages quote users' text, which may hold anything."""
    print("emcom:", printable(" ".join(message.splitlines())), file=sys.stderr)
