"""Take out the symbols that only start, end or pad a message."""

import re
from itertools import chain, takewhile
from typing import Any

from ..encoding import parsing
from .cells import Cells
from .doubts import quoted
from .reading import Reading

KEEP_ALL = "none"

_NAMED = {
    "end": re.compile(r"(?i:</s>|<\|?(im_)?(eos|eot|end|stop)\w*\|?>)|\[?EOS\]?|\[?SEP\]?"),
    "start": re.compile(r"(?i:<(s|[bs]os|start)>)|\[?[BS]OS\]?|\[?CLS\]?"),
    "pad": re.compile(r"(?i:<pad>)|\[?PAD\]?"),
}


def without_markers(messages: Cells, reading: Reading) -> Cells:
    """Those that `eos` and `sos` name, and those whose own names say so, such as `<eos>`."""
    symbols = set(chain.from_iterable(messages.items))
    found: dict[str, set[Any]] = {kind: set() for kind in _NAMED}
    if reading.eos != KEEP_ALL:
        texts = [symbol for symbol in symbols if isinstance(symbol, str) and len(symbol) > 2]
        texts = [text for text in texts if text[0] in "<[" or not reading.words]
        found = {kind: set(filter(name.fullmatch, texts)) for kind, name in _NAMED.items()}
        reading.notes += [
            f"{quoted(min(named))} {kind}s the messages, so it is left out"
            for kind, named in found.items()
            if named
        ]
    for kind, given in (("end", reading.eos), ("start", reading.sos)):
        if given is not None and given != KEEP_ALL:
            named = {parsing.symbol(given), parsing.label(given)} & symbols
            found[kind] |= named
            if not named:
                reading.notes.append(f"no message has the {kind} symbol {quoted(given)}")
    reading.has_ends = bool(found["end"])
    if not any(found.values()):
        return messages

    def content(said: list[Any]) -> list[Any]:
        said = [symbol for symbol in said if symbol not in found["pad"]]
        start = 1 if said and said[0] in found["start"] else 0
        return list(takewhile(lambda symbol: symbol not in found["end"], said[start:]))

    return messages.map(content)
