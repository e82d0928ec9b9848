"""Which games the compiled trainer takes. This loads without Numba."""

from emcom.agents.learners.ratio_settings import RatioSettings
from emcom.envs import Game, ReconstructionGame

MAX_OBJECTS, MAX_MESSAGES, MAX_STEPS, MAX_HIDDEN = 1_024, 4_096, 10_000_000, 4_096


def can_compile(game: Game, settings: RatioSettings) -> bool:
    """Whether the game is small enough to tabulate. A subclass may have other rules."""
    return (
        type(game) is ReconstructionGame
        and game.object_count <= MAX_OBJECTS
        and game.channel.capacity <= MAX_MESSAGES
        and settings.steps <= MAX_STEPS
        and settings.hidden <= MAX_HIDDEN
    )
