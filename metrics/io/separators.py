"""Choose what parts the cells of a text file, from its first rows.

Sniffers do this too, but they pass over the rows that do not fit their guess.
"""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ..errors import InputError
from .doubts import is_numeral
from .names import fold
from .saved_as import SavedAs

SPACES = " "
WORD_VECTOR = re.compile(r"[^ ]+( +[-+]?[\d.]+([eE][-+]?\d+)?){2,}")

_MARKS, _NOTHING = "\t;,|", "\x1f"
_BY_NAME = {"tab": "\t", "\\t": "\t", "space": SPACES, "none": _NOTHING}
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 2_000_000
_LOOSE_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_ALIGNED = re.compile(r'\A"[^"\n]*" "|\d {2,}-?\d')


class Sample(NamedTuple):
    """The first rows that are not blank, as one separator parts them."""

    mark: str
    rows: list[list[str]]
    quoting: Any

    @classmethod
    def of(cls, text: str, mark: str, quoting: Any = csv.QUOTE_MINIMAL) -> "Sample":
        start = text[:_SAMPLE_CHARACTERS]
        lines = io.StringIO(spaced(start) if mark == SPACES else start)
        reader = csv.reader(lines, delimiter=mark, skipinitialspace=True, quoting=quoting)
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows += islice(filter(None, reader), _SAMPLE_ROWS)
        return cls(mark, rows, quoting)

    @property
    def width(self) -> int:
        counts = Counter(map(len, self.rows))
        return max(counts, key=lambda width: (counts[width], width), default=1)

    @property
    def evenness(self) -> float:
        """The share of rows that have the usual number of cells, if that is several."""
        width = self.width
        even = sum(len(row) == width and '"' not in row[0] for row in self.rows)
        return even / len(self.rows) if width > 1 else 0.0

    def naming(self, names: set[str]) -> tuple[int, int]:
        """The most of these names that a row has, and that row's width."""
        return max(((len(names & set(map(fold, r))), len(r)) for r in self.rows), default=(0, 0))


def choose_separator(text: str, suffix: str, saved: SavedAs) -> Sample:
    """The one that was given, or that finds the expected names, or that gives even rows."""
    start = text[:_SAMPLE_CHARACTERS]
    if saved.delimiter is not None:
        mark = _BY_NAME.get(saved.delimiter, saved.delimiter)
        if len(mark) != 1 or mark in '"\r\n':
            raise InputError(f"--delimiter is {mark!r}; give one character, tab, space or none")
        return _by_spaces(start) if mark == SPACES else Sample.of(start, mark)
    samples = [Sample.of(start, mark) for mark in _MARKS]
    named = max(samples, key=lambda sample: sample.naming(saved.names))
    found, width = named.naming(saved.names)
    if found:
        return named if width > 1 else Sample.of(start, _NOTHING)
    best = max(sample.evenness for sample in samples)
    even = [sample for sample in samples if sample.evenness == best >= 0.5]
    if saved.may_part_at_spaces and _wins(
        by_spaces := _by_spaces(start), even, start, suffix, saved
    ):
        return by_spaces
    if even:
        return _only_one(even, start)
    widest = max(samples, key=lambda sample: len(sample.rows[0]) if sample.rows else 0)
    return widest if widest.rows and len(widest.rows[0]) > 1 else Sample.of(start, _NOTHING)


def spaced(text: str) -> str:
    return "\n".join(line.strip(" ") for line in text.replace("\t", " ").split("\n"))


def _by_spaces(start: str) -> Sample:
    lines = [line.rstrip() for line in start.split("\n")[1:-1][:_SAMPLE_ROWS] if line]
    marked = sum(bool(re.search(r'["\t;,|\[]', line.split(" ")[0])) for line in lines)
    are_word_vectors = 2 * marked < len(lines) and all(map(WORD_VECTOR.fullmatch, lines))
    # Among those, a word may be a quotation mark.
    return Sample.of(start, SPACES, csv.QUOTE_NONE if are_word_vectors else csv.QUOTE_MINIMAL)


def _wins(by_spaces: Sample, rivals: list[Sample], start: str, suffix: str, saved: SavedAs) -> bool:
    """Cells have spaces within them too, so spaces part them only if nothing else does better."""
    cells = [cell for row in by_spaces.rows for cell in row]
    if by_spaces.quoting == csv.QUOTE_NONE:
        return True
    if by_spaces.evenness < 0.5 or 2 * sum(c.startswith("[") for c in cells) > len(by_spaces.rows):
        return False
    if rivals:
        # Aligned columns may have a stray tab, and R's may have decimal commas.
        is_stray = rivals[0].mark == "\t" or (
            rivals[0].mark == "," and not _LOOSE_COMMA.search(start)
        )
        has_double_tabs = "\t\t" in start and by_spaces.evenness > rivals[0].evenness
        return is_stray and (has_double_tabs or bool(_ALIGNED.search(start)))
    # In a .csv file, words with spaces between them are sooner a single column.
    return suffix != ".csv" or any(map(is_numeral, cells)) or by_spaces.naming(saved.names)[0] > 0


def _only_one(even: list[Sample], start: str) -> Sample:
    marks = "".join(sample.mark for sample in even)
    if len(even) == 1 or marks[0] == "\t" or (marks == ";," and not _LOOSE_COMMA.search(start)):
        return even[0]
    raise InputError(f"both {marks[0]!r} and {marks[1]!r} could part the cells; give --delimiter")
