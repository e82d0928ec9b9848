"""Fit a figure's words and numbers into the room that they have."""

from collections.abc import Iterable
from functools import lru_cache
from textwrap import wrap

from matplotlib.font_manager import FontProperties, findfont, get_font

POINTS = 8
"""The size of a figure's type."""


def inches_of(text: str) -> float:
    return max((sum(map(_character_inches, line)) for line in text.splitlines()), default=0)


def wrapped(text: str, inches: float, most_lines: int = 4, split_words: bool = True) -> str:
    for room in range(min(len(text), int(inches * 30)), 1, -1):
        lines = wrap(
            text, room, max_lines=most_lines, placeholder="…", break_long_words=split_words
        )
        if inches_of(fitted := "\n".join(lines)) <= inches:
            return fitted
    return text


def short_names(names: Iterable[str], longest: int) -> list[str]:
    """Cut in the middle, since long names tend to differ at their ends."""
    half = longest // 2
    return [n if len(n) <= longest else f"{n[: half - 1]}…{n[-half:]}" for n in names]


def plain_number(value: float) -> str:
    """0.0001 and 20,000, where Matplotlib would write powers of ten in TeX."""
    if value and not 1e-6 <= abs(value) < 1e9:
        return f"{value:.3g}"
    return f"{value:z,.10f}".rstrip("0").removesuffix(".")


@lru_cache(maxsize=4096)
def _character_inches(character: str) -> float:
    font = get_font(findfont(FontProperties(family=["DejaVu Sans"])))
    if not font.get_char_index(ord(character)):
        return POINTS / 72
    font.set_size(POINTS, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 72
