"""Every setting of a run, resolved. Settings form one flat namespace: flag, key and sweep axis."""

import json
import warnings
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import Field, field_validator

from emcom.agents.engines import Chosen, Engine, choose_engine
from emcom.agents.engines.batched.support import MAY_DIFFER, has_users_parts
from emcom.agents.plugins.registry import LEARNERS, default_learner, learner_class, learner_settings
from emcom.agents.settings.base import LearnerSettings, Preset, fitting_repeats
from emcom.agents.settings.mentions import mentioned_by
from emcom.agents.settings.part_names import PartName, PartNames, import_module, is_outside
from emcom.agents.settings.reinforce import REPEATS
from emcom.agents.settings.society import SocietySettings
from emcom.envs import Game, make_game
from emcom.envs.registry import game_spec
from emcom.envs.rounds import ROLES, Role
from emcom.envs.settings import Seed, Settings
from emcom.metrics.errors import InputError, unknown_name

from ...storage.formats import CONFIG_FORMAT
from .parts import flag_names, is_a_users, load_parts, with_own_settings

LEARNS = "learn"
Device = Literal["auto", "cpu", "cuda", "mps"]
# The settings that tell which others there are.
_FIRST = ("env", "learner", "preset", "listener")


class RunSettings(Settings):
    env: str
    """The game's id, or module:id for one that a module of yours registers."""
    learner: PartName = ""
    """ratio-pg, gumbel, reinforce, sb3-ppo or module:Class. The default suits the game."""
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
    hooks: PartNames = ()
    """module:Class, one or several. Each sees the run between steps."""
    scores: PartNames = ()
    """module:function, one or several. Each gets meanings and messages, and returns a number."""
    init: str = ""
    """A run, or a snapshot of one, whose weights this run starts from."""
    snapshot_every: Annotated[int, Field(ge=0)] = 0
    """Keep the weights and the validation messages every so many steps; 0 keeps none."""
    engine: Engine = "auto"
    """How a sweep trains its seeds: single, batched, compiled, or with auto the fastest."""

    @field_validator("init", mode="before")
    @classmethod
    def _take_a_path(cls, run: Any) -> Any:
        is_path = run and isinstance(run, str | PathLike)
        return str(Path(run).expanduser().absolute()) if is_path else run

    @field_validator("speaker", "listener", mode="before")
    @classmethod
    def _take_a_run(cls, partner: Any) -> Any:
        return str(Path(partner).absolute()) if isinstance(partner, PathLike) else partner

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
    unused: dict[str, str] = field(default_factory=dict, compare=False)
    """The given settings that no part of the run reads, each with the reason."""
    unclaimed: dict[str, Any] = field(default_factory=dict)
    """A stored run's settings of parts that cannot be found here."""
    society: SocietySettings = field(default_factory=SocietySettings)

    @property
    def sections(self) -> dict[str, Settings]:
        return {
            "run": self.run,
            "game": self.game,
            "learner": self.learner,
            "society": self.society,
        }

    @property
    def flags(self) -> dict[str, dict[str, str]]:
        """For each section, the name by which each of its fields is given."""
        return flag_names({name: type(part) for name, part in self.sections.items()})

    def values(self) -> dict[str, Any]:
        return {key: value for part in self._dumps().values() for key, value in part.items()}

    def to_toml(self) -> str:
        parts = [f"# {name}\n{tomli_w.dumps(part)}" for name, part in self._dumps().items()]
        return "\n".join([f"format = {CONFIG_FORMAT}\n", *parts])

    def warn_of_unused(self) -> None:
        for name, reason in self.unused.items():
            warnings.warn(f"{name} has no effect on this run: {reason}", stacklevel=2)

    def engine(self, obstacle: str | None = None) -> Chosen:
        """The engine for this run in a sweep. `obstacle` is what else rules out compiling it."""
        run, seats = self.run, [self.run.speaker, self.run.listener]
        scripted = [seat == "scripted" or seat.startswith("language:") for seat in seats]
        if run.hooks:
            obstacle = "the compiled engine calls no hooks"
        elif run.init or run.snapshot_every:
            obstacle = "the compiled engine takes neither init nor snapshot_every"
        elif self.society.is_active:
            obstacle = "the compiled engine takes no populations, speeds, resets or generations"
        elif LEARNS not in seats or sum(scripted) + seats.count(LEARNS) < len(seats):
            obstacle = "the compiled engine takes no partner but a scripted one"
        obstacles = (obstacle, self._why_not_batched())
        return choose_engine(run.engine, self.game, run.learner, self.learner, *obstacles)

    def batch_key(self) -> str:
        """The same for runs that can share a batch. A user's part may read any setting."""
        free = {"seed"} if has_users_parts(self.game, self.learner) else {"seed", *MAY_DIFFER}
        return json.dumps({k: v for k, v in self.values().items() if k not in free}, sort_keys=True)

    def _why_not_batched(self) -> str | None:
        if self.run.hooks:
            return "the batched engine calls no hooks"
        if self.run.listener != LEARNS:
            return "the batched engine cannot map a fixed listener, which answers in NumPy"
        return "the batched engine does not run on mps" if self.run.device == "mps" else None

    def _dumps(self) -> dict[str, dict[str, Any]]:
        dumps = {}
        for name, flags in self.flags.items():
            values = self.sections[name].model_dump(mode="json", exclude_none=True)
            dumps[name] = {flags.get(key, key): value for key, value in values.items()}
        return dumps | {"learner": dumps["learner"] | self.unclaimed}


