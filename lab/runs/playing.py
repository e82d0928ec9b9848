"""Have a pair play a fixed set of rounds, and count how it did."""

from collections.abc import Callable

import numpy as np

from emcom.agents.memory import values_a_round
from emcom.envs import Game, Pair, Rounds, SetGame
from emcom.envs.actions import checked_actions
from emcom.envs.log import Played
from emcom.envs.rounds import GROUPS, SPLITS, Split

_ROUNDS_A_BATCH = 1_000
_VALUES_A_BATCH = 20_000_000
# Past this many rounds, each batch shares a pool of images; drawing millions would take minutes.
_ROUNDS_WITHOUT_POOLING = 10_000
_IMAGES_A_KIND = 64

# Stands in for the channel: gets the messages, and returns what the listener hears.
Tamper = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def deal_exam(game: Game, split: Split, count: int) -> list[Rounds]:
    """Rounds in batches. They depend on the game alone, so that all runs sit the same exam."""
    rng = np.random.default_rng([SPLITS.index(split), count])
    return in_batches(game, game.exam(rng, count, split), rng)


def in_batches(game: Game, rounds: Rounds, rng: np.random.Generator) -> list[Rounds]:
    size = int(np.clip(_VALUES_A_BATCH // values_a_round(game), 1, _ROUNDS_A_BATCH))
    batches = [rounds[start : start + size] for start in range(0, len(rounds), size)]
    if isinstance(game, SetGame) and len(rounds) > _ROUNDS_WITHOUT_POOLING:
        return [game.pooled(rng, batch, _IMAGES_A_KIND) for batch in batches]
    return batches


def play(
    game: Game, pair: Pair, exam: list[Rounds], sample: bool = False, tamper: Tamper | None = None
) -> list[Played]:
    def speak(rounds: Rounds) -> np.ndarray:
        messages = pair.speak(rounds, sample)
        return checked_actions(messages, game.action_space("speaker"), "speaker", len(rounds))

    return listen(game, pair, exam, list(map(speak, exam)), tamper)


def listen(
    game: Game,
    pair: Pair,
    exam: list[Rounds],
    messages: list[np.ndarray],
    tamper: Tamper | None = None,
) -> list[Played]:
    """The second half of `play`, for messages that are at hand."""
    rng = np.random.default_rng(0)
    played = []
    for rounds, said in zip(exam, messages, strict=True):
        received = (tamper or game.channel.deliver)(said, rng)
        guesses = pair.guess(rounds, received)
        guesses = checked_actions(guesses, game.guess_space(), "listener", len(rounds))
        played.append(Played(rounds, said, received, guesses))
    return played


def round_accuracies(game: Game, played: list[Played]) -> np.ndarray:
    return np.concatenate([game.accuracy(batch.rounds, batch.guesses) for batch in played])


def accuracy_by_group(game: Game, played: list[Played]) -> dict[str, float]:
    """Accuracy on seen concepts and, where there are any, on unseen ones and held-out photos."""
    groups = np.concatenate([batch.rounds.group_names for batch in played])
    return _means(round_accuracies(game, played), {name: groups == name for name in GROUPS})


def accuracy_by_family(game: Game, played: list[Played]) -> dict[str, float]:
    concepts = np.concatenate([batch.rounds.concept for batch in played])
    masks = {name: family[concepts] for name, family in game.concept_families().items()}
    return _means(round_accuracies(game, played), masks)


def accuracy_over_concepts(game: Game, played: list[Played]) -> float:
    """With every concept weighed alike.

    A listener that ignores the message guesses the same objects each time. On a few unseen
    concepts that can be lucky or unlucky; over all of them it comes to chance.
    """
    concepts = np.concatenate([batch.rounds.concept for batch in played])
    counts = np.bincount(concepts)
    totals = np.bincount(concepts, round_accuracies(game, played))
    return float(np.mean(totals[counts > 0] / counts[counts > 0]))


def _means(accuracies: np.ndarray, masks: dict[str, np.ndarray]) -> dict[str, float]:
    return {name: float(accuracies[mask].mean()) for name, mask in masks.items() if mask.any()}
