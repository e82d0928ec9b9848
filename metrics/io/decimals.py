"""Tell a decimal comma from a comma between attributes, or between thousands."""

import re

import numpy as np

from ..encoding.layouts import are_codes
from ..errors import InputError
from .cells import Column
from .doubts import quoted
from .reading import Reading

_NUMBER = r"[-+\N{MINUS SIGN}]?[0-9]+(,[0-9]+)?([eE][-+]?[0-9]+)?"
_NUMBERS = re.compile(rf"{_NUMBER}([\s;|]+{_NUMBER})*")
_PAIR = re.compile(r"(0|[1-9][0-9]*),(0|[1-9][0-9]*)")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?=.*,)([,.\s'])[0-9]{3}(\1[0-9]{3})*(?!\1)[.,][0-9]+")


def decimal_mark(columns: list[Column], reading: Reading, is_whole: bool) -> str:
    """With `is_whole`, each cell is known to be one attribute."""
    for column in columns:
        with_commas = [text for text in column.texts if "," in text]
        if not with_commas:
            continue
        if reading.decimal != "." and (
            grouped := next(filter(_GROUPED.fullmatch, with_commas), "")
        ):
            raise InputError(
                f"column {column.name!r} has {quoted(grouped)}, whose thousands are set apart; "
                "write plain numbers, or pass --decimal . if those are several values"
            )
        is_open = reading.decimal is None and all(map(_NUMBERS.fullmatch, column.texts))
        if is_open and _has_decimals(column, with_commas, reading.delimiter, is_whole):
            reading.notes.append(f"the comma in {quoted(with_commas[0])} is a decimal mark")
            return ","
    return reading.decimal or "."


def _has_decimals(column: Column, with_commas: list[str], mark: str | None, is_whole: bool) -> bool:
    """Files with decimal commas have semicolons between their cells, or sometimes tabs."""
    pairs = [found.groups() for text in column.texts if (found := _PAIR.fullmatch(text))]
    may_be_pairs = not is_whole and len(pairs) == len(column.texts)
    share = _share_of_a_grid(pairs) if may_be_pairs else 0.0
    are_tenths = may_be_pairs and max(int(second) for _, second in pairs) == 9
    needed = {";": np.inf if are_tenths else 1.0, "\t": 0.5}.get(mark or ",", 0.0)
    if share > 0 and share >= needed:
        return False
    may_be_thousands = all(map(_MAY_BE_THOUSANDS.fullmatch, with_commas))
    if (mark == ";" or is_whole) and share < 0.5 and not may_be_thousands:
        return True
    raise InputError(
        f"the comma in {quoted(with_commas[0])} (column {column.name!r}) may be a decimal mark; "
        "pass --decimal , if it is one, or --decimal . if it is not"
    )


def _share_of_a_grid(pairs: list[tuple[str, ...]]) -> float:
    """Of all combinations, if the pairs may be the numbered values of two attributes."""
    firsts, seconds = ({int(part) for part in parts} for parts in zip(*pairs, strict=True))
    if min(len(firsts), len(seconds)) < 2 or not are_codes(seconds):
        return 0.0
    return len(set(pairs)) / (len(firsts) * len(seconds))
