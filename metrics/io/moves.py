"""Read an outside log of several turns, which names each row's sender and action."""

from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..errors import InputError
from .cells import Column, is_empty, joined, read_labels, side_by_side
from .names import find_column, fold
from .next_actions import with_next_actions
from .reading import Reading

_NAMES_OF_A_TURN = ("turn", "step", "t", "time", "timestep", "time_step")
_BY_ORDER = "pass --turn none to take the rows in their order"
_MOST_ACTIONS_THAT_ARE_FRACTIONS = 20


def read_moves(
    table: pd.DataFrame, kept: np.ndarray, names: dict[str, list[Any]], reading: Reading
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Which of the `kept` rows are messages, and their columns. Any row's action counts."""
    if "episode" not in names:
        raise InputError("--sender needs --episode, the columns that tell the episodes apart")
    keys = [Column.of(table, name) for name in names["episode"]]
    episodes = joined(read_labels(keys, reading)).rows()
    senders = joined(read_labels([Column.of(table, name) for name in names["sender"]], reading))
    moves = pd.DataFrame({"episode": pd.factorize(episodes)[0], "sender": senders.rows()})
    numbered_by = _turn_column(table, names["episode"], reading)
    moves["turn"] = _turns(table, numbered_by, moves)
    moves["action"] = _actions([Column.of(table, n) for n in names.get("action", [])], reading)
    silent = [Column.of(table, name).cells.flags(_is_silent) for name in names["message"]]
    is_silent = np.all(silent, axis=0)
    if numbered_by is None:
        reading.notes.append("an episode's rows are its turns, in order")
    else:
        reading.notes.append(
            f"rows with one value in column {numbered_by!r} are moves made at once"
        )
        if reading.turn is None:
            _refuse_if_in_doubt(numbered_by, moves, is_silent)
    is_message = kept & ~is_silent
    if not is_message.any():
        raise InputError("no row has a message; check --message and --where")
    if quiet := int((kept & ~is_message).sum()):
        reading.notes.append(f"{quiet:,} rows have no message, so only their actions count")
    own = {name: moves[name].to_numpy()[is_message] for name in ("turn", "sender")}
    return is_message, {"episode": episodes[is_message]} | own | with_next_actions(
        moves, is_message
    )


def _is_silent(cell: Any) -> bool:
    return is_empty(cell) or parsing.label(cell) in ("[]", "()", "")


def _turns(table: pd.DataFrame, name: Any, moves: pd.DataFrame) -> Any:
    """The numbers in that column, or with None the rows' order."""
    if name is None:
        return moves.groupby("episode").cumcount()
    column = Column.of(table, name)
    turns = column.read(_number).rows().astype(float)
    if (twice := moves[["episode", "sender"]].assign(turn=turns).duplicated().to_numpy()).any():
        raise InputError(
            f"{column.place(int(twice.argmax()))} gives its sender a second row in one turn; add "
            f"a column that parts them to --episode, or {_BY_ORDER}"
        )
    return turns.astype(int) if (turns == turns.round()).all() else turns


def _turn_column(table: pd.DataFrame, keys: list[Any], reading: Reading) -> Any:
    if reading.turn is not None:
        is_none = fold(reading.turn) == "none"
        return None if is_none else find_column(list(table.columns), str(reading.turn), "--turn")
    folded = {fold(column): column for column in table.columns if column not in keys}
    return next((folded[name] for name in _NAMES_OF_A_TURN if name in folded), None)


def _refuse_if_in_doubt(name: Any, moves: pd.DataFrame, is_silent: np.ndarray) -> None:
    """Rows with one number may be moves made at once, or a message and the answer to it."""
    is_shared = moves.duplicated(["episode", "turn"])
    asked = moves[~is_silent & moves["action"].isna()][["episode", "turn"]]
    is_answered = len(asked.merge(moves[is_silent & moves["action"].notna() & is_shared]))
    if is_answered or (is_shared.any() and fold(name) != "turn"):
        raise InputError(
            f"several rows of an episode have one value in column {name!r}; pass --turn {name} if "
            f"those moves were made at once, unheard by each other, or {_BY_ORDER}"
        )


def _number(cell: Any) -> float:
    if isinstance(value := parsing.value(parsing.label(cell)), str) or not np.isfinite(value):
        raise InputError(f"is no number; number the turns, or {_BY_ORDER}")
    return value


def _actions(columns: list[Column], reading: Reading) -> Any:
    """A label for each row, or None where the agent did not act."""
    if not columns:
        return None
    labels = []
    for column in columns:
        reading.doubt_twins(column.texts)
        reading.doubt_gaps(set(column.texts), column.name)
        labels.append(
            column.cells.map(lambda cell: "" if is_empty(cell) else _label(cell, reading))
        )
        values = map(parsing.value, set(labels[-1].items) - {""})
        fractions = sum(isinstance(value, float) and not value.is_integer() for value in values)
        if fractions > _MOST_ACTIONS_THAT_ARE_FRACTIONS:
            raise InputError(
                f"the actions in column {column.name!r} are real numbers, and the scores need "
                "choices; put them into a few bins"
            )
    actions = joined(side_by_side([each.map(lambda label: [label]) for each in labels]))
    return actions.map(lambda label: label if label.strip(" |") else None).rows()


def _label(cell: Any, reading: Reading) -> str:
    """2 and 2.0 are one action, since a column with gaps is often saved as floats."""
    value = parsing.value(text := parsing.label(cell))
    return reading.spelled(text) if isinstance(value, str) else parsing.label(value)
