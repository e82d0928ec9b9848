"""Played rounds in the episode format of `emcom.metrics`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .game import Game
from .observations import concept_names
from .parts import is_outside
from .rounds import Rounds, View

if TYPE_CHECKING:
    import pandas as pd

    from emcom.metrics.encoding.arrays import LogArrays


@dataclass(frozen=True)
class Played:
    """A batch of rounds, with the messages as said and as they arrived, and the guesses."""

    rounds: Rounds
    messages: np.ndarray
    received: np.ndarray
    guesses: np.ndarray


def episode_log(
    game: Game, game_id: str, batches: list[Played], step: int | np.ndarray
) -> "pd.DataFrame":
    """A row a round, ready for `write_episodes` and `score_episodes`."""
    return log_arrays(game, game_id, batches, step).to_frame()


def log_arrays(
    game: Game, game_id: str, batches: list[Played], step: int | np.ndarray = 0
) -> "LogArrays":
    """The same log in the form that is quickest to score."""
    # Making an environment should not wait for pandas.
    from emcom.metrics.encoding.arrays import LogArrays, as_column

    def joined(parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)

    def ragged(messages: np.ndarray) -> np.ndarray:
        if not game.channel.has_end:
            return as_column(messages)
        lengths = game.channel.lengths(messages).tolist()
        return as_column([said[:length] for said, length in zip(messages, lengths, strict=True)])

    concepts = joined([batch.rounds.concept for batch in batches])
    distinct, index = np.unique(concepts, return_inverse=True)
    meanings = game.meanings(distinct)
    columns = {
        "concept": concept_names(game, concepts),
        "meaning": np.full(len(index), None) if meanings is None else as_column(meanings)[index],
        "message": ragged(game.channel.trim(joined([batch.messages for batch in batches]))),
        "guess": as_column(game.loggable(joined([batch.guesses for batch in batches]))),
        "answer": as_column(game.loggable(joined([batch.rounds.answer for batch in batches]))),
        "reward": joined([game.payoff(b.rounds, b.messages, b.guesses) for b in batches]),
        "split": joined([batch.rounds.group_names for batch in batches]),
        "step": np.full(len(concepts), step),
    }
    declared = game.declare()
    if declared.one_target and declared.world and declared.world.object_meanings is not None:
        targets = joined([_first_targets(batch.rounds.speaker) for batch in batches])
        columns["meaning"] = as_column(declared.world.object_meanings[targets])
    if game.noise or is_outside(type(game.channel)):
        columns["received"] = ragged(joined([batch.received for batch in batches]))
    real = {"continuous_messages": True} if game.channel.is_real else {}
    return LogArrays(columns, {"env": game_id, **game.log_info(), **real})


def _first_targets(view: View) -> np.ndarray:
    return view["objects"][np.arange(len(view["labels"])), view["labels"].argmax(axis=1)]
