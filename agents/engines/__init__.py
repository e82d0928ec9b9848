"""The ways to train a list of seeds. This loads without torch and without Numba."""

from typing import Literal

from emcom.envs import Game
from emcom.metrics.errors import InputError

from ..learners.ratio_settings import RatioSettings
from ..settings import LearnerSettings
from .compiled.support import why_not_compiled

Engine = Literal["auto", "single", "compiled"]


def choose_engine(
    wanted: Engine, game: Game, learner: str, settings: LearnerSettings, obstacle: str | None = None
) -> Literal["single", "compiled"]:
    """The fastest engine that takes the run. `obstacle` is what else rules the compiled one out."""
    if wanted == "single":
        return wanted
    if learner != "ratio-pg" or not isinstance(settings, RatioSettings):
        obstacle = "the compiled engine takes only the learner ratio-pg"
    reason = obstacle or why_not_compiled(game, settings)  # type: ignore[arg-type]
    if reason and wanted == "compiled":
        raise InputError(f"{reason}; set engine to auto or single")
    return "single" if reason else "compiled"
