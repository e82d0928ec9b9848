"""Have a pair play a fixed set of rounds, and count how it did."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from emcom.agents.settings.sizes import values_a_round
from emcom.envs import Game, Pair, Rounds
from emcom.envs.actions import checked_actions
from emcom.envs.log import Played
from emcom.envs.rounds import GROUPS, ROLES, SPLITS, Split

from ..config import LEARNS, Config

MAX_HELD_OUT_ROUNDS = 100_000
_ROUNDS_A_BATCH = 1_000
_VALUES_A_BATCH = 20_000_000
# Past this many rounds, each batch shares a pool of images; drawing millions would take minutes.
_ROUNDS_WITHOUT_POOLING = 10_000
_IMAGES_A_KIND = 64

# Stands in for the channel: gets the messages, and returns what the listener hears.
Tamper = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def by_attribute(config: Config) -> bool:
    """Whether the listener names attributes one by one, so that large batches fit in memory."""
    return config.run.listener == LEARNS and getattr(config.learner, "factored_guess", False)


def deal_exam(game: Game, split: Split, count: int, by_attribute: bool = False) -> list[Rounds]:
    """Rounds in batches. They depend on the game alone, so that all runs sit the same exam."""
    rng = np.random.default_rng([SPLITS.index(split), count])
    return in_batches(game, game.exam(rng, count, split), rng, by_attribute)


def deal_test(game: Game, count: int, by_attribute: bool = False) -> list[Rounds]:
    """A run's own test: `count` rounds, and more if those miss any held-out object."""
    exam = deal_exam(game, "test", count, by_attribute)
    rng = np.random.default_rng([len(SPLITS), count])
    affordable = min(MAX_HELD_OUT_ROUNDS, _VALUES_A_BATCH // values_shown(game))
    if not (held_out := game.held_out_exam(rng, max(count, affordable))):
        return exam
    rounds, total = held_out
    # Where several objects share a concept, the concepts dealt cannot show that all were played.
    if len(np.unique(rounds.concept)) == total and np.isin(rounds.concept, concepts_of(exam)).all():
        return exam
    replaced = set(rounds.group_names)
    return only_groups(exam, set(GROUPS) - replaced) + in_batches(game, rounds, rng, by_attribute)


def deal_sample(game: Game, count: int, seen_share: float | None) -> list[Rounds]:
    """Test rounds; or `seen_share` of training rounds, and test rounds on unseen concepts."""
    if seen_share is None:
        return deal_exam(game, "test", count)
    rng, wanted = np.random.default_rng(count), round((1 - seen_share) * count)
    test = game.deal(rng, len(GROUPS) * wanted, "test")  # Each group has an equal share of them.
    unseen = test[np.flatnonzero(test.group_names == "unseen")[:wanted]]
    return deal_exam(game, "train", count - len(unseen)) + in_batches(game, unseen, rng)


def in_batches(
    game: Game, rounds: Rounds, rng: np.random.Generator, by_attribute: bool = False
) -> list[Rounds]:
    size = rounds_a_batch(game, by_attribute)
    batches = [rounds[start : start + size] for start in range(0, len(rounds), size)]
    if len(rounds) > _ROUNDS_WITHOUT_POOLING:
        return [game.pooled(rng, batch, _IMAGES_A_KIND) for batch in batches]
    return batches


def rounds_a_batch(game: Game, by_attribute: bool = False) -> int:
    values = max(values_a_round(game, by_attribute=by_attribute), values_shown(game))
    return int(np.clip(_VALUES_A_BATCH // values, 1, _ROUNDS_A_BATCH))


def only_groups(exam: list[Rounds], groups: set[str]) -> list[Rounds]:
    parts = (batch[np.isin(batch.group_names, list(groups))] for batch in exam)
    return [part for part in parts if len(part)]


def concepts_of(exam: list[Rounds]) -> np.ndarray:
    """The distinct concepts that the rounds are about."""
    return np.unique(np.concatenate([np.empty(0, np.int64), *(batch.concept for batch in exam)]))


def groups_of(exam: list[Rounds]) -> list[str]:
    present = {name for batch in exam for name in batch.group_names}
    return [name for name in GROUPS if name in present]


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


def without_noise(game: Game) -> Tamper:
    return replace(game.channel, noise=0.0).deliver


def in_validation(game: Game) -> Tamper:
    """Under noise even a perfect language of symbols would never count as converged.

    But real numbers without their noise could tell anything apart, so they keep it.
    """
    return game.channel.deliver if game.channel.is_real else without_noise(game)


def shuffled(messages: list[np.ndarray]) -> list[np.ndarray]:
    """The messages dealt to other rounds. In a small batch, too many would stay in place."""
    rng, sizes = np.random.default_rng(0), list(map(len, messages))
    if all(size == _ROUNDS_A_BATCH for size in sizes[:-1]):
        return [rng.permutation(batch) for batch in messages]
    return np.split(rng.permutation(np.concatenate(messages)), np.cumsum(sizes)[:-1])


def round_accuracies(game: Game, played: list[Played]) -> np.ndarray:
    return np.concatenate([game.accuracy(batch.rounds, batch.guesses) for batch in played])


def accuracy_by_group(game: Game, played: list[Played]) -> dict[str, float]:
    """Accuracy on seen concepts and, where there are any, on unseen ones and held-out photos."""
    groups = np.concatenate([batch.rounds.group_names for batch in played])
    return _means(round_accuracies(game, played), {name: groups == name for name in GROUPS})


def payoff_by_group(game: Game, played: list[Played]) -> dict[str, float]:
    groups = np.concatenate([batch.rounds.group_names for batch in played])
    payoffs = [game.payoff(batch.rounds, batch.messages, batch.guesses) for batch in played]
    return _means(np.concatenate(payoffs), {name: groups == name for name in GROUPS})


def squared_error(played: list[Played]) -> dict[str, float]:
    """For a listener that gives real values: the mean over them, in each group."""
    groups = np.concatenate([batch.rounds.group_names for batch in played])
    errors = [np.square(batch.guesses - batch.rounds.answer).mean(axis=1) for batch in played]
    return _means(np.concatenate(errors), {name: groups == name for name in GROUPS})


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


def constant_accuracy(game: Game, exam: list[Rounds]) -> dict[str, float]:
    """For each group, the accuracy of the one guess that does best in all of its rounds.

    Where some candidates are likelier than others, it is to pick the likeliest.
    """

    def best(batches: list[Rounds]) -> float:
        answers = np.concatenate([batch.answer for batch in batches])
        if answers.dtype.kind == "f":
            guess = answers.mean(axis=0)
        elif answers.ndim > 1:
            guess = (answers.mean(axis=0) > 0.5).astype(answers.dtype)
        else:
            values, counts = np.unique(answers, return_counts=True)
            guess = values[counts.argmax()]
        right = []
        for batch in batches:
            blind = game.blind_guesses(batch)
            right.append(
                game.accuracy(batch, np.full_like(batch.answer, guess) if blind is None else blind)
            )
        return float(np.concatenate(right).mean())

    return {name: best(only_groups(exam, {name})) for name in groups_of(exam)}


def coverage(game: Game, exam: list[Rounds], own_groups: bool = True) -> dict[str, dict[str, int]]:
    """Each group's rounds. Where they can be counted, also its objects: `played`, and `of`."""
    parts = {name: only_groups(exam, {name}) for name in groups_of(exam)}
    found = {name: {"rounds": sum(map(len, part))} for name, part in parts.items()}
    if not own_groups:
        return found
    trained = game.trained_concepts()
    if game.declare().world is None and trained is not None and "seen" in found:
        found["seen"] |= {"played": len(concepts_of(parts["seen"])), "of": int(trained.sum())}
    if held_out := game.held_out_exam(np.random.default_rng(0), 1):
        name, total = held_out[0].group_names[0], held_out[1]
        if name in found:
            found[name] |= {"played": _objects_played(game, parts[name], total), "of": total}
    return found


def _objects_played(game: Game, exam: list[Rounds], total: int) -> int:
    world = game.declare().world
    if world is None:
        return len(concepts_of(exam))
    shown = [(batch.concept, batch.speaker["objects"]) for batch in exam]
    targets = [objects[world.is_member(concepts, objects)] for concepts, objects in shown]
    return min(total, len(np.unique(np.concatenate(targets))))


def values_shown(game: Game) -> int:
    """How many numbers a dealt round holds. A world's objects are only ids until they are seen."""
    if game.declare().world is not None:
        return 2 * spaces.flatdim(game.guess_space())
    views = (space for role in ROLES for space in game.view_spaces(role).values())
    return max(1, sum(int(np.prod(space.shape or ())) for space in views))


def _means(accuracies: np.ndarray, masks: dict[str, np.ndarray]) -> dict[str, float]:
    return {name: float(accuracies[mask].mean()) for name, mask in masks.items() if mask.any()}
