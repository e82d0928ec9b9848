"""Turn dealt rounds into what agents observe, and finished rounds into their infos."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .game import Game
from .rounds import Role, Rounds, View


def observations(
    game: Game,
    rounds: Rounds,
    role: Role,
    messages: np.ndarray | None = None,
    observe: Callable[[View], View] | None = None,
) -> View:
    """A batch of observations on `role`'s turn. `observe` stands in for the game's own."""
    view = (observe or game.observe)(rounds.speaker if role == "speaker" else rounds.listener)
    for key, values in view.items():
        # The space may lay a table of discrete values end to end, for Stable-Baselines3.
        if values.ndim == 3 and values.dtype == np.int64:
            shape = game.observation_space(role)[key].shape or ()
            view = view | {key: values.reshape(len(rounds), *shape)}
    heard = {} if messages is None or role == "speaker" else {"message": messages}
    return {**view, **heard, "turn": np.ones(len(rounds), dtype=np.int64)}


def unbatch(batch: View, row: int = 0) -> dict[str, Any]:
    """One row, as a copy, so that whoever keeps or edits it harms nothing."""
    return {key: values[row].copy() for key, values in batch.items()}


def final_info(game: Game, rounds: Rounds, guesses: np.ndarray) -> dict[str, Any]:
    """What the agents may know once a round, the only one in `rounds`, is over."""
    return {
        "accuracy": float(game.accuracy(rounds, guesses)[0]),
        "concept": game.concept_names[rounds.concept[0]],
        "answer": rounds.answer[0].copy(),
    }


def concept_names(game: Game, concepts: np.ndarray) -> np.ndarray:
    """A name for each. A game may have a million concepts, so only those at hand are named."""
    names = game.concept_names
    if len(names) <= len(concepts):
        return np.array(names, dtype=object)[concepts]
    distinct, index = np.unique(concepts, return_inverse=True)
    return np.array([names[concept] for concept in distinct], dtype=object)[index]
