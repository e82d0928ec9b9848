"""The settings that every run has, whatever its game and its learner."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from emcom.agents.engines import Engine
from emcom.agents.settings.presets import Preset
from emcom.envs.parts import PartName, PartNames
from emcom.envs.rounds import ROLES, Role
from emcom.envs.settings import Seed, Settings

LEARNS = "learn"
Device = Literal["auto", "cpu", "cuda", "mps"]


class RunSettings(Settings):
    env: PartName
    """The game's id, module:id for one of yours, or module:function for one of PettingZoo."""
    learner: PartName = ""
    """ratio-pg, gumbel, reinforce, sb3-ppo, team-ppo, dial or module:Class; the game picks one."""
    preset: Preset = "fast"
    """fast adds what speeds learning, plain is the textbook pair, and paper follows a paper."""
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

    @property
    def fixed_seats(self) -> list[Role]:
        return [role for role in ROLES if getattr(self, role) != LEARNS]
