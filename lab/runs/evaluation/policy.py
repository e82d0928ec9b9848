"""The chance of each message, for each of some rounds."""

import warnings
from itertools import product

import numpy as np

from emcom.agents.learners.gradient import GradientLearner
from emcom.agents.tensors.generators import own_generators
from emcom.envs import Channel, Game, Pair, Rounds
from emcom.envs.partners import MixedPair
from emcom.metrics.errors import InputError

from ..tasks import playing

MAX_CHANCES = 50_000_000
DRAWS = 100
_MOST_LISTED_MESSAGES, _MOST_PASSES = 100_000, 2_000_000


def speaker_policy(game: Game, pair: Pair, rounds: Rounds) -> tuple[np.ndarray, np.ndarray]:
    """The distinct messages, and a row of their probabilities for each round.

    They are exact where the speaker has logits and the messages can be listed. Otherwise they are
    shares of `DRAWS` draws a round.
    """
    while isinstance(pair, MixedPair):
        pair = pair.speaker
    channel = game.channel
    if isinstance(pair, GradientLearner) and _can_list(channel, len(rounds)):
        return _exact(game, pair, rounds)
    draws = 1 if channel.is_real and isinstance(pair, GradientLearner) else DRAWS
    with own_generators(getattr(getattr(pair, "device", None), "type", "cpu")):
        said = [
            pair.speak(batch, sample=True) for _ in range(draws) for batch in _parts(game, rounds)
        ]
    messages, kinds = np.unique(np.concatenate(said), axis=0, return_inverse=True)
    if len(rounds) * len(messages) > MAX_CHANCES:
        raise InputError(
            f"{len(rounds):,} objects with {len(messages):,} different messages pass the limit of "
            f"{MAX_CHANCES:,} chances; give fewer objects"
        )
    counts = np.zeros((len(rounds), len(messages)))
    np.add.at(counts, (np.tile(np.arange(len(rounds)), draws), kinds.ravel()), 1)
    if (counts.max(axis=1) < draws).any():
        warnings.warn(f"these chances are shares of {DRAWS} draws for each object", stacklevel=3)
    return messages, counts / draws


def rounds_about(objects: np.ndarray) -> Rounds:
    """For a network that sees only the target: a round for each of these ids, or objects."""
    blank = np.zeros(len(objects), np.int64)
    view = {"objects": objects[:, None], "labels": np.ones((len(objects), 1), np.int8)}
    return Rounds(blank, blank, view)


def _can_list(channel: Channel, rounds: int) -> bool:
    count = channel.symbols**channel.length
    is_small = count <= _MOST_LISTED_MESSAGES and rounds * count <= MAX_CHANCES
    return not channel.is_real and is_small and rounds * count // channel.symbols <= _MOST_PASSES


def _exact(game: Game, speaker: GradientLearner, rounds: Rounds) -> tuple[np.ndarray, np.ndarray]:
    """Have the speaker say each beginning, and read off its chances for the last symbol."""
    channel = game.channel
    every = np.array(list(product(range(channel.symbols), repeat=channel.length)))
    beginnings = every[:: channel.symbols]
    whose, which = np.divmod(np.arange(len(rounds) * len(beginnings)), len(beginnings))
    size, parts = playing.rounds_a_batch(game), []
    for start in range(0, len(whose), size):
        said = beginnings[which[start : start + size]]
        logs = speaker.log_chances(rounds[whose[start : start + size]], said).astype(float)
        so_far = np.take_along_axis(logs[:, :-1], said[:, :-1, None], axis=2).sum(axis=(1, 2))
        parts.append(np.exp(so_far[:, None] + logs[:, -1]))
    messages, kinds = np.unique(channel.trim(every), axis=0, return_inverse=True)
    chances = np.zeros((len(messages), len(rounds)))
    np.add.at(chances, kinds.ravel(), np.concatenate(parts).reshape(len(rounds), -1).T)
    return messages, (chances / chances.sum(axis=0)).T


def _parts(game: Game, rounds: Rounds) -> list[Rounds]:
    size = playing.rounds_a_batch(game)
    return [rounds[start : start + size] for start in range(0, len(rounds), size)]
