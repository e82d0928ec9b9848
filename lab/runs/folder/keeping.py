"""Make a run folder, with a copy or else a fingerprint of all that the run takes from outside."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from emcom.agents.settings.players import CAPTIONS, kind_of
from emcom.envs import Game
from emcom.envs.rounds import ROLES
from emcom.envs.worlds.photos.captions import copy_captions
from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import move_into_place, write_text, writing_to

from ...storage.checkpoints import load_checkpoint, save_checkpoint
from ...storage.json_files import write_json
from ..config import LEARNS, Config
from .inputs import WEIGHTS, config_beside, is_on_a_table, is_stored, weights_digest
from .run_folder import INIT, INPUTS, INPUTS_FORMAT, RECORD, RunFolder

_REPLIES = "replies.jsonl"
_LINKS = shutil.ignore_patterns(".*.links")  # A person's link is for that run alone.


def create_run(folder: RunFolder, config: Config) -> Config:
    """Make a run folder that stands alone, and return the config that points into it."""
    staging = folder.path.absolute() / f".{INPUTS}"
    with folder.creating(), writing_to(folder.path):
        shutil.rmtree(staging, ignore_errors=True)
        game = config.game.self_contained(staging / "data")
        saved = _saved_data(game, staging)
        copies = saved | _keep_partners(config.run.model_dump(), config.game, staging)
        copies |= _keep_what_partners_need(config, staging)
        if config.run.init:
            _copy_pair(RunFolder(Path(config.run.init)), RunFolder(staging / INIT), config.game)
            _keep_other_table(RunFolder(staging / INIT), config.game)
            copies[config.flags["run"][INIT]] = INIT
        record = {
            "kept": copies,
            "fingerprint": config.game.fingerprint(),
            WEIGHTS: weights_digest(config),
            "unused": config.unused,
            "chosen": config.chosen and sorted(config.chosen),
        }
        write_json(folder.path / RECORD, record, INPUTS_FORMAT)
        if record["kept"]:
            move_into_place(staging, folder.path / INPUTS)
        kept = folder.kept()
        game = game.model_copy(update={name: Path(kept[name]) for name in saved})
        # config.toml goes on naming where each partner came from.
        write_text(folder.config_file, replace(config, game=game).to_toml())
    pointed = {name: kept[flag] for name, flag in config.flags["run"].items() if flag in kept}
    return replace(config, game=game, run=config.run.model_copy(update=pointed))


def _saved_data(game: Game, staging: Path) -> dict[str, str]:
    paths = {name: Path(value) for name, value in game if isinstance(value, Path | str)}
    inside = {name: path for name, path in paths.items() if path.is_relative_to(staging)}
    return {name: path.relative_to(staging).as_posix() for name, path in inside.items()}


def _keep_partners(settings: dict[str, Any], game: Game, inputs: Path) -> dict[str, str]:
    kept: dict[str, str] = {}
    for role in ROLES:
        if (seat := settings.get(role, LEARNS)).startswith(CAPTIONS):
            copy_captions(game, Path(seat.removeprefix(CAPTIONS)), inputs / "captions")
            kept[role] = f"{CAPTIONS}captions"
        elif is_stored(seat):
            _copy_pair(RunFolder(Path(seat)), RunFolder(inputs / role), game)
            kept[role] = role
    return kept


def _keep_what_partners_need(config: Config, inputs: Path) -> dict[str, str]:
    """For a person, a language model or a pupil: its teacher, its prompts and its replies."""
    run, kept = config.run, {}
    idle = run.idle_among([run.speaker, run.listener])
    if "teacher" not in idle and kind_of(run.teacher) == "run":
        _copy_pair(RunFolder(Path(run.teacher)), RunFolder(inputs / "teacher"), config.game)
        kept["teacher"] = "teacher"
    if "prompts" not in idle:
        from emcom.agents.players.prompts import keep_templates

        keep_templates(run.prompts, inputs / "prompts")
        kept["prompts"] = "prompts"
    if "replies" not in idle:  # It starts from the file that was named, if that has any.
        inputs.mkdir(exist_ok=True)
        (inputs / _REPLIES).touch()
        if run.replies and Path(run.replies).exists():
            shutil.copyfile(run.replies, inputs / _REPLIES)
        kept["replies"] = _REPLIES
    return {config.flags["run"][name]: place for name, place in kept.items()}


def _copy_pair(source: RunFolder, target: RunFolder, game: Game) -> None:
    """As much of a run as `load_pair` needs."""
    state, inputs = load_checkpoint(source.checkpoint()), target.path / INPUTS
    target.path.mkdir(parents=True)
    save_checkpoint(target.checkpoint_file, {"best": state["best"] or state["learner"]})
    shutil.copyfile(source.config_file, target.config_file)
    if source.record():
        shutil.copyfile(source.home.path / RECORD, target.path / RECORD)
        if source.kept():
            shutil.copytree(
                source.home.path / INPUTS, inputs, ignore=_LINKS, copy_function=shutil.copyfile
            )
    elif kept := _keep_partners(source.settings(), game, inputs):
        write_json(target.path / RECORD, {"kept": kept}, INPUTS_FORMAT)


def _keep_other_table(init: RunFolder, game: Game) -> None:
    """Only the table that the first weights trained on can say which rows are new to them."""
    if not is_on_a_table(game) or "data" in init.kept():
        return
    with suppress(InputError):  # It is gone, and then the run holds nothing out.
        trained = config_beside(init, game).game
        if is_on_a_table(trained) and (file := dict(trained)["data"]) != dict(game)["data"]:
            record = init.record()
            (init.path / INPUTS / "data").mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, init.path / INPUTS / "data" / file.name)
            kept = record.get("kept", {}) | {"data": f"data/{file.name}"}
            write_json(init.path / RECORD, record | {"kept": kept}, INPUTS_FORMAT)
