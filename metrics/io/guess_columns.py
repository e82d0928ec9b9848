"""Read what the listeners guessed, and whether they were right."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..encoding import parsing
from ..encoding.layouts import CHARACTERS, Layout
from ..errors import InputError
from .cells import Cells, Column, read_labels
from .doubts import NO_VALUE, loosely, quoted
from .meaning_columns import Attributes, choose_layout, read_attributes
from .reading import Reading

Sources = Mapping[str, list[Column]]

_RIGHT = {"true", "1", "t", "yes", "y", "correct", "right"}
_WRONG = {"false", "0", "f", "no", "n", "incorrect", "wrong"}


def read_guesses(
    sources: Sources, meanings: Attributes | None, reading: Reading
) -> tuple[dict[str, np.ndarray], str]:
    """The `guess` and the `answer` of each round that had a listener, and None for the others.

    Also what the guesses are: a "meaning", or an "index" that names the answer.
    """
    heard = ~np.all([_unanswered(column, sources, meanings) for column in sources["guess"]], axis=0)
    if not heard.any():
        return {}, "meaning"
    if not heard.all():
        sources = {role: [column.take(heard) for column in of] for role, of in sources.items()}
        meanings = meanings and meanings.take(heard)
    found, kind = _guesses(sources, meanings, reading)
    if "answer" in found:
        reading.doubt_twins(_slips(found["guess"], found["answer"]))
    columns = {name: np.full(len(heard), None) for name in found}
    for name, cells in found.items():
        columns[name][heard] = cells.rows()
    return columns, kind


def read_correct(column: Column) -> np.ndarray:
    """1 for a round that was won, 0 for one that was lost, and NaN for one with no listener."""

    def read(cell: Any) -> float:
        if (text := loosely(parsing.label(cell))) not in _RIGHT | _WRONG:
            raise InputError(f"has {quoted(cell)}; --correct takes true and false, or 1 and 0")
        return float(text in _RIGHT)

    known, correct = ~column.blanks(), np.full(len(column.numbers), np.nan)
    correct[known] = column.take(known).read(read).rows()
    return correct


def _unanswered(guess: Column, sources: Sources, meanings: Attributes | None) -> np.ndarray:
    """A word such as "none" is no guess, unless it could be a right one."""
    columns = [column for role in ("concept", "answer") for column in sources.get(role, [])]
    answers = [cell for column in columns for cell in column.cells.items]
    if meanings:
        answers += {value for row in meanings.cells.items for value in row}
    right, spelled = set(map(_spelling, answers)) - {""}, guess.cells.map(_spelling)
    is_mark = guess.blanks() | spelled.flags({"", "[]", "-1", *NO_VALUE}.__contains__)
    return is_mark & ~spelled.flags(right.__contains__)


def _spelling(cell: Any) -> str:
    return parsing.label(cell).lower()


def _guesses(
    sources: Sources, meanings: Attributes | None, reading: Reading
) -> tuple[dict[str, Cells], str]:
    guess = sources["guess"]
    if "answer" in sources and len(guess) == 1:
        if meanings and _are_equal(_like(sources["answer"], meanings, reading), meanings):
            guesses = _like(guess, meanings, reading)
            return {"guess": guesses.cells, "answer": meanings.cells}, "meaning"
        roles = ("guess", "answer")
        return {r: read_attributes(sources[r], Layout(), reading).cells for r in roles}, "index"
    if "concept" in sources and len(guess) == len(sources["concept"]):
        named, concepts = read_labels(guess, reading), read_labels(sources["concept"], reading)
        names_concepts = not _loose(named).isdisjoint(_loose(concepts))
        spelled = set()
        if meanings:
            spelled = _loose(meanings.cells) | _loose(read_labels(meanings.columns, Reading()))
        if not meanings or (names_concepts and _loose(named).isdisjoint(spelled)):
            return {"guess": named} | ({"answer": concepts} if names_concepts else {}), "index"
    if not meanings:
        return {"guess": read_attributes(guess, Layout(), reading).cells}, "index"
    return _guessed_meanings(_like(guess, meanings, reading), meanings)


def _guessed_meanings(guesses: Attributes, meanings: Attributes) -> tuple[dict[str, Cells], str]:
    even, width = len(meanings.widths) == 1, meanings.usual_width
    if even and guesses.usual_width != width:
        if len(guesses.columns) > 1:
            raise InputError(
                f"guesses have {guesses.usual_width} attributes and meanings {width}; "
                "give --guess a column for each one in --meaning"
            )
        return {"guess": guesses.cells}, "index"
    if even and len(guesses.widths) > 1 and guesses.layout.mark != CHARACTERS:
        raise InputError(f'{guesses.odd_row()}; mend it, or ignore the guesses with --guess ""')
    return {"guess": guesses.cells, "answer": meanings.cells}, "meaning"


def _like(columns: list[Column], meanings: Attributes, reading: Reading) -> Attributes:
    """Columns that may hold meanings, read in the meanings' layout or else in their own."""
    layout = choose_layout(columns, None, meanings.layout.decimal, digits=False)
    fits = len(columns) == len(meanings.columns)
    if fits and read_attributes(columns, meanings.layout, Reading()).usual_width in meanings.widths:
        layout = meanings.layout
    return read_attributes(columns, layout, reading)


def _are_equal(first: Attributes, second: Attributes) -> bool:
    return first.cells.rows().tolist() == second.cells.rows().tolist()


def _loose(lists: Cells) -> set[str]:
    return {loosely(" ".join(map(str, parts))) for parts in lists.items}


def _slips(guesses: Cells, answers: Cells) -> list[Any]:
    """The first guessed value that is wrong only as typing is, and the right one."""
    rights = {pair for parts in answers.items for pair in enumerate(parts)}
    by_spelling = {(place, loosely(v)): v for place, v in rights if isinstance(v, str)}
    for place, value in dict.fromkeys(pair for parts in guesses.items for pair in enumerate(parts)):
        if (place, value) not in rights and (right := by_spelling.get((place, loosely(value)))):
            return [value, right]
    return []
