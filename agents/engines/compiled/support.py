"""Which games and settings the compiled trainer takes. This loads without Numba.

The settings are listed by name, so that a new one is refused until the kernel has learned it.
"""

from typing import Any

from emcom.agents.settings.network_names import MLPS
from emcom.agents.settings.ratio_pg import RatioSettings
from emcom.envs import Game
from emcom.envs.settings import Settings

MAX_OBJECTS, MAX_MESSAGES, MAX_STEPS, MAX_HIDDEN = 1_024, 4_096, 10_000_000, 4_096

_OF_THE_GAME = {"vocab_size", "message_length", "noise", "attributes", "holdout", "data_seed"}
_OF_THE_LEARNER = {
    *("steps", "batch_size", "eval_every", "eval_rounds", "test_rounds", "target_accuracy"),
    *("patience", "hidden", "activation", "factored_guess", "learning_rate", "optimizer"),
    *("decay_share", "weight_decay", "max_grad_norm", "turn_length", "updates_per_batch", "clip"),
    *("baseline", "repeats", "speaker_entropy", "listener_entropy", "select_on"),
    *("max_memory_gb", "init_std"),
}
# No engine reads these on such a game.
_IDLE = {
    *("embedding", "skip_connection", "match_objects", "encoder", "encoder_size", "dropout"),
    *("he_normal", "dropout_after_means", "listener_stops", "listener_bias", "augment_photos"),
    *("invented_classes", "encoder_projection"),
    *("resnet_weights", "self_supervision", "share_encodings", "image_pool", "base_games"),
    *("label_credit", "cost_delay", "code_size"),
}


def why_not_compiled(game: Game, settings: RatioSettings) -> str | None:
    declared = game.declare()
    if not declared.is_tabulable:
        return "the compiled engine takes only the rules of RefGame-v0"
    changed = _changed(game, _OF_THE_GAME) | _changed(settings, _OF_THE_LEARNER | _IDLE)
    # A network first, since it changes the presets of other settings.
    for name in sorted(changed, key=lambda name: not name.endswith("network")):
        if not (name.endswith("network") and changed[name] in MLPS):
            return f"the compiled engine does not take the setting {name}"
    if settings.baseline == "failure":
        return "the compiled engine does not take the baseline failure"
    if declared.answer.size > MAX_OBJECTS or game.channel.capacity > MAX_MESSAGES:
        return (
            f"the compiled engine takes reconstruction games of up to {MAX_OBJECTS:,} objects and "
            f"{MAX_MESSAGES:,} messages"
        )
    if settings.steps > MAX_STEPS or settings.hidden > MAX_HIDDEN:
        return (
            f"the compiled engine takes up to {MAX_STEPS:,} steps and {MAX_HIDDEN:,} hidden units"
        )
    return None


def seconds_a_pair(game: Game, settings: RatioSettings) -> float:
    """A rough estimate, on the high side, for a pair that takes all its steps on one core."""
    channel, objects = game.channel, game.declare().answer.size
    rows = min(settings.batch_size, max(channel.capacity, objects))
    products = (rows + 10) * settings.hidden * (objects + channel.length * channel.symbols + 20)
    a_step = 3e-8 * settings.batch_size + 2e-10 * products * settings.updates_per_batch
    return 1e-3 + settings.steps * a_step


def _changed(settings: Settings, known: set[str]) -> dict[str, Any]:
    fields = type(settings).model_fields
    values = {name: getattr(settings, name) for name in fields if name not in known}
    return {name: value for name, value in values.items() if value != fields[name].default}
