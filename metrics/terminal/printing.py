"""Make users' text safe to print in a terminal."""

import io
import re
import sys

# Control characters, line and paragraph separators, the marks that reorder a line, and lone
# surrogates, which no encoding can write. Joiners stay: Persian and emoji need them.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """`text` on one line, with whatever a terminal would obey spelled out as Python does."""
    return _UNSAFE.sub(lambda found: ascii(found.group())[1:-1], str(text))


def tolerate_narrow_encodings() -> None:
    """Spell out what stdout cannot encode, as stderr does. On Windows a pipe is often cp1252."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
