"""One pair's whole training run, mirroring `RatioPG` and the stopping rule of the lab's loop."""

from typing import NamedTuple

import numpy as np

from emcom.agents.settings.ratio_pg import BASELINE_RATE

from .arithmetic import compiled, f32, fill_uniform, inlined, kernel
from .layout import AT_TARGET, Network
from .network import is_finite, keep_as, keep_as_best, look_up, sample
from .update import Method, update

NO_BASELINE, RUNNING, REPEATS = range(3)


class Tables(NamedTuple):
    """The game, tabulated from its own rules. A message is numbered in base `vocab_size`."""

    objects: np.ndarray
    """The objects that training deals."""
    rewards: np.ndarray
    """By object and guess."""
    noise: float
    fixed_messages: np.ndarray
    """A scripted speaker's symbols, by position and object; empty if the speaker learns."""
    fixed_guesses: np.ndarray
    """One row: a scripted listener's guess, by message; empty if the listener learns."""


class Recipe(NamedTuple):
    """Under the names in `RatioSettings`."""

    learning_rates: np.ndarray
    """One a step."""
    eval_every: int
    target_accuracy: float
    patience: int
    turn_length: int
    baseline: int
    repeats: int
    speaker_entropy: float
    listener_entropy: float
    method: Method


class Batch(NamedTuple):
    objects: np.ndarray
    symbols: np.ndarray
    """(positions, rounds)"""
    received: np.ndarray
    guesses: np.ndarray
    """(1, rounds)"""
    gains: np.ndarray
    rows: np.ndarray
    draws: np.ndarray
    scratch: np.ndarray


class Progress(NamedTuple):
    steps: int = 0
    best_step: int = 0
    checks: int = 0
    """Validations so far."""
    streak: int = 0
    """Validations in a row at the target."""
    best: float = -1.0
    mean_reward: float = 0.0
    has_ended: bool = False


def make_batch(size: int, length: int) -> Batch:
    def whole(*shape: int) -> np.ndarray:
        return np.zeros((*shape, size), dtype=np.int64)

    def real(*shape: int) -> np.ndarray:
        return np.zeros((*shape, size), dtype=f32)

    return Batch(
        whole(), whole(length), whole(), whole(1), real(), whole(), real(length + 2), real(2)
    )


@compiled
def train(
    speaker: Network,
    listener: Network,
    tables: Tables,
    recipe: Recipe,
    batch: Batch,
    exam: Batch,
    counter: np.ndarray,
    accuracies: np.ndarray,
) -> tuple[int, int, int]:
    """Return the steps taken, the best step, and the number of validations."""
    start, steps = Progress(0, 0, 0, 0, -1.0, 0.0, False), len(recipe.learning_rates)
    end = advance(speaker, listener, tables, recipe, batch, exam, counter, accuracies, start, steps)
    return end.steps, end.best_step, end.checks


@compiled
def advance(
    speaker: Network,
    listener: Network,
    tables: Tables,
    recipe: Recipe,
    batch: Batch,
    exam: Batch,
    counter: np.ndarray,
    accuracies: np.ndarray,
    progress: Progress,
    until: int,
) -> Progress:
    """Train up to step `until`. A validation that finds a weight not finite gives NaN, and ends."""
    steps, best_step, checks, streak, best, mean_reward, has_ended = progress
    while steps < until and not has_ended:
        play(speaker, listener, tables, recipe.repeats, batch, counter)
        mean_reward = learn(speaker, listener, tables, recipe, batch, steps, mean_reward)
        steps += 1
        has_ended = steps == len(recipe.learning_rates)
        if steps % recipe.eval_every == 0 or has_ended:
            accuracy = np.nan
            if is_finite(speaker) and is_finite(listener):
                accuracy = play_greedily(speaker, listener, tables, exam)
            accuracies[checks] = accuracy
            checks += 1
            streak = streak + 1 if accuracy >= recipe.target_accuracy else 0
            has_ended |= np.isnan(accuracy) or 0 < recipe.patience <= streak
            if best < recipe.target_accuracy <= accuracy:
                keep_as(speaker, AT_TARGET)
                keep_as(listener, AT_TARGET)
            if accuracy >= best:
                best, best_step = accuracy, steps
                keep_as_best(speaker)
                keep_as_best(listener)
    return Progress(steps, best_step, checks, streak, best, mean_reward, has_ended)


