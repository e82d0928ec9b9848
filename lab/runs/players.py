"""Build a learner with its partners, or load the trained pair from a run folder."""

from os import PathLike
from pathlib import Path
from typing import Any

from emcom.agents import Learner, learner_class
from emcom.agents.devices import pick_device
from emcom.envs import Game, Pair
from emcom.envs.partners import scripted_pair
from emcom.envs.rounds import ROLES, SPLITS, Role
from emcom.envs.worlds.photos.captions import CaptionSpeaker
from emcom.metrics.errors import InputError

from ..storage.checkpoints import load_checkpoint
from .config import LEARNS, Config
from .folder import RunFolder
from .global_state import own_generators


def build_learner(config: Config, game: Game | None = None) -> Learner:
    """A fresh learner, for the config's own game or for another that its networks fit."""
    game = game or config.game
    for split in SPLITS:
        game.check_split(split)
    device = pick_device(config.run.device)
    seats = {role: getattr(config.run, role) for role in ROLES}
    partners = {r: _partner(game, r, seat, device) for r, seat in seats.items() if seat != LEARNS}
    return learner_class(config.run.learner)(
        game, config.learner, config.run.seed, device, partners
    )


def load_pair(run: str | PathLike[str], game: Game | None = None, device: str = "cpu") -> Pair:
    """The agents of a run, at its best checkpoint, to play its own game or `game`."""
    folder = RunFolder(Path(run))
    # The run's own photographs may have moved; only its networks are needed here.
    moved = game.model_dump(include={"data_dir"}) if game else {}
    settings = folder.settings()
    config = folder.config(device=device, **(moved if "class_split" in settings else {}))
    if game is not None:
        _check_fit(config.game, game, folder.path)
    if not folder.checkpoint_file.is_file():
        raise InputError(f"{folder.path} has no checkpoint; run `emcom train --resume` on it")
    state = load_checkpoint(folder.checkpoint_file)
    with own_generators(pick_device(device)):  # Building a learner reseeds the global ones.
        learner = build_learner(config, game)
    restore(learner, state["best"] or state["learner"], folder)
    return learner.pair


def restore(learner: Learner, state: dict[str, Any], folder: RunFolder) -> None:
    try:
        learner.load_state_dict(state)
    except (RuntimeError, ValueError, KeyError, AttributeError):
        raise InputError(
            f"the checkpoint in {folder.path} does not fit the networks that its config.toml and "
            "this game call for; undo any edit to that file, or use the run's own game"
        ) from None


def _partner(game: Game, role: Role, seat: str, device: str) -> Pair:
    if seat.startswith("captions:"):
        world = game.declare().world
        if role != "speaker" or world is None or world.photographs is None:
            raise InputError("captions can only be the speaker of a game on photographs")
        return CaptionSpeaker(game, Path(seat.removeprefix("captions:")))
    return scripted_pair(game, seat) or load_pair(seat, game, device)


def _check_fit(trained: Game, game: Game, run: Path) -> None:
    old, new = trained.channel, game.channel
    if (old.vocab_size, old.length, old.has_end) != (new.vocab_size, new.length, new.has_end):
        raise InputError(
            f"the channels differ: {run} was trained on {old}, and this game has {new}; "
            "use runs and games with the same vocab_size and message_length"
        )
    if _objects(trained) != _objects(game):
        raise InputError(
            f"the objects differ: {run} was trained on {_objects(trained)}, and this game has "
            f"{_objects(game)}; use runs and games over the same objects"
        )


def _objects(game: Game) -> str:
    if (world := game.declare().world) is not None:
        return f"sets of objects of shape {world.object_space.shape}"
    return f"{game.view_spaces('speaker')}"
