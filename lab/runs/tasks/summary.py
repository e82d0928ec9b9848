"""The test at the end of a run, and the summary of it."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from emcom.agents.settings.part_names import load_part
from emcom.envs import Game, Pair, Rounds
from emcom.envs.log import Played, log_arrays
from emcom.envs.parts import MissingPart, part_title
from emcom.metrics import score_episodes
from emcom.metrics.encoding.arrays import LogArrays
from emcom.metrics.scoring.registry import with_user_scores
from emcom.metrics.scoring.whole_log import MAX_ROWS_FOR_RHO

from ..config import Config
from . import playing

_OF_STRUCTURE = ["mis", "mis_chance", "speaker_mis", "speaker_mis_chance", "posdis", "bosdis"]


def accuracies(
    game: Game, pair: Pair, played: list[Played], own_groups: bool = True
) -> dict[str, Any]:
    """How a pair did, with what it takes to read that: the constant guess, and what was played."""
    exam = [batch.rounds for batch in played]
    has_values = game.declare().answer.kind == "values"
    return {
        "accuracy": playing.accuracy_by_group(game, played),
        **({"squared_error": playing.squared_error(played)} if has_values else {}),
        **noiseless_accuracy(game, pair, played),
        "accuracy_by_family": playing.accuracy_by_family(game, played),
        "constant_guess": playing.constant_accuracy(game, exam),
        "coverage": playing.coverage(game, exam, own_groups),
    }


def noiseless_accuracy(game: Game, pair: Pair, played: list[Played]) -> dict[str, dict[str, float]]:
    """Under noise, what the same messages win if they arrive as they were said."""
    if not game.channel.noise:
        return {}
    exam, said = [batch.rounds for batch in played], [batch.messages for batch in played]
    clean = playing.listen(game, pair, exam, said, playing.without_noise(game))
    return {"noiseless_accuracy": playing.accuracy_by_group(game, clean)}


def sampled_accuracy(game: Game, pair: Pair, exam: list[Rounds], device: str) -> dict[str, float]:
    """With messages drawn from the speaker's policy, as `evaluate` draws them."""
    from emcom.agents.tensors.generators import own_generators  # Compiled cells need no torch.

    with own_generators(device):
        return playing.accuracy_by_group(game, playing.play(game, pair, exam, sample=True))


def language_scores(
    game: Game,
    pair: Pair | None,
    log: LogArrays,
    functions: list[Callable[..., Any]],
    sample: bool = False,
) -> dict[str, Any]:
    """The scores of the log that `pair` played.

    A sample of the objects lowers those of structure. So where the log has only some, they are
    taken over the whole language instead, and `whole_language` lists them. Without `pair`
    nothing more is played.
    """
    scores = score_episodes(log, max_rows=MAX_ROWS_FOR_RHO, scores=functions)
    rng = np.random.default_rng(0)
    if pair is None or (rounds := game.every_object(rng, playing.MAX_HELD_OUT_ROUNDS)) is None:
        return scores
    if len(set(log["concept"])) == len(rounds) and scores["posdis"] is not None:
        return scores
    played = playing.play(game, pair, playing.in_batches(game, rounds, rng), sample)
    whole = log_arrays(game, log.attrs["emcom"]["env"], played).without("split")
    found = score_episodes(whole, only=_OF_STRUCTURE)
    keys = [key for key in _OF_STRUCTURE if found[key] is not None]
    notes = dict.fromkeys(keys, f"over the whole language, of {len(rounds):,} objects")
    changes = {"notes": scores["notes"] | notes, "whole_language": keys} if keys else {}
    return scores | {key: found[key] for key in keys} | changes


def score_functions(config: Config) -> list[Callable[..., Any]]:
    """Those of the `scores` setting. One that cannot be found costs a warning, not the result."""
    functions = []
    for name in config.run.scores:
        try:
            functions.append(load_part(name, "scores"))
        except MissingPart as error:
            warnings.warn(f"the score {part_title(name)} is left out: {error}", stacklevel=1)
    with_user_scores(functions)  # Refuses a name that is taken.
    return functions
