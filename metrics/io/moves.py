"""Read an outside log of several turns, which names each row's sender and action."""

from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..errors import InputError
from .cells import Column, is_empty, joined, read_labels, side_by_side
from .names import fold
from .next_actions import with_next_actions
from .reading import Reading

_NAMES_OF_A_TURN = ("turn", "step", "t", "time", "timestep", "time_step")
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
    moves["turn"] = _turns(table, names["episode"], moves, reading)
    moves["action"] = _actions([Column.of(table, n) for n in names.get("action", [])], reading)
    silent = [Column.of(table, name).cells.flags(_is_silent) for name in names["message"]]
    is_message = kept & ~np.all(silent, axis=0)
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


def _turns(table: pd.DataFrame, keys: list[Any], moves: pd.DataFrame, reading: Reading) -> Any:
    """Those of a column named for them, in which agents may move at once; else the rows' order."""
    folded = {fold(column): column for column in table.columns if column not in keys}
    name = next((folded[name] for name in _NAMES_OF_A_TURN if name in folded), None)
    if name is None:
        reading.notes.append(
            "no column is named turn, so an episode's rows are its turns, in order"
        )
        return moves.groupby("episode").cumcount()
    column = Column.of(table, name)
    turns = column.read(_number).rows().astype(float)
    if (twice := moves.assign(turn=turns).duplicated().to_numpy()).any():
        raise InputError(
            f"{column.place(int(twice.argmax()))} gives its sender a second row in one turn; add "
            "a column that parts them to --episode, or rename that column to use the rows' order"
        )
    return turns.astype(int) if (turns == turns.round()).all() else turns


def _number(cell: Any) -> float:
    if isinstance(value := parsing.value(parsing.label(cell)), str) or not np.isfinite(value):
        raise InputError(
            "is no number; number the turns, or rename the column to use the rows' order"
        )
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
