"""Test a trained pair: on its own game or another, with its own listener or another."""

import warnings
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcom.agents.players.asking import dismiss, unreadable_among
from emcom.agents.settings.players import kind_of
from emcom.agents.tensors.devices import pick_device
from emcom.agents.tensors.generators import own_generators, torch_threads
from emcom.envs import Game, Pair, make_game
from emcom.envs.log import Played, episode_log, log_arrays
from emcom.envs.parts import name_of
from emcom.envs.registry import game_spec
from emcom.metrics.errors import InputError
from emcom.metrics.shares import percent_text

from ..config import LEARNS, Config, load_game_id
from ..config.parts import setting_names
from ..folder import inputs
from ..folder.novelty import Experience, counting_init, regrouped, run_experience
from ..folder.run_folder import RunFolder
from ..tasks import playing
from ..tasks.summary import accuracies, language_scores, score_functions
from ..training.packed import open_run
from ..training.players import load_pair, load_seat
from . import probes
from .guests import ROUNDS_IF_ASKED, Guests
from .team import evaluate_team

MAX_ROUNDS = 1_000_000
_ROUNDING_ACROSS_MACHINES = 0.02

# What makes one id differ from its siblings, and so is not carried over to another id.
_SET_BY_THE_ID = ("novelty",)
# All that carries over to a game with other settings.
_CHANNEL = {"vocab_size", "message_length", "medium"}


def evaluate(
    run: str | PathLike[str],
    env: str | None = None,
    listener: Any = None,
    rounds: int | None = None,
    sample: bool = False,
    controls: bool = True,
    scores: Any = True,
    device: str = "auto",
    regroup: bool = True,
    ease_of_teaching: bool = False,
    teaching_steps: int = probes.TEACHING_STEPS,
    positive_listening: bool = False,
    speaker: Any = None,
    **game_settings: Any,
) -> dict[str, Any]:
    """Accuracy and language scores on test rounds. A game of several turns gives its returns too.

    Args:
        env: another game to play, with the run's channel and data.
        listener: another run, or any other player, to take the place of this run's listener.
        rounds: how many to play; by default the run's own test set. A person or a language model
            plays 60, and no controls.
        sample: draw messages from the speaker's policy, instead of taking the likeliest.
        controls: add the accuracy with the channel muted, and with the messages shuffled.
        scores: add the language's scores; or score functions, in place of the run's own.
        regroup: group the rounds by what the agents trained on. Without it they keep the groups
            of the game that is played, whose "unseen" concepts the agents may know.
        ease_of_teaching: add how fast new listeners learn the language, in `teaching_steps`.
        positive_listening: add how much a forced message decides the listener's guess.
        speaker: as `listener`, for the other seat.
        game_settings: changes to the game, such as `noise`; a player's settings, such as
            `examples`; where files now lie, such as `data_dir`; and parts that cannot be found
            by name, such as a notebook's `network`.
    """
    if rounds is not None and not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"cannot play {rounds:,} rounds; give 1 to {MAX_ROUNDS:,}")
    folder = open_run(run)
    functions = {} if isinstance(scores, bool | None) else {"scores": scores}
    if inputs.has_turns(folder):
        if (
            env not in (None, folder.settings()["env"])
            or listener
            or speaker
            or ease_of_teaching
            or positive_listening
        ):
            raise InputError(
                "a team of several turns is tested on its own game, with its causal influence; "
                "drop env, speaker, listener, ease_of_teaching and positive_listening"
            )
        asked = rounds, sample, controls, bool(scores)
        return evaluate_team(folder, *asked, pick_device(device), game_settings | functions)
    guests, game_settings = Guests.of(
        [("speaker", speaker), ("listener", listener)], game_settings, folder
    )
    others = [other for _, other in guests.runs]
    if guests.are_asked:
        rounds, controls = rounds or ROUNDS_IF_ASKED, False
    moved = inputs.take_moved(folder, given := game_settings | functions, *others)
    game_settings = {name: value for name, value in given.items() if name not in moved}
    config, data_changes = _open(folder, moved)
    env = env or config.run.env
    game = game_like(config, env, game_settings, folder)
    is_own_game = env == config.run.env and not (game_settings or data_changes or guests.seats)
    summary = folder.summary() if folder.finished else {}
    # The game already points at the data, wherever those lie.
    parts = {name: value for name, value in moved.items() if name not in type(game).model_fields}
    device = pick_device(device)
    with own_generators(device), torch_threads(config.run.threads):
        weights = config.learner.model_dump().get(inputs.WEIGHTS)
        host = load_seat(folder, "listener" if listener is None else "speaker", game, device, parts)
        pair = guests.seated_in(host, game, device, weights=weights, parts=_only_parts(parts))
        count = rounds or config.learner.test_rounds
        by_attribute = listener is None and playing.by_attribute(config)
        if rounds or (summary and not summary["coverage"]):
            exam = dealt = playing.deal_exam(game, "test", count, by_attribute)
        else:
            exam = dealt = playing.deal_test(game, count, by_attribute)
        if regroup and is_own_game:
            exam = counting_init(config, exam)
        elif regroup:
            exam = regrouped(game, exam, _experience(folder, config, guests, game, parts))
        played = playing.play(game, pair, exam, sample)
        result: dict[str, Any] = {
            "run": str(run),
            "env": env,
            "speaker": str(name_of(speaker or run)),
            "listener": str(name_of(listener or run)),
            "messages": "sampled" if sample else "likeliest",
            **accuracies(game, pair, played, own_groups=exam is dealt),
        }
        if is_own_game and summary and not (rounds or sample):
            _warn_if_changed(folder, summary["accuracy"], result["accuracy"])
        if controls:
            result |= _controls(game, pair, played)
        if scores:
            log = log_arrays(game, env, played)
            more = None if guests.are_asked else pair
            result["metrics"] = language_scores(game, more, log, score_functions(config), sample)
        if positive_listening:
            probes.add_to(result, probes.positive_listening(game, pair, played))
        if ease_of_teaching:
            taught = probes.ease_of_teaching(config, game, pair, device, teaching_steps)
            probes.add_to(result, taught)
    dismiss(pair)
    return result | unreadable_among(pair)


