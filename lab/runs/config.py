"""Every setting of a run, resolved. Settings form one flat namespace: flag, key and sweep axis."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import Field, field_validator

from emcom.agents.plugins import import_module
from emcom.agents.registry import default_learner, learner_settings
from emcom.agents.settings import LearnerSettings, Preset
from emcom.envs import Game, make_game
from emcom.envs.registry import game_spec
from emcom.envs.settings import Seed, Settings
from emcom.metrics.errors import InputError, unknown_name

from ..storage.formats import CONFIG_FORMAT

LEARNS = "learn"
Device = Literal["auto", "cpu", "cuda", "mps"]


class RunSettings(Settings):
    env: str
    """The game's id, or module:id for one that a module of yours registers."""
    learner: str = ""
    """ratio-pg, gumbel, sb3-ppo or module:Class. Default: gumbel for set games, else ratio-pg."""
    preset: Preset = "fast"
    """`paper` follows the learner's paper and adds nothing; `fast` adds what trains well."""
    seed: Seed = 0
    """Seed of the weights and of the training rounds."""
    device: Device = "auto"
    """Where to compute."""
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    """Torch's CPU threads. Results repeat exactly only with the same number."""
    speaker: str = LEARNS
    """learn, scripted, a run folder, language:"aa ab ..." or captions:DIR."""
    listener: str = LEARNS
    """learn, scripted, a run folder or language:"aa ab ..."."""

    @field_validator("speaker", "listener")
    @classmethod
    def _make_absolute(cls, partner: str) -> str:
        if partner in (LEARNS, "scripted") or partner.startswith("language:"):
            return partner
        kind = "captions:" if partner.startswith("captions:") else ""
        return kind + str(Path(partner.removeprefix(kind)).expanduser().absolute())


@dataclass(frozen=True)
class Config:
    run: RunSettings
    game: Game
    learner: LearnerSettings

    @property
    def sections(self) -> dict[str, Settings]:
        return {"run": self.run, "game": self.game, "learner": self.learner}

    def values(self) -> dict[str, Any]:
        return {key: value for part in self.sections.values() for key, value in _dump(part).items()}

    def to_toml(self) -> str:
        parts = [f"# {name}\n{tomli_w.dumps(_dump(part))}" for name, part in self.sections.items()]
        return "\n".join([f"format = {CONFIG_FORMAT}\n", *parts])


def resolve(values: dict[str, Any]) -> Config:
    """Check the given settings, and fill in the rest from the preset and the defaults."""
    if "env" not in values:
        raise InputError("name a game, as in --env RefGame-v0; `emcom list` shows them all")
    run = RunSettings(**_pick(values, RunSettings))
    game_id = load_game_id(run.env)
    rules = game_spec(game_id).rules
    game = make_game(game_id, **_pick(values, rules))
    run = run.model_copy(update={"learner": run.learner or default_learner(game)})
    settings = learner_settings(run.learner)

    known = [name for part in (RunSettings, rules, settings) for name in setting_names(part)]
    for name in values:
        if name not in known:
            raise unknown_name(f"setting for {game_id} with {run.learner}:", name, known)
    if shared := [name for name in known if known.count(name) > 1]:
        raise InputError(f"{game_id} and {run.learner} both use the name {shared[0]}; rename one")
    return Config(
        run, game, settings(**settings.preset(run.preset, game) | _pick(values, settings))
    )


def load_game_id(env: str) -> str:
    """Import the module in `module:id`, which registers the id, and return the id."""
    module, _, game_id = env.rpartition(":")
    if module:
        import_module(module)
    return game_id


def setting_names(settings: type[Settings]) -> list[str]:
    return [name for name, field in settings.model_fields.items() if not field.exclude]


def _pick(values: dict[str, Any], settings: type[Settings]) -> dict[str, Any]:
    return {name: values[name] for name in setting_names(settings) if name in values}


def _dump(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_none=True)
