"""What every command shares: whatever the user can mend ends in one line and exit code 2."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, NoReturn, TextIO, cast

from ..errors import InputError, explain_os_error
from .printing import printable, tolerate_narrow_encodings

_NO_MEMORY = re.compile("out of memory|can't allocate memory", re.IGNORECASE)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def exit_code(action: Callable[[], None]) -> int:
    tolerate_narrow_encodings()
    with warnings.catch_warnings(), redirect_stdout(cast(TextIO, _Output(sys.stdout))):
        warnings.showwarning = _show_warning
        try:
            action()
            sys.stdout.flush()
        except InputError as error:
            return _fail(str(error))
        except OSError as error:
            return _fail(explain_os_error(error))
        except (MemoryError, RuntimeError) as error:
            # torch raises a RuntimeError, and the metrics cannot import its kind.
            if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
                raise
            return _fail("out of memory; use a smaller game, channel, network, batch or file")
        except KeyboardInterrupt as interrupt:
            _say(f"interrupted. {interrupt}".strip())
            return 130
    return 0


class _Output:
    """Standard output, which names itself on a full disk, and outlives a closed pipe."""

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
            if isinstance(error, BrokenPipeError):  # The reader has had enough, as `head` does.
                return action(*arguments)
            error.filename = "standard output"
            raise


def _fail(message: str) -> int:
    _say(f"error: {message}")
    return 2


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {message}")


def _say(message: str) -> None:
    """Messages quote users' text, which may hold anything."""
    _Output(sys.stderr).write(f"emcom: {printable(' '.join(message.splitlines()))}\n")
