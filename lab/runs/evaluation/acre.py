"""Fit ACRe to a run's speaker, compare it with the baselines, and keep the result."""

import time
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from emcom.agents.acre.baselines import baseline_messages
from emcom.agents.acre.fitting import TEST, VALIDATION, fit, split_concepts
from emcom.agents.acre.model import Acre
from emcom.agents.acre.settings import AcreSettings, acre_settings
from emcom.agents.tensors.devices import pick_device
from emcom.agents.tensors.generators import own_generators, torch_threads
from emcom.envs import Channel, Game, Pair, Rounds, ShapeWorldGame
from emcom.envs.worlds.shapeworld.world import with_every_formula
from emcom.metrics import bleu1
from emcom.metrics.errors import InputError

from ...storage.checkpoints import load_checkpoint, save_checkpoint
from ...storage.formats import ACRE_FORMAT
from ...storage.json_files import read_json, write_json
from ..folder.run_folder import RunFolder, is_free, locked
from ..tasks import playing
from ..training.packed import open_run
from ..training.players import load_pair

RESULT_FILE, MODELS_FILE = "acre.json", "acre.safetensors"
Watcher = Callable[[int, str], None]


def acre(
    run: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    quick: bool = False,
    device: str = "auto",
    watch: Watcher = lambda done, word: None,
    **settings: Any,
) -> dict[str, Any]:
    """Fit and test ACRe, into `out` or `RUN/acre`. A finished result is returned as it is."""
    folder, path = open_run(run), Path(out or Path(run, "acre"))
    wanted = acre_settings(quick, **settings)
    config = folder.config()
    folder.summary()  # Refuses an unfinished run.
    game = _all_concepts(config.game, folder.path)
    identity = {"settings": wanted.model_dump(), "run": folder.settings()}
    if not (is_free(path) or (path / MODELS_FILE).exists()):
        raise InputError(f"{path} holds something other than ACRe's files; choose another --out")
    with locked(path):
        if (path / RESULT_FILE).exists():
            stored = read_json(path / RESULT_FILE, ACRE_FORMAT)
            check_same_run(stored, folder.path, path)
            if stored["settings"] != identity["settings"]:
                raise InputError(f"{path} holds ACRe with other settings; choose another --out")
            return stored
        started, device = time.monotonic(), pick_device(device)
        with own_generators(device, wanted.seed), torch_threads(config.run.threads):
            model, result = study(game, load_pair(run, game, device), wanted, device, watch)
        channel = {"vocab_size": game.vocab_size, "length": game.message_length}
        save_checkpoint(path / MODELS_FILE, {"channel": channel, "models": model.state_dict()})
        result |= identity | {"wall_time": round(time.monotonic() - started, 2)}
        write_json(path / RESULT_FILE, result, ACRE_FORMAT)
        return read_json(path / RESULT_FILE, ACRE_FORMAT)


def check_same_run(result: dict[str, Any], run: Path, out: Path) -> None:
    if result["run"] != RunFolder(run).settings():
        raise InputError(
            f"{out} holds ACRe for another run, or for {run} before it was trained further; "
            "choose another --out"
        )


def load_acre(folder: str | PathLike[str]) -> Acre:
    """The models in a folder that `acre` wrote, or in a run folder's `acre`."""
    files = [Path(folder, MODELS_FILE), Path(folder, "acre", MODELS_FILE)]
    if not (found := [file for file in files if file.is_file()]):
        raise InputError(f"{folder} has no {MODELS_FILE}; run `emcom acre` first")
    state = load_checkpoint(found[0])
    with own_generators():
        model = Acre(Channel(**state["channel"], has_end=True))
    model.load_state_dict(state["models"])
    return model


def study(
    game: ShapeWorldGame,
    pair: Pair,
    settings: AcreSettings,
    device: str = "cpu",
    watch: Watcher = lambda done, word: None,
) -> tuple[Acre, dict[str, Any]]:
    """Fit ACRe to any pair that plays all 312 concepts, and test it on new rounds."""
    rng = np.random.default_rng(settings.seed)
    parts = split_concepts(settings.seed)
    _, *corpus = _listen_in(rng, game, pair, settings.messages, "train")
    model = Acre(game.channel, settings.dropout).to(device)
    losses = fit(model, corpus[0], corpus[1], parts, settings, watch)

    exam, concepts, own = _listen_in(rng, game, pair, settings.test_rounds, "test")
    languages = {
        "own": own,
        "acre": model.speak_about(concepts),
        "acre_likeliest": model.speak_about(concepts, sample=False),
        **baseline_messages(rng, game.channel, concepts, (corpus[0], corpus[1]), parts),
    }
    references = list(zip(concepts.tolist(), _contents(game.channel, own), strict=True))
    cuts = np.cumsum(list(map(len, exam)))[:-1]
    scores = {}
    for name, messages in languages.items():
        played = playing.listen(game, pair, exam, np.split(messages, cuts))
        accuracies = playing.round_accuracies(game, played)
        scores[name] = {
            group: {
                "accuracy": float(accuracies[rows].mean()),
                "bleu1": bleu1(
                    concepts[rows].tolist(), _contents(game.channel, messages[rows]), references
                ),
                "exact": float((messages[rows] == own[rows]).all(axis=1).mean()),
            }
            for group, rows in [
                ("train", parts[concepts] != TEST),
                ("test", parts[concepts] == TEST),
            ]
        }
    names = np.array(game.concept_names)
    held_out = {"validation": names[parts == VALIDATION], "test": names[parts == TEST]}
    concept_lists = {part: members.tolist() for part, members in held_out.items()}
    return model, {"languages": scores, "concepts": concept_lists, "validation_loss": losses}


def _listen_in(
    rng: np.random.Generator, game: ShapeWorldGame, pair: Pair, count: int, split: Any
) -> tuple[list[Rounds], np.ndarray, np.ndarray]:
    """Rounds spread evenly over the concepts, their concepts, and a sampled message for each."""
    concepts = np.arange(count) % len(game.concept_names)
    hand = game.world.illustrate(rng, concepts, split, *game.hand_size)
    batches = playing.in_batches(game, game.arrange(rng, hand), rng)
    messages = np.concatenate([pair.speak(batch, sample=True) for batch in batches])
    return batches, concepts, game.channel.trim(messages)


def _contents(channel: Channel, messages: np.ndarray) -> list[list[int]]:
    lengths = channel.lengths(messages).tolist()
    return [message[:length] for message, length in zip(messages.tolist(), lengths, strict=True)]


def _all_concepts(game: Game, run: Path) -> ShapeWorldGame:
    if not (complete := with_every_formula(game)):
        raise InputError(f"ACRe composes ShapeWorld's formulas, and {run} played another game")
    if not game.channel.has_end:
        raise InputError(f"ACRe speaks in symbols that end, and {run} has the medium {game.medium}")
    if (declared := game.declare()).holds_out or declared.one_target:
        warnings.warn(
            f"{run} did not train on all 312 concepts, so some of its messages mean little; "
            "for the paper's setting, train a setref or concept game with --holdout 0",
            stacklevel=3,
        )
    return complete
