"""Tell a decimal comma from a comma between attributes, or between thousands."""

import re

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
        if is_open and _has_decimals(column, with_commas, reading.has_semicolons, is_whole):
            reading.notes.append(f"the comma in {quoted(with_commas[0])} is a decimal mark")
            return ","
    return reading.decimal or "."


def _has_decimals(column: Column, with_commas: list[str], semicolons: bool, is_whole: bool) -> bool:
    pairs = [found.groups() for text in column.texts if (found := _PAIR.fullmatch(text))]
    if len(pairs) == len(column.texts) and not is_whole:
        firsts, seconds = ({int(part) for part in parts} for parts in zip(*pairs, strict=True))
        # In a file that could have them, 0,0 to 9,9 are tenths as likely as pairs.
        if len(firsts) > 1 < len(seconds) and are_codes(seconds):
            if not (semicolons and max(seconds) == 9):
                return False
        elif semicolons and not all(map(_MAY_BE_THOUSANDS.fullmatch, with_commas)):
            return True
    elif not all(map(_MAY_BE_THOUSANDS.fullmatch, with_commas)) and (semicolons or is_whole):
        return True
    raise InputError(
        f"the comma in {quoted(with_commas[0])} (column {column.name!r}) may be a decimal mark; "
        "pass --decimal , if it is one, or --decimal . if it is not"
    )
