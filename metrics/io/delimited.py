"""Read CSV and its kin with pandas, into a grid of text that is indexed by line number.

The separator is chosen here, since sniffers pass over the rows that do not fit their guess.
"""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from .doubts import is_numeral
from .names import fold
from .saved_as import SavedAs

_MARKS, _SPACES, _NOTHING = "\t;,|", " ", "\x1f"
_BY_NAME = {"tab": "\t", "\\t": "\t", "space": _SPACES, "none": _NOTHING}
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 2_000_000
_LOOSE_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_COMMENTS = re.compile(r"(#.*\n)+")
_WORD_VECTOR = re.compile(r"[^ ]+( +[-+]?[\d.]+([eE][-+]?\d+)?){2,}")


class _Sample(NamedTuple):
    """The first rows that are not blank, as one separator parts them."""

    mark: str
    rows: list[list[str]]
    quoting: Any = csv.QUOTE_MINIMAL

    @property
    def width(self) -> int:
        counts = Counter(map(len, self.rows))
        return max(counts, key=lambda width: (counts[width], width), default=1)

    @property
    def evenness(self) -> float:
        even = sum(len(row) == self.width and '"' not in row[0] for row in self.rows)
        return even / len(self.rows) if self.width > 1 else 0.0

    def naming(self, names: set[str]) -> tuple[int, int]:
        """The most of these names that a row has, and that row's width."""
        return max(((len(names & set(map(fold, r))), len(r)) for r in self.rows), default=(0, 0))


def delimited_grid(text: str, suffix: str, saved: SavedAs) -> pd.DataFrame:
    """A cell that its row lacks is None. `attrs` has the `delimiter`, and whether a `header` is."""
    text = re.sub(r"(?m)^ +$", "", io.StringIO(text, newline=None).read())
    # The limit belongs to the whole process, so it is put back.
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        sample = _chosen(text[:_SAMPLE_CHARACTERS], suffix, saved)
        header = saved.header
        if sample.mark == _SPACES:
            text = _uncommented(_spaced(text), sample.width, header)
            sample = _sample(text[:_SAMPLE_CHARACTERS], _SPACES, sample.quoting)
            if _counts_the_vectors(sample):
                text, header = text[text.index("\n") :], False
        if header is not False and _has_unnamed_row_names(sample, text, saved):
            text = f'""{sample.mark}{text}'
        grid = _grid(text, sample)
    finally:
        csv.field_size_limit(limit)
    grid.attrs = {"delimiter": sample.mark, "header": header}
    return grid


