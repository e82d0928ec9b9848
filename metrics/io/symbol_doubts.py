"""Messages and symbols that may be no part of the language: gaps, slips, ends and starts."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain, pairwise
from typing import Any

import numpy as np

from .cells import Cells, Column, is_empty
from .doubts import quoted
from .markers import KEEP_ALL
from .reading import Reading

Messages = list[list[Any]]

_GAP = re.compile(r"[-?.\N{EN DASH}\N{EM DASH}]+")
_SENTENCE_END = re.compile(r"[^\W\d][.!?]+$")
_DAY = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_MARKUP = re.compile(r"\x1b|</(?!s>)[a-z]+>|<br ?/?>|&(amp|quot|nbsp|#\d+);")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{8}")
_USUAL_ENDS = (0, -1, -100, "0")
_FEWEST_FOR_A_PATTERN = 5
_RARE = 0.01
_SAMPLE = 2_000


def doubt_cells(
    column: Column, messages: Cells, by_character: bool, reading: Reading, is_alone: bool
) -> None:
    texts, name = column.texts, column.name
    if any(map(_DAY.fullmatch, texts)):
        reading.doubts.append(f"column {name!r} holds dates, which a spreadsheet makes of 1-2")
    if marked := next(filter(_MARKUP.search, texts), None):
        reading.doubts.append(f"{quoted(marked)} in column {name!r} has markup or a control code")
    if reading.words and any(map(_UNSPACED.search, texts)):
        reading.doubts.append("--words needs spaces between the words (--chars counts characters)")
    gaps = dict.fromkeys(filter(_GAP.fullmatch, texts))
    # A question mark is something that a person says.
    is_said = reading.words or reading.named.get("episode") or _are_of_the_language(gaps, texts)
    reading.doubt_gaps([text for text in texts if text not in gaps] if gaps else texts, name)
    if not is_said and (gap := next(iter(gaps), None)):
        reading.doubts.append(
            f"{quoted(gap)} in column {name!r} may mark a missing value "
            f"(--where '{name}!={gap}' leaves those rows out)"
        )
    # Only a speaker that may stop where it likes can also stop at once.
    can_stop = not (by_character or reading.words) and len({*map(len, messages.items), 0}) > 2
    is_whole = is_alone and not (reading.named.get("episode") and texts)
    if is_whole and not can_stop and any(map(is_empty, column.cells.items)):
        reading.doubts.append(
            f"{column.first_place(column.cells, is_empty)} is empty, as if nobody spoke "
            f"(--where '{name}!=' leaves those rows out)"
        )
    if not (reading.words or (reading.fold_case and by_character)):
        ended = [text for text in texts if text[-1] in ".!?" and _SENTENCE_END.search(text)]
        if ended and (not by_character or (2 * len(ended) < len(texts) and ended[0][-1] == ".")):
            flag = "--fold-case" if by_character else "--words"
            reading.doubts.append(f"{quoted(ended[0])} ends in punctuation ({flag} drops it)")


def doubt_symbols(
    messages: Cells, symbols: list[Any], by_character: bool, reading: Reading
) -> None:
    reading.doubt_twins(symbols)
    words = [s for s in symbols if isinstance(s, str) and not (s.isascii() and s.isdigit())]
    spoken = [said for said in messages.items if said]
    if not by_character and 0 < 2 * len(words) < len(symbols) and max(map(len, spoken)) > 1:
        reading.doubts.append(f"{quoted(words[0])} stands among symbols that are numbers")
    if len(spoken) < 2 or len(symbols) < 2 or max(map(len, spoken)) < 2:
        return

    def may_mark(symbol: Any) -> bool:  # Words may well share a letter.
        return symbol is not None and not (by_character and str(symbol).isalpha())

    is_settled = reading.eos == KEEP_ALL or reading.has_ends
    if not is_settled and may_mark(end := _likely_end(spoken, symbols)):
        reading.doubts.append(
            f"{quoted(end)} may end or pad the messages (--eos={end} drops it, and "
            f"--eos {KEEP_ALL} keeps it)"
        )
    if reading.sos is None and may_mark(start := _shared(spoken, 0)):
        reading.doubts.append(
            f"every message starts with {quoted(start)} (--sos={start} drops it, and "
            f"--sos {KEEP_ALL} keeps it)"
        )


def _are_of_the_language(gaps: Collection[str], texts: list[str]) -> bool:
    """As the dots and dashes of Morse code are, which other messages have too."""
    signs = set("".join(gaps))
    return bool(gaps) and 2 * sum(bool(signs & set(text)) for text in texts) > len(texts)


def _shared(spoken: Messages, place: int, fewest: int = _FEWEST_FOR_A_PATTERN) -> Any:
    """The symbol that every message has at that place, if there is one."""
    symbol = spoken[0][place]
    if all(said[place] == symbol for said in spoken) and len(set(map(tuple, spoken))) >= fewest:
        return symbol
    return None


def _likely_end(spoken: Messages, symbols: list[Any]) -> Any:
    is_usual = spoken[0][-1] in _USUAL_ENDS
    if (last := _shared(spoken, -1, 2 if is_usual else _FEWEST_FOR_A_PATTERN)) is not None:
        return last
    is_even = len(set(map(len, spoken))) == 1
    padding = _padding(spoken, symbols) if is_even else None
    return _end_within(spoken, symbols, is_even) if padding is None else padding


def _padding(spoken: Messages, symbols: list[Any]) -> Any:
    """A symbol that fills up the tails of messages, and after which nothing else comes."""
    tails = Counter(said[-1] for said in spoken if said[-1] == said[-2] != said[0])
    tails.update(end for end in (-1, -100) if end in symbols and len(symbols) > 2)
    for symbol, count in tails.items():
        pairs = chain.from_iterable(pairwise(said) for said in spoken if symbol in said)
        is_open = not any(first == symbol != second for first, second in pairs)
        if is_open and (count > 2 or symbol in _USUAL_ENDS):
            return symbol
    return None


def _end_within(spoken: Messages, symbols: list[Any], is_even: bool) -> Any:
    """A speaker may run on after its end symbol, which is then in too many messages for chance."""
    sample = [list(said) for said in dict.fromkeys(map(tuple, spoken[:_SAMPLE]))]
    users = Counter(chain.from_iterable(map(dict.fromkeys, sample)))
    starters = Counter(said[0] for said in sample)
    if len(symbols) < 3:
        return None
    by_chance = np.prod([1 - (1 - 1 / len(symbols)) ** len(said) for said in sample])
    for symbol, count in users.items():
        if count == len(sample) > starters[symbol] * 2 and by_chance < _RARE / len(symbols):
            return symbol
    # Some messages run to the full length instead. But hardly any ends before it has begun.
    for zero in (zero for zero in (0, "0") if is_even and 2 * users[zero] > len(sample)):
        places = {said.index(zero) for said in sample if zero in said}
        share = sum(said.count(zero) for said in sample) / sum(map(len, sample))
        if not starters[zero] and len(places) > 1 and (1 - share) ** len(sample) < _RARE:
            return zero
    return None
