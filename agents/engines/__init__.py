"""The ways to train a list of seeds. This loads without torch and without Numba."""

from typing import Literal

from emcom.envs import Game
from emcom.metrics.errors import InputError

from ..settings.base import LearnerSettings
from ..settings.ratio_pg import RatioSettings
from .batched.support import why_not_batched
from .compiled.support import why_not_compiled

Engine = Literal["auto", "single", "batched", "compiled"]
Chosen = Literal["single", "batched", "compiled"]


def choose_engine(
    wanted: Engine,
    game: Game,
    learner: str,
    settings: LearnerSettings,
    obstacle: str | None = None,
    not_batched: str | None = None,
) -> Chosen:
    """The fastest engine that takes many seeds of the run.

    `obstacle` is what else rules the compiled one out, and `not_batched` the batched one.
    """
    if wanted == "single":
        return wanted
    if learner != "ratio-pg" or not isinstance(settings, RatioSettings):
        obstacle = "the compiled engine takes only the learner ratio-pg"
    reasons: dict[Chosen, str | None] = {
        "compiled": obstacle or why_not_compiled(game, settings),  # type: ignore[arg-type]
        "batched": why_not_batched(game, learner, settings) or not_batched,
    }
    if wanted == "auto":
        return next((engine for engine, reason in reasons.items() if not reason), "single")
    if reasons[wanted]:
        raise InputError(f"{reasons[wanted]}; set engine to auto or single")
    return wanted