def _grid(text: str, sample: _Sample) -> pd.DataFrame:
    source, widest = io.StringIO(text), max(map(len, sample.rows), default=1)
    try:
        # pandas' C engine would fill up a row that is cut off, and forgive a stray quote.
        grid = pd.read_csv(
            source,
            sep=sample.mark,
            engine="python",
            names=range(widest + 1),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=sample.quoting,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise InputError(
                f"line {found[1]} has {found[2]} cells and most have {sample.width}; "
                "mend it, or quote the cells that hold a separator"
            ) from None
        line = text.count("\n", 0, text.rfind('"', 0, source.tell())) + 1
        raise InputError(f"line {line} is broken ({error}); check its quotes") from None
    lines = np.arange(1, len(grid) + 1)
    if len(grid) < text.rstrip("\n").count("\n") + 1:  # Some cell has a line break.
        breaks = sum(cells.str.count("\n").fillna(0).to_numpy(int) for _, cells in grid.items())
        lines[1:] += np.cumsum(breaks)[:-1]
    return grid.set_axis(pd.Index(lines, name="line"))


def _chosen(start: str, suffix: str, saved: SavedAs) -> _Sample:
    if saved.delimiter is not None:
        mark = _BY_NAME.get(saved.delimiter, saved.delimiter)
        if len(mark) != 1 or mark in '"\r\n':
            raise InputError(f"--delimiter is {mark!r}; give one character, tab, space or none")
        return _sample(start, mark)
    samples = [_sample(start, mark) for mark in _MARKS]
    named = max(samples, key=lambda sample: sample.naming(saved.names))
    found, width = named.naming(saved.names)
    if found:
        return named if width > 1 else _sample(start, _NOTHING)
    if saved.may_part_at_spaces and _are_word_vectors(start):
        return _sample(start, _SPACES, csv.QUOTE_NONE)  # A word may be a quotation mark.
    if (best := max(sample.evenness for sample in samples)) >= 0.5:
        return _among([sample for sample in samples if sample.evenness == best], start)
    spaced = _sample(start, _SPACES)
    cells = [cell for row in spaced.rows for cell in row]
    # In a .csv file, words with spaces between them are sooner a single column.
    is_plain = suffix != ".csv" or any(map(is_numeral, cells)) or spaced.naming(saved.names)[0]
    has_lists = 2 * sum(cell.startswith("[") for cell in cells) > len(spaced.rows)
    if saved.may_part_at_spaces and spaced.evenness >= 0.5 and is_plain and not has_lists:
        return spaced
    uneven = max(samples, key=lambda sample: len(sample.rows[0]) if sample.rows else 0)
    return uneven if uneven.rows and len(uneven.rows[0]) > 1 else _sample(start, _NOTHING)


def _among(even: list[_Sample], start: str) -> _Sample:
    marks = "".join(sample.mark for sample in even)
    if len(even) == 1 or marks[0] == "\t" or (marks == ";," and not _LOOSE_COMMA.search(start)):
        return even[0]
    raise InputError(f"both {marks[0]!r} and {marks[1]!r} could part the cells; give --delimiter")


def _sample(start: str, mark: str, quoting: Any = csv.QUOTE_MINIMAL) -> _Sample:
    lines = io.StringIO(_spaced(start) if mark == _SPACES else start)
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=True, quoting=quoting)
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += islice(filter(None, reader), _SAMPLE_ROWS)
    return _Sample(mark, rows, quoting)


def _spaced(text: str) -> str:
    return "\n".join(line.strip(" ") for line in text.replace("\t", " ").split("\n"))


def _uncommented(text: str, width: int, header: bool | None) -> str:
    """A comment has spaces too. The last one may be a header, as `numpy.savetxt` writes it."""
    found = _COMMENTS.match(text)
    if not found or _WORD_VECTOR.fullmatch(last := found[0].splitlines()[-1]):
        return text
    names, rest = last.lstrip("# "), text[found.end() :]
    first = rest.lstrip().partition("\n")[0].split()
    is_header = header is not False and len(names.split()) == width and any(map(is_numeral, first))
    return "\n" * (found[0].count("\n") - 1) + names * is_header + "\n" + rest


def _are_word_vectors(start: str) -> bool:
    lines = [line.rstrip() for line in start.split("\n")[1:-1][:_SAMPLE_ROWS] if line]
    words = [line.split(" ")[0] for line in lines]
    are_plain = 2 * sum(bool(re.search(r'["\t;,|\[]', word)) for word in words) < len(words)
    return are_plain and all(map(_WORD_VECTOR.fullmatch, lines))


def _counts_the_vectors(sample: _Sample) -> bool:
    """word2vec and fastText start with the number of words and of dimensions."""
    first = sample.rows[0] if sample.width > 2 else []
    return first[1:] == [str(sample.width - 1)] and first[0].isdecimal()


def _has_unnamed_row_names(sample: _Sample, text: str, saved: SavedAs) -> bool:
    """R's header is a cell short. So is one over messages that each hold a separator."""
    if len(sample.rows) < 3 or text[0] in "\n#" or any(map(is_numeral, sample.rows[0])):
        return False
    header, *rows = sample.rows
    names = [row[0] for row in rows]
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    is_counted = names == [str(number + 1) for number in range(len(names))]
    is_plain = sample.mark == "\t" or (sample.mark == _SPACES and not sample.naming(saved.names)[0])
    are_quoted = text.startswith('"') and f'\n"{names[0]}"' in text
    return is_counted or (
        len(set(names)) == len(names) > 1 < len(header) and (is_plain or are_quoted)
    )
