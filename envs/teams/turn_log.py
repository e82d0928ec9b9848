"""Played episodes as a log with a row for each message."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics.io.next_actions import with_next_actions

from .rollout import Episodes
from .team_game import TeamGame

_MOST_VALUES_IN_A_CONCEPT = 16


def turn_log(game: TeamGame, game_id: str, batches: Sequence[Episodes]) -> pd.DataFrame:
    """Ready for `write_episodes` and `score_episodes`."""
    moves, endings, first = [], [], 0
    for played in batches:
        for number, turn in enumerate(played.turns):
            for agent, (cue, _, move) in turn.parts.items():
                rows, seat = np.flatnonzero(cue.present), game.seats[agent]
                own = {"episode": first + rows, "turn": number, "sender": agent}
                said = _where(cue.speaks, move.message, list)
                done = _where(cue.acts & bool(seat.options), move.action, labels)
                seen = _where(cue.speaks & _is_a_concept(cue.view), cue.view, labels)
                cells = {"message": said, "action": done, "concept": seen}
                moves.append(
                    pd.DataFrame(
                        own | {k: pd.Series(v[rows], dtype=object) for k, v in cells.items()}
                    )
                )
        endings.append(_endings(played))
        first += len(played)
    table = pd.concat(moves, ignore_index=True)
    hearing = {name: seat.hears for name, seat in game.seats.items()}
    log = log_of_moves(table, hearing, game_id, any(seat.reals for seat in game.seats.values()))
    if log["concept"].isna().any():
        del log["concept"]
    for name, values in pd.concat(endings, ignore_index=True).items():
        log[name] = values.to_numpy()[log["episode"]]
    return log


def log_of_moves(
    moves: pd.DataFrame, hearing: Mapping[str, Collection[str]], game_id: str, has_reals: bool
) -> pd.DataFrame:
    """`moves` has a row for each agent's turn, with None for no message and for no action.

    `has_reals` says that actions of real numbers were left out, since the scores need choices.
    """
    moves = moves.sort_values(["episode", "turn"], kind="stable", ignore_index=True)
    is_message = moves["message"].notna().to_numpy()
    log = moves[is_message].reset_index(drop=True)
    links = [(receiver, sender) for receiver, senders in hearing.items() for sender in senders]
    present = moves[["episode", "turn", "sender"]].rename(columns={"sender": "receiver"})
    heard = (
        log[["episode", "turn", "sender"]]
        .reset_index(names="row")
        .merge(pd.DataFrame(links, columns=["receiver", "sender"], dtype=moves["sender"].dtype))
        .merge(present.assign(turn=present["turn"] - 1))
    )
    log = log.assign(**with_next_actions(moves, is_message, heard[["row", "receiver"]]))
    log.attrs["emcom"] = {"env": game_id, "turns": True, "real_actions": has_reals}
    return log


def labels(values: Any) -> list[str]:
    """Each of a batch of whole numbers, or of arrays of them, as text."""
    distinct, index = np.unique(np.reshape(values, (len(values), -1)), axis=0, return_inverse=True)
    names = [" ".join(map(str, row)) for row in distinct.astype(int).tolist()]
    return [names[each] for each in index.ravel().tolist()]


def _is_a_concept(view: Any) -> bool:
    """Whether it is a few whole numbers, which can name what a message is about."""
    is_whole = isinstance(view, np.ndarray) and view.dtype.kind in "biu"
    return is_whole and view[0].size <= _MOST_VALUES_IN_A_CONCEPT


def _where(counts: np.ndarray, values: Any, convert: Any) -> np.ndarray:
    cells = np.full(len(counts), None, object)
    if counts.any():
        cells[counts] = np.fromiter(convert(values[counts]), object, counts.sum())
    return cells


def _endings(played: Episodes) -> pd.DataFrame:
    table = pd.DataFrame({"return": played.team_returns})
    if "won" in played.outcome:
        table["won"] = played.outcome["won"]
    table["split"] = np.where(played.outcome.get("unseen", np.zeros(len(table))), "unseen", "seen")
    return table
