"""Test a trained pair: on its own game or another, with its own listener or another."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcom.agents.devices import pick_device
from emcom.envs import Game, make_game
from emcom.envs.log import Played, episode_log
from emcom.envs.partners import MixedPair
from emcom.envs.registry import game_spec
from emcom.metrics import score_episodes
from emcom.metrics.errors import InputError
from emcom.metrics.scoring import MAX_ROWS_FOR_RHO

from . import playing
from .config import Config, load_game_id, setting_names
from .folder import RunFolder
from .global_state import own_generators, torch_threads
from .players import load_pair

MAX_ROUNDS = 1_000_000

# What makes one id differ from its siblings, and so is not carried over to another id.
_SET_BY_THE_ID = ("novelty",)
# All that carries over to a game with other settings.
_CHANNEL = {"vocab_size", "message_length"}

_CONTROLS: dict[str, playing.Tamper] = {
    "muted": lambda messages, rng: np.zeros_like(messages),
    "shuffled": lambda messages, rng: rng.permutation(messages),
}


def evaluate(
    run: str | PathLike[str],
    env: str | None = None,
    listener: str | PathLike[str] | None = None,
    rounds: int | None = None,
    sample: bool = False,
    controls: bool = True,
    scores: bool = True,
    device: str = "auto",
    **game_settings: Any,
) -> dict[str, Any]:
    """Accuracy and language scores on test rounds.

    Args:
        env: another game to play, with the run's channel and data.
        listener: another run, whose listener takes this one's place.
        rounds: how many to play; by default the run's own test set.
        sample: draw messages from the speaker's policy, instead of taking the likeliest.
        controls: add the accuracy with the channel muted, and with the messages shuffled.
        scores: add the language's scores.
        game_settings: changes to the game, such as `noise` or `data_dir`.
    """
    if rounds is not None and not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"cannot play {rounds:,} rounds; give 1 to {MAX_ROUNDS:,}")
    moved = {key: game_settings[key] for key in ["data_dir"] if key in game_settings}
    config = RunFolder(Path(run)).config(**moved)
    env = env or config.run.env
    game = _game(config, env, game_settings)
    with own_generators(pick_device(device)), torch_threads(config.run.threads):
        pair = load_pair(run, game, device)
        if listener is not None:
            pair = MixedPair(pair, load_pair(listener, game, device))
        if rounds:
            exam = playing.deal_exam(game, "test", rounds)
        else:
            exam = playing.deal_test(game, config.learner.test_rounds)
        played = playing.play(game, pair, exam, sample)
        result: dict[str, Any] = {
            "run": str(run),
            "env": env,
            "listener": str(listener or run),
            "messages": "sampled" if sample else "likeliest",
            "accuracy": playing.accuracy_by_group(game, played),
            "accuracy_by_family": playing.accuracy_by_family(game, played),
            "constant_guess": playing.constant_accuracy(game, exam),
            "coverage": playing.coverage(game, exam),
        }
        messages = [batch.messages for batch in played]
        for name, tamper in _CONTROLS.items() if controls else ():
            control = playing.listen(game, pair, exam, messages, tamper)
            overall = {"all": playing.accuracy_over_concepts(game, control)}
            result[name] = overall | playing.accuracy_by_group(game, control)
    if scores:
        log = episode_log(game, env, played, 0)
        result["metrics"] = score_episodes(log, max_rows=MAX_ROWS_FOR_RHO)
    return result


def sampled_language(run: Path, rounds: int) -> pd.DataFrame:
    """A log of what the speaker says on test rounds, sampling from its policy, with no guesses."""
    config = RunFolder(run).config()
    game, device = config.game, pick_device("auto")
    with own_generators(device), torch_threads(config.run.threads):
        speak = partial(load_pair(run, game, device).speak, sample=True)
        said = [(batch, speak(batch)) for batch in playing.deal_exam(game, "test", rounds)]
    played = [Played(batch, messages, messages, batch.answer) for batch, messages in said]
    return episode_log(game, config.run.env, played, 0).drop(columns=["guess", "answer", "reward"])


def _game(config: Config, env: str, changes: dict[str, Any]) -> Game:
    game_id = load_game_id(env)
    spec = game_spec(game_id)
    own, wanted = set(setting_names(type(config.game))), set(setting_names(spec.rules))
    names = own & wanted if own <= wanted or wanted <= own else _CHANNEL
    carried = {name: getattr(config.game, name) for name in names}
    if game_id != load_game_id(config.run.env):
        carried = {k: v for k, v in carried.items() if k not in (*_SET_BY_THE_ID, *spec.defaults)}
    return make_game(game_id, **carried | changes)