def resolve(values: dict[str, Any], stored: bool = False) -> Config:
    """Check the given settings, and fill in the rest from the preset and the defaults.

    With `stored`, they are a run's own. A key that they lack is then newer than the run, and gets
    its default, which is how emcom behaved without it, whatever today's preset says.
    """
    if "env" not in values:
        raise InputError("name a game, as in --env RefGame-v0; `emcom list` shows them all")
    first = RunSettings(**{name: values[name] for name in _FIRST if name in values})
    game_id = load_game_id(first.env)
    sections: dict[str, Any] = {"run": RunSettings, "game": game_spec(game_id).rules}
    # The default learner follows the game, whose settings any built-in learner leaves alike.
    sections["learner"] = learner_settings(first.learner or "gumbel")
    sections["society"] = SocietySettings
    parts, found_all = load_parts(_naming_parts(values, sections), may_be_missing=stored)
    sections["learner"] = with_own_settings(sections["learner"], parts)
    of_the_game = _by_section(values, sections)["game"]
    game = make_game(game_id, **of_the_game)
    others = {name: value for name, value in values.items() if name not in of_the_game}
    learner = first.learner or _default_learner(first, game, others)
    sections["learner"] = with_own_settings(learner_settings(learner), parts)

    given, flags = _by_section(values, sections), flag_names(sections)
    known = [flag for section in flags.values() for flag in section.values()]
    unclaimed = {name: value for name, value in values.items() if name not in known}
    if unclaimed and found_all:
        raise _unknown_setting(next(iter(unclaimed)), game_id, learner, known)

    run = RunSettings(**given["run"]).model_copy(update={"learner": learner})
    players = {key: value for key, value in given["run"].items() if key in ("learner", *ROLES)}
    wishes = players | given["learner"]
    preset = {} if stored else sections["learner"].suited(run.preset, game, wishes)
    settings = sections["learner"](**preset | given["learner"])
    society, fixed = SocietySettings(**given["society"]), _fixed_seats(run)
    if society.is_active:
        if not stored and "steps" not in given["learner"]:
            steps = society.steps_for(settings, is_fast=run.preset == "fast")
            settings = settings.model_copy(update={"steps": steps})
        society = society.completed(game, settings.steps)
        society.check(learner, settings, fixed)
        settings = settings.model_copy(update={"patience": 0}).in_cycles(society.generations)
        if run.init and society.is_population:
            raise InputError("init has the weights of one pair, so it cannot start a population")
    if stored:
        return Config(run, game, settings, unclaimed=unclaimed, society=society)
    idle = _idle(run, game, settings, parts) | society.idle_settings(settings.steps, fixed)
    if not given["learner"].get("patience"):
        idle.pop("patience", None)
    unused = {flags[s][name]: idle[name] for s in given for name in given[s] if name in idle}
    return Config(run, game, settings, unused, society=society)


def load_game_id(env: str) -> str:
    """Import the module in `module:id`, which registers the id, and return the id."""
    module, _, game_id = env.rpartition(":")
    if module:
        import_module(module)
    return game_id


def _fixed_seats(run: RunSettings) -> list[Role]:
    return [role for role in ROLES if getattr(run, role) != LEARNS]


def _by_section(values: dict[str, Any], sections: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        section: {name: values[flag] for name, flag in flags.items() if flag in values}
        for section, flags in flag_names(sections).items()
    }


def _naming_parts(values: dict[str, Any], sections: dict[str, Any]) -> dict[str, Any]:
    """A user's game or learner may mean something else by `network` or `losses`."""
    given = _by_section(values, sections)
    ours = {k: v for k, v in given["learner"].items() if not is_a_users(sections["learner"], k)}
    return given["run"] | ours


def _default_learner(run: RunSettings, game: Game, given: dict[str, Any]) -> str:
    if run.preset == "paper":  # Each paper has one kind of game and one learner.
        return "gumbel" if game.declare().objects else "ratio-pg"
    learner = default_learner(game, set(given), fixed_listener=run.listener != LEARNS)
    if learner == "reinforce":  # It alone cannot do without repeats.
        repeats = fitting_repeats(given, {}, *REPEATS, 1)
        return "ratio-pg" if repeats == 1 else learner
    return learner


def _unknown_setting(name: str, game_id: str, learner: str, known: list[str]) -> InputError:
    if takers := [each for each, spec in LEARNERS.items() if name in spec.settings.model_fields]:
        return InputError(
            f"the learner {learner} has no setting {name}; drop it, or use a learner that has "
            f"it: {', '.join(takers)}"
        )
    return unknown_name(f"setting for {game_id} with {learner}:", name, known)


def _idle(run: RunSettings, game: Game, settings: Any, parts: list[Any]) -> dict[str, str]:
    learning = [role for role in ROLES if getattr(run, role) == LEARNS]
    idle = game.idle_settings() | settings.idle_settings(game, learning)
    if run.learner not in LEARNERS:
        parts = [*parts, learner_class(run.learner)]
    mentioned = mentioned_by([*parts, *filter(is_outside, [type(game), type(settings)])])
    return {name: reason for name, reason in idle.items() if name not in mentioned}
