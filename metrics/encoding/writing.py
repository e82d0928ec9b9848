"""Divide what a person wrote into characters, or into words."""

import re
import unicodedata
from functools import cache

MARKER = r"(?i:</?(?:s|[bes]os|start|end|stop|pad)>|<\|\w+\|>)"
"""As tokenisers start, end and pad a message."""

# An emoji is one sign, though a skin tone, a flag or a family takes several code points.
_EMOJI_PART = "[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]|\u200d[\u2190-\u2bff\U0001f000-\U0001faff]"
_CHARACTER = re.compile(f"{MARKER}|[\U0001f1e6-\U0001f1ff]{{2}}|.(?:{_EMOJI_PART})*", re.DOTALL)
_WITHIN_A_WORD = re.compile(r"(?<=\w)['-](?=\w)|(?<=\d)[.,:](?=\d)|([^\w\s]|_)")


def characters(text: str) -> list[str]:
    return list(text) if text.isascii() and "<" not in text else _CHARACTER.findall(text)


def words(text: str) -> list[str]:
    """In lower case and without punctuation. An apostrophe or a hyphen within a word stays."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return _WITHIN_A_WORD.sub(lambda found: _unless_punctuation(found[1]) or found[0], text).split()


@cache
def _unless_punctuation(mark: str | None) -> str | None:
    is_punctuation = mark and (mark.isascii() or unicodedata.category(mark).startswith("P"))
    return " " if is_punctuation else mark
