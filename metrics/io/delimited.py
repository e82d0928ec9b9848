"""Read CSV and its kin with pandas, into a grid of text that is indexed by line number."""

import csv
import io
import re

import numpy as np
import pandas as pd

from ..errors import InputError
from .doubts import is_numeral
from .saved_as import SavedAs
from .separators import SPACES, WORD_VECTOR, Sample, choose_separator, spaced

_COMMENTS = re.compile(r"(#+( .*)?\n)+")


def delimited_grid(text: str, suffix: str, saved: SavedAs) -> pd.DataFrame:
    """A cell that its row lacks is None. `attrs` has the `delimiter`, and `is_word2vec`."""
    text = re.sub(r"(?m)^ +$", "", io.StringIO(text, newline=None).read())
    # The limit belongs to the whole process, so it is put back.
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        sample = choose_separator(text, suffix, saved)
        is_word2vec = False
        if sample.mark == SPACES:
            text = _uncommented(spaced(text), sample.width, saved.header)
            sample = Sample.of(text, SPACES, sample.quoting)
            is_word2vec = _counts_the_vectors(sample)
        if is_word2vec:
            text = text[text.index("\n") :]
        elif saved.header is not False and _has_unnamed_row_names(sample, text, saved):
            text = re.sub(r"(?m)^(?=.)", lambda _: f'""{sample.mark}', text, count=1)
        grid = _grid(text, sample)
    finally:
        csv.field_size_limit(limit)
    grid.attrs = {"delimiter": sample.mark, "is_word2vec": is_word2vec}
    return grid


def _grid(text: str, sample: Sample) -> pd.DataFrame:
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
        for line, row in zip(lines[breaks > 0], grid.to_numpy()[breaks > 0], strict=True):
            if sample.mark != SPACES and _has_swallowed_rows(row, sample):
                raise InputError(
                    f"a quote on line {line} takes in the next rows; close or double it"
                )
    return grid.set_axis(pd.Index(lines, name="line"))


def _has_swallowed_rows(row: np.ndarray, sample: Sample) -> bool:
    """Text with line breaks rarely has a row's worth of separators for each of them."""
    cell = next(cell for cell in row if cell and "\n" in cell)
    marks = re.findall(f"{re.escape(sample.mark)}(?! )", cell)
    return sample.width > 1 and len(marks) == cell.count("\n") * (sample.width - 1)


def _uncommented(text: str, width: int, header: bool | None) -> str:
    """A comment has spaces too. The last one may be a header, as `numpy.savetxt` writes it."""
    found = _COMMENTS.match(text)
    if not found or WORD_VECTOR.fullmatch(last := found[0].splitlines()[-1]):
        return text
    names, rest = last.lstrip("# "), text[found.end() :]
    first = rest.lstrip().partition("\n")[0].split()
    is_header = header is not False and len(names.split()) == width and any(map(is_numeral, first))
    return "\n" * (found[0].count("\n") - 1) + (names if is_header else "") + "\n" + rest


def _counts_the_vectors(sample: Sample) -> bool:
    """word2vec and fastText start with the number of words and of dimensions."""
    first = sample.rows[0] if sample.width > 2 else []
    return first[1:] == [str(sample.width - 1)] and first[0].isdecimal()


def _has_unnamed_row_names(sample: Sample, text: str, saved: SavedAs) -> bool:
    """R's header is a cell short. So is one over cells that each hold a separator."""
    if len(sample.rows) < 3 or any(len(row) != len(sample.rows[0]) + 1 for row in sample.rows[1:]):
        return False
    header, names = sample.rows[0], [row[0] for row in sample.rows[1:]]
    if header[0].startswith("#") or len(set(names)) < len(names):
        return False
    if not any(row[-1] for row in sample.rows[1:]):  # The rows end in a separator.
        return False
    if text.lstrip().startswith('"') and f'\n"{names[0]}"' in text:
        return True
    if any(map(is_numeral, header)):
        return False
    if names == [str(number + 1) for number in range(len(names))]:
        return True
    has_fractions = any(is_numeral(cell) and "." in cell for cell in sample.rows[1])
    is_a_log = sample.naming(saved.names)[0] and not has_fractions
    is_usual = sample.mark == "\t" or (sample.mark == SPACES and not is_a_log)
    return is_usual and len(header) > 1 and not any(map(is_numeral, names))