def sampled_language(run: Path, rounds: int, seen_share: float | None = None) -> pd.DataFrame:
    """A log of what the speaker says on test rounds, sampling from its policy, with no guesses.

    With `seen_share`, that share are training rounds, and the rest are about unseen concepts.
    """
    config = inputs.checked(RunFolder(run), RunFolder(run).config())
    game, device = config.game, pick_device("auto")
    with own_generators(device), torch_threads(config.run.threads):
        speak = partial(load_pair(run, game, device).speak, sample=True)
        said = [(batch, speak(batch)) for batch in playing.deal_sample(game, rounds, seen_share)]
    played = [Played(batch, messages, messages, batch.answer) for batch, messages in said]
    return episode_log(game, config.run.env, played, 0).drop(columns=["guess", "answer", "reward"])


def _controls(game: Game, pair: Pair, played: list[Played]) -> dict[str, dict[str, float]]:
    exam, messages = [batch.rounds for batch in played], [batch.messages for batch in played]
    heard = {"muted": list(map(np.zeros_like, messages)), "shuffled": playing.shuffled(messages)}
    found = {}
    for name, tampered in heard.items():
        control = playing.listen(game, pair, exam, tampered, lambda messages, _: messages)
        overall = {"all": playing.accuracy_over_concepts(game, control)}
        found[name] = overall | playing.accuracy_by_group(game, control)
    return found


def _open(folder: RunFolder, moved: dict[str, Any]) -> tuple[Config, str]:
    """Changed data are played only if they are asked for, and can be told from the trained."""
    config, changes = inputs.as_recorded(folder, folder.config(**moved))
    inputs.warn_of_unchecked(folder, config)
    if changes:
        is_asked_for = any(name in type(config.game).model_fields for name in moved)
        if not (is_asked_for and inputs.tells_objects_by_content(config.game)):
            raise inputs.data_changed(folder, changes)
        warnings.warn(
            f'these are not the data that {folder.path} began with ({changes}); "seen" means a '
            "class or a photograph that it trained on",
            stacklevel=3,
        )
    return config, changes


def _experience(
    folder: RunFolder, config: Config, guests: Guests, game: Game, parts: dict[str, Any]
) -> Experience:
    """In cross-play, a concept is unseen only if neither agent trained on it."""
    experience = run_experience(folder, game, **parts)
    for role, other in guests.runs:
        staying = config.run.speaker if role == "listener" else config.run.listener
        frozen = [staying, (other.settings() | other.kept()).get(role, LEARNS)]
        for each in [other, *(RunFolder(Path(run)) for run in frozen if kind_of(run) == "run")]:
            experience |= run_experience(each, game, **inputs.take_moved(each, _only_parts(parts)))
    return experience


def _only_parts(moved: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in moved.items() if name not in (inputs.WEIGHTS, inputs.ENCODER)
    }


def _warn_if_changed(folder: RunFolder, then: dict[str, float], now: dict[str, float]) -> None:
    """The last net: it catches changes to code and libraries, which nothing else records."""
    for group in then.keys() & now.keys():
        if abs(then[group] - now[group]) > _ROUNDING_ACROSS_MACHINES:
            warnings.warn(
                f"{folder.path} gets {percent_text(now[group])} on its {group} test rounds, and "
                f"got {percent_text(then[group])} when it finished; unless its agents play at "
                "random, its config.toml, or code or data that it depends on, has changed",
                stacklevel=3,
            )
            return


def game_like(config: Config, env: str, changes: dict[str, Any], folder: RunFolder) -> Game:
    """The game `env`, with as many of the run's settings as it shares, and then the changes."""
    if env == config.run.env and not changes:
        return config.game
    game_id = load_game_id(env)
    spec = game_spec(game_id)
    own, wanted = set(setting_names(type(config.game))), set(setting_names(spec.rules))
    names = own & wanted if own <= wanted or wanted <= own else _CHANNEL
    carried = {name: getattr(config.game, name) for name in names}
    if game_id != load_game_id(config.run.env):
        carried = {k: v for k, v in carried.items() if k not in (*_SET_BY_THE_ID, *spec.defaults)}
    brought = {
        name: value for name, value in config.game.brought_by(changes).items() if name in carried
    }
    game = make_game(game_id, **carried | brought | changes)
    if game.declare().answer.kind == "values":  # The listener gives them as it learned them.
        game = game.as_seen_by(config.game)
    fingerprint = folder.record().get("fingerprint")
    return game.as_recorded(fingerprint) if fingerprint else game
