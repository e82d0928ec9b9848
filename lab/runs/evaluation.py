"""Test a trained pair: on its own game or another, with its own listener or another."""

import warnings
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

from . import inputs, playing
from .config import LEARNS, Config, load_game_id, setting_names
from .folder import CAPTIONS, RunFolder
from .global_state import own_generators, torch_threads
from .novelty import Experience, regrouped, run_experience
from .players import load_other, load_pair

MAX_ROUNDS = 1_000_000
_ROUNDING_ACROSS_MACHINES = 0.02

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
    regroup: bool = True,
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
        regroup: group the rounds by what the agents trained on. Without it they keep the groups
            of the game that is played, whose "unseen" concepts the agents may know.
        game_settings: changes to the game, such as `noise`, or where files now lie, such as
            `data_dir`.
    """
    if rounds is not None and not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"cannot play {rounds:,} rounds; give 1 to {MAX_ROUNDS:,}")
    folder = RunFolder(Path(run))
    moved = {
        key: game_settings.pop(key) for key in inputs.locations(folder) if key in game_settings
    }
    config, data_changes = _open(folder, moved)
    env = env or config.run.env
    game = _game(config, env, game_settings, folder)
    is_own_game = env == config.run.env and not (game_settings or data_changes or listener)
    summary = folder.summary() if folder.finished else {}
    with own_generators(pick_device(device)), torch_threads(config.run.threads):
        weights = {key: moved[key] for key in [inputs.WEIGHTS] if key in moved}
        pair = load_pair(run, game, device, **weights)
        if listener is not None:
            own_weights = config.learner.model_dump().get(inputs.WEIGHTS)
            pair = MixedPair(pair, load_other(listener, game, device, own_weights))
        # The first release's test was only a sample, and is played again as it was.
        if rounds or (summary and "coverage" not in summary):
            exam = playing.deal_exam(game, "test", rounds or config.learner.test_rounds)
        else:
            exam = playing.deal_test(game, config.learner.test_rounds)
        dealt = exam
        if regroup and not is_own_game:
            exam = regrouped(game, exam, _experience(folder, config, listener, game))
        played = playing.play(game, pair, exam, sample)
        result: dict[str, Any] = {
            "run": str(run),
            "env": env,
            "listener": str(listener or run),
            "messages": "sampled" if sample else "likeliest",
            "accuracy": playing.accuracy_by_group(game, played),
            "accuracy_by_family": playing.accuracy_by_family(game, played),
            "constant_guess": playing.constant_accuracy(game, exam),
            "coverage": playing.coverage(game, exam, own_groups=exam is dealt),
        }
        if is_own_game and summary and not (rounds or sample):
            _warn_if_changed(folder, summary["accuracy"], result["accuracy"])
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
    config = inputs.checked(RunFolder(run), RunFolder(run).config())
    game, device = config.game, pick_device("auto")
    with own_generators(device), torch_threads(config.run.threads):
        speak = partial(load_pair(run, game, device).speak, sample=True)
        said = [(batch, speak(batch)) for batch in playing.deal_exam(game, "test", rounds)]
    played = [Played(batch, messages, messages, batch.answer) for batch, messages in said]
    return episode_log(game, config.run.env, played, 0).drop(columns=["guess", "answer", "reward"])


def _open(folder: RunFolder, moved: dict[str, Any]) -> tuple[Config, str]:
    """Changed data are played only if they are asked for, and can be told from the trained."""
    config, changes = inputs.as_recorded(folder, folder.config(**moved))
    inputs.warn_of_unchecked(folder, config)
    if changes:
        is_asked_for = bool(moved.keys() - {inputs.WEIGHTS})
        if not (is_asked_for and hasattr(config.game.declare().world, "trained_in")):
            raise inputs.data_changed(folder, changes)
        warnings.warn(
            f'these are not the data that {folder.path} began with ({changes}); "seen" means a '
            "class or a photograph that it trained on",
            stacklevel=3,
        )
    return config, changes


def _experience(
    folder: RunFolder, config: Config, listener: str | PathLike[str] | None, game: Game
) -> Experience:
    """In cross-play, a concept is unseen only if neither agent trained on it."""
    experience = run_experience(folder, game)
    if listener is None:
        return experience
    other = RunFolder(Path(listener))
    seats = other.settings() | other.kept()
    frozen = [config.run.speaker, seats.get("listener", LEARNS)]
    runs = [seat for seat in frozen if inputs.is_stored(seat) and not seat.startswith(CAPTIONS)]
    for run in [other.path, *runs]:
        experience |= run_experience(RunFolder(Path(run)), game)
    return experience


def _warn_if_changed(folder: RunFolder, then: dict[str, float], now: dict[str, float]) -> None:
    """The last net: it catches changes to code and libraries, which nothing else records."""
    for group in then.keys() & now.keys():
        if abs(then[group] - now[group]) > _ROUNDING_ACROSS_MACHINES:
            warnings.warn(
                f"{folder.path} gets {now[group]:.1%} on its {group} test rounds, and got "
                f"{then[group]:.1%} when it finished; unless its agents play at random, its "
                "config.toml, or code or data that it depends on, has changed",
                stacklevel=3,
            )
            return


def _game(config: Config, env: str, changes: dict[str, Any], folder: RunFolder) -> Game:
    if env == config.run.env and not changes:
        return config.game
    game_id = load_game_id(env)
    spec = game_spec(game_id)
    own, wanted = set(setting_names(type(config.game))), set(setting_names(spec.rules))
    names = own & wanted if own <= wanted or wanted <= own else _CHANNEL
    carried = {name: getattr(config.game, name) for name in names}
    if game_id != load_game_id(config.run.env):
        carried = {k: v for k, v in carried.items() if k not in (*_SET_BY_THE_ID, *spec.defaults)}
    game = make_game(game_id, **carried | changes)
    fingerprint = folder.record().get("fingerprint")
    return game.as_recorded(fingerprint) if fingerprint else game
