"""Notes on symbols that may be no part of the language: ends, starts, gaps, parts of letters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from .cells import quoted

Messages = list[tuple[Any, ...]]

_END_TOKEN = re.compile(r"<(eos|/s|end|pad)>|EOS|PAD", re.IGNORECASE)
_GAP = re.compile(r"[-?.\N{EN DASH}\N{EM DASH}]+")
_EMOJI_PART = re.compile("[\u200d\U0001f3fb-\U0001f3ff]")
_FEWEST_FOR_A_START = 5
_RARE = 0.01


def symbol_notes(messages: Messages, has_eos: bool, chars: bool) -> Iterator[str]:
    """`messages` are the distinct ones, after any end symbol was dropped."""
    spoken = [said for said in messages if said]
    users = Counter(symbol for said in spoken for symbol in dict.fromkeys(said))
    ends = () if has_eos else (_likely_end(spoken), _end_within(spoken, users))
    if (end := next((symbol for symbol in ends if symbol is not None), None)) is not None:
        yield (
            f"{quoted(end)} was read as a symbol, though it may end or pad the messages; "
            "if it does, name it with --eos"
        )
    if len(spoken) >= _FEWEST_FOR_A_START and len({said[0] for said in spoken}) == 1:
        yield (
            f"every message starts with {quoted(spoken[0][0])}, which was read as a symbol; if "
            "it only marks the start, remove it, since it changes MIS and the lengths"
        )
    for said in spoken:
        is_apart = users[said[0]] == 1 and len(set(said)) == 1
        if is_apart and _GAP.fullmatch(text := "".join(map(str, said))):
            yield (
                f"the message {quoted(text)} counts as something said; if it marks a gap, leave "
                "those rows out with --where"
            )
            break
    if chars and (part := next(filter(_is_part_of_a_letter, users), None)):
        yield (
            f"with --chars, U+{ord(part):04X} counts as a symbol, though it is drawn as part of "
            "the one before; to join them, put spaces between the symbols and drop --chars"
        )


def _is_part_of_a_letter(symbol: Any) -> bool:
    if not isinstance(symbol, str) or len(symbol) != 1:
        return False
    return unicodedata.category(symbol).startswith("M") or bool(_EMOJI_PART.match(symbol))


def _end_within(spoken: Messages, users: Counter[Any]) -> Any:
    """An end symbol after which the speaker ran on: one named so, or a 0 in too many messages."""
    if named := next((s for s in users if isinstance(s, str) and _END_TOKEN.fullmatch(s)), None):
        return named
    if len(users) < 3 or users[0] < len(spoken) or len({len(said) for said in spoken}) > 1:
        return None
    chance = 1 - (1 - 1 / len(users)) ** len(spoken[0])
    return 0 if chance ** len(spoken) < _RARE else None


def _likely_end(spoken: Messages) -> Any:
    """A symbol that ends every message, or that fills up the tails of equally long ones."""
    lengths, last = {len(said) for said in spoken}, {said[-1] for said in spoken}
    if len(spoken) < 2 or max(lengths) < 2:
        return None
    if len(last) == 1 and len({symbol for said in spoken for symbol in said}) > 1:
        return last.pop()
    if len(lengths) > 1:
        return None
    tails = dict.fromkeys(said[-1] for said in spoken if said[-1] == said[-2] != said[0])
    pairs = {pair for said in spoken for pair in pairwise(said)}
    followed = {first for first, second in pairs if first != second}
    return next((symbol for symbol in tails if symbol not in followed), None)