@inlined
def play(
    speaker: Network,
    listener: Network,
    tables: Tables,
    repeats: int,
    batch: Batch,
    counter: np.ndarray,
) -> None:
    draws, objects, length = batch.draws, batch.objects, speaker.heads
    fill_uniform(draws.reshape(-1), counter)
    for i in range(len(objects)):
        objects[i] = tables.objects[np.uint32(draws[length, i] * np.float64(len(tables.objects)))]
    if repeats > 1:
        for i in range(len(objects)):
            objects[i] = objects[i - i % repeats]
    if len(tables.fixed_messages):
        _recite(tables.fixed_messages, objects, batch.symbols)
    else:
        look_up(speaker, objects, batch.rows)
        sample(speaker, batch.rows, draws, batch.symbols)
    _number_messages(batch, speaker.choices)
    if tables.noise:
        _add_noise(batch, speaker.choices, tables.noise, counter)
    if len(tables.fixed_guesses):
        _recite(tables.fixed_guesses, batch.received, batch.guesses)
    else:
        look_up(listener, batch.received, batch.rows)
        sample(listener, batch.rows, draws[length + 1 :], batch.guesses)


@inlined
def learn(
    speaker: Network,
    listener: Network,
    tables: Tables,
    recipe: Recipe,
    batch: Batch,
    number: int,
    mean_reward: float,
) -> float:
    """Update the agents whose turn it is, and return the new running mean of the reward."""
    gains, total = batch.gains, 0.0
    level = f32(mean_reward if recipe.baseline == RUNNING else 0)
    for i in range(len(gains)):
        reward = tables.rewards[np.uint64(batch.objects[i]), np.uint64(batch.guesses[0, i])]
        gains[i] = reward - level
        total += reward
    if recipe.baseline == REPEATS:
        for start in range(0, len(gains), recipe.repeats):
            group = gains[start : start + recipe.repeats]
            together = group.sum()
            for i in range(len(group)):
                group[i] -= (together - group[i]) / f32(recipe.repeats - 1)

    speaks, listens = not len(tables.fixed_messages), not len(tables.fixed_guesses)
    if speaks and listens and recipe.turn_length:
        speaks = number // recipe.turn_length % 2 == 0
        listens = not speaks
    rate, method, rows, work = (
        recipe.learning_rates[number],
        recipe.method,
        batch.rows,
        batch.scratch,
    )
    if speaks:
        bonus = recipe.speaker_entropy
        update(speaker, batch.objects, batch.symbols, gains, bonus, rate, method, rows, work)
    if listens:
        bonus = recipe.listener_entropy
        update(listener, batch.received, batch.guesses, gains, bonus, rate, method, rows, work)
    return mean_reward + BASELINE_RATE * (total / len(gains) - mean_reward)


@kernel
def play_greedily(speaker: Network, listener: Network, tables: Tables, exam: Batch) -> float:
    """Fill in the likeliest message and guess for `exam.objects`, and return the accuracy."""
    if len(tables.fixed_messages):
        _recite(tables.fixed_messages, exam.objects, exam.symbols)
    else:
        _choose_likeliest(speaker, exam.objects, exam.rows, exam.symbols)
    _number_messages(exam, speaker.choices)
    if len(tables.fixed_guesses):
        _recite(tables.fixed_guesses, exam.received, exam.guesses)
    else:
        _choose_likeliest(listener, exam.received, exam.rows, exam.guesses)
    total = 0.0
    for i in range(len(exam.objects)):
        total += tables.rewards[exam.objects[i], exam.guesses[0, i]]
    return (total + len(exam.objects)) / (2 * len(exam.objects))


@kernel
def _choose_likeliest(
    net: Network, inputs: np.ndarray, rows: np.ndarray, picks: np.ndarray
) -> None:
    look_up(net, inputs, rows)
    for i in range(len(rows)):
        for head in range(net.heads):
            log_probs = net.log_probs[rows[i], head * net.choices :]
            picks[head, i] = 0
            for choice in range(net.choices):
                if log_probs[choice] > log_probs[picks[head, i]]:
                    picks[head, i] = choice


@kernel
def _recite(script: np.ndarray, inputs: np.ndarray, picks: np.ndarray) -> None:
    for head in range(len(script)):
        for i in range(len(inputs)):
            picks[head, i] = script[head, inputs[i]]


@inlined
def _number_messages(batch: Batch, vocab_size: int) -> None:
    received, symbols = batch.received, batch.symbols
    received[:] = 0
    for position in range(len(symbols)):
        for i in range(len(received)):
            received[i] = received[i] * vocab_size + symbols[position, i]


@kernel
def _add_noise(batch: Batch, vocab_size: int, noise: float, counter: np.ndarray) -> None:
    draws, place = batch.scratch, 1
    for position in range(len(batch.symbols) - 1, -1, -1):
        fill_uniform(draws.reshape(-1), counter)
        for i in range(len(batch.received)):
            if draws[0, i] < noise:
                redrawn = int(draws[1, i] * np.float64(vocab_size))
                batch.received[i] += place * (redrawn - batch.symbols[position, i])
        place *= vocab_size
