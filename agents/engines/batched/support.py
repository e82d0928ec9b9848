"""Which runs the batched engine takes, and which of them can share a batch. This needs no torch."""

from typing import Any

from emcom.envs import EpisodicGame, Game, TeamGame
from emcom.envs.media import needs_numpy
from emcom.envs.parts import is_outside
from emcom.envs.rounds import ROLES

from ...settings.base import EstimatorSettings, LearnerSettings

LEARNERS = ("gumbel", "ratio-pg", "reinforce")

# The mapped step reads none of these, or only through `step_coefficients`.
MAY_DIFFER = {
    *("learning_rate", "speaker_learning_rate", "listener_learning_rate", "decay_share"),
    *("weight_decay", "max_grad_norm", "init_std", "input_std", "target_accuracy", "patience"),
    *("speaker_entropy", "listener_entropy", "entropy_fade", "length_cost", "data_seed"),
    *("temperature", "temperature_decay", "temperature_every", "min_temperature"),
    *("action_entropy", "message_entropy", "relative_rates", "init_gain"),
}
_NOT_TAKEN = {
    "dropout": "its masks would come from one generator for all seeds",
    "base_games": "an epoch's last batch has another size",
    "micro_batch": "it does not split a batch",
    "cpu_micro_batch": "it does not split a batch",
}


def why_not_batched(game: Game | TeamGame, learner: str, settings: LearnerSettings) -> str | None:
    """What the settings alone can tell. A user's parts are also tried, by `trial`."""
    if isinstance(game, TeamGame):
        return _why_not_teams(game, learner, settings)
    if learner not in LEARNERS or not isinstance(settings, EstimatorSettings):
        return f"the batched engine takes only the learners {', '.join(LEARNERS)}"
    declared = game.declare()
    if any(declared.sight(role).kind == "images" for role in ROLES):
        return "the batched engine takes no images, as one pair's already fill a device"
    if declared.answer.reward == "own" or needs_numpy(game.channel):
        return "the batched engine cannot map a game's own reward or channel, which are in NumPy"
    for name, reason in _NOT_TAKEN.items():
        if declared.objects is not None and getattr(settings, name, None):
            return f"the batched engine does not take {name}: {reason}"
    return None


def _why_not_teams(game: TeamGame, learner: str, settings: Any) -> str | None:
    if learner not in ("team-ppo", "dial"):
        return "in games of several turns, the batched engine takes only team-ppo and dial"
    if not isinstance(game, EpisodicGame):
        return "the batched engine takes no PettingZoo environment, whose copies step one by one"
    if ":" in settings.network or settings.losses:
        return (
            "in games of several turns, the batched engine takes only emcom's networks and losses"
        )
    return None


def has_users_parts(game: Game | TeamGame, settings: Any) -> bool:
    networks = [getattr(settings, f"{role}_network", "") or settings.network for role in ROLES]
    names = [name for name in (*networks, *settings.losses) if ":" in name]
    return is_outside(type(game)) or not all(name.startswith("emcom.") for name in names)
