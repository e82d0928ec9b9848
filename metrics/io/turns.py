"""Make rounds of a dialogue that has a row for each turn."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..encoding.counting import first_rows, row_codes
from ..encoding.inputs import distinct_items
from ..errors import InputError
from .cells import Cells, Column
from .doubts import quoted
from .names import fold
from .reading import Reading

_NUMBERED = r"[ _.-]?(id|n|no|nr|num|number|index|#)?"
_ROUND = re.compile(rf"(round|trial|episode|item|block|rep(etition)?){_NUMBERED}")
_GAME = re.compile(rf"(game|dyad|pair|room|team){_NUMBERED}")
_WHO = re.compile(rf"(sender|speaker|player|participant|subject){_NUMBERED}")
_OF_A_TURN = re.compile(r"|.*(turn|time|utterance|msg|words|length|index|unnamed).*")
_ROLE = re.compile("speaker|listener|director|matcher|sender|receiver|describer|guesser")


@dataclass(frozen=True)
class Turns:
    """Row r of the table is a turn of round `round[r]`, and its words count if it is `kept[r]`.

    The rounds with a kept turn come first, and are the log's.
    """

    table: pd.DataFrame
    round: np.ndarray
    kept: np.ndarray

    @classmethod
    def of(
        cls, table: pd.DataFrame, kept: np.ndarray, keys: list[Any], reading: Reading
    ) -> "Turns":
        for column in (Column.of(table, key).take(kept) for key in keys):
            if (blank := column.blanks()).any():
                raise InputError(f"{column.place(int(blank.argmax()))} names no round; fill it in")
            reading.doubt_twins(column.texts)
        rounds = codes_of(table, keys, reading.spelled)
        order = pd.unique(np.concatenate([rounds[kept], rounds]))
        return cls(table, np.argsort(order)[rounds], kept)

    @property
    def count(self) -> int:
        return int(self.round[self.kept].max()) + 1

    def rounds(self, judged: list[Any], reading: Reading) -> pd.DataFrame:
        """A row for each round. The `judged` columns must have one value in it, in any turn."""
        firsts = np.flatnonzero(self.kept)[first_rows(self.round[self.kept])]
        rounds = self.table.iloc[firsts].copy()
        for name in dict.fromkeys(judged):
            rounds[name] = self.table[name].to_numpy()[self._telling_rows(name, firsts, reading)]
        return rounds

    def joined(self, messages: Cells) -> Cells:
        """From the message of each kept turn, that of each round."""
        joined: list[list[Any]] = [[] for _ in range(self.count)]
        for number, said in zip(self.round[self.kept].tolist(), messages.rows(), strict=True):
            joined[number] += said
        return Cells(joined, np.arange(self.count))

    def _telling_rows(self, name: Any, firsts: np.ndarray, reading: Reading) -> np.ndarray:
        """A guess may stand only in a turn of the listener, which is not kept."""
        column, values = Column.of(self.table, name), codes_of(self.table, [name], reading.spelled)
        known = ~column.blanks() & (self.round < self.count)
        is_told = np.bincount(self.round, known & self.kept) > 0
        rows = np.flatnonzero(known & (self.kept | ~is_told[self.round]))
        telling = firsts.copy()
        telling[self.round[rows[::-1]]] = rows[::-1]
        if len(odd := rows[values[rows] != values[telling[self.round[rows]]]]):
            both = self.table[name].iloc[[telling[self.round[odd[0]]], odd[0]]]
            raise InputError(
                f"{column.place(odd[0])} has {quoted(both.iloc[1])}, and an earlier turn of its "
                f"round {quoted(both.iloc[0])}; add a column that parts them to --episode"
            )
        return telling


def codes_of(
    table: pd.DataFrame, names: list[Any], spelled: Callable[[str], str] = str
) -> np.ndarray:
    """A number for each combination of these columns' values, in order of first appearance."""
    codes = [np.zeros(len(table), int)]
    for name in names:
        labels = Column.of(table, name).cells.map(parsing.label).map(spelled)
        codes.append(pd.factorize(np.array(labels.items, object))[0][labels.index])
    return row_codes(np.stack(codes, axis=1))


def game_columns(table: pd.DataFrame) -> list[Any]:
    return [name for name in _single_columns(table) if _GAME.fullmatch(fold(name))]


def repetitions(rounds: pd.DataFrame, keys: list[Any], concepts: np.ndarray) -> np.ndarray:
    """How often each round's concept has come up in its game so far, from 1."""
    counting = [key for key in keys if _ROUND.fullmatch(fold(key))]
    others = [key for key in keys if key not in counting] if counting else keys[:-1]
    games = list(dict.fromkeys([*game_columns(rounds), *others]))
    found = pd.DataFrame({"game": codes_of(rounds, games), "concept": concepts})
    # A file that was sorted as text has round 10 before round 2.
    numbers = [pd.to_numeric(rounds[key], errors="coerce").to_numpy() for key in counting]
    order = np.lexsort([np.arange(len(rounds)), *numbers[::-1]])
    return found.iloc[order].groupby(["game", "concept"]).cumcount().sort_index().to_numpy() + 1


def turns_doubt(table: pd.DataFrame, messages: list[Any], named: list[Any]) -> str | None:
    """A clause, if two rows in a row seem to be turns of one round.

    They then differ only in what a turn has of its own. Two people who name one thing do not
    take turns, so who speaks may differ only where the log has roles.
    """
    names, games = _single_columns(table), game_columns(table)
    counting = [name for name in names if _ROUND.fullmatch(fold(name))]
    who = [name for name in names if fold(name) == "role" or _WHO.fullmatch(fold(name))]
    roles = [n for n in who if all(_ROLE.fullmatch(fold(cell)) for cell in table[n].iloc[:100])]
    if not (counting and (games or who)):
        return None
    own = {
        *messages,
        *roles,
        *(n for n in names if _OF_A_TURN.fullmatch(fold(n)) and n not in named),
    }
    shared = [name for name in names if name not in own]
    rows = np.arange(1, len(table))
    for name in [*games, *counting, *named] if roles else shared:
        rows = rows[_is_as_before(table[name], rows)] if len(rows) else rows
    rows = rows[~np.all([_is_as_before(table[name], rows) for name in messages], axis=0)]
    if not len(rows):
        return None
    return (
        f"{table.index.name} {table.index[rows[0]]} seems to be another turn of the round before "
        f"it (--episode {','.join(map(str, [*games, *counting]))} joins a round's turns)"
    )


def _is_as_before(cells: pd.Series, rows: np.ndarray) -> np.ndarray:
    codes = distinct_items(cells, "cells")[1]
    return codes[rows] == codes[rows - 1]


def _single_columns(table: pd.DataFrame) -> list[Any]:
    return list(table.columns[~table.columns.duplicated(keep=False)])
