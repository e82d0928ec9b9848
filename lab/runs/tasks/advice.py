"""Read a run's symptoms, and say what might cure them, in settings that this run has."""

from typing import Any

import numpy as np

from emcom.agents.society.schedule import Schedule
from emcom.envs.log import Played
from emcom.envs.parts import is_outside
from emcom.metrics.shares import percent_text

from ..config import LEARNS, Config
from ..config.parts import setting_names
from .task import Progress

_FEWEST_VALIDATIONS = 4
_CLEAR_CHANGE = 0.05
_WIDE_GAP = 0.3


def advise(
    config: Config, summary: dict[str, Any], progress: Progress, played: list[Played]
) -> list[str]:
    """A sentence for each symptom. A run that did well has none."""
    if summary["converged"]:
        return _on_generalization(config, summary)
    if narrow := _on_channel(config, summary):
        return [narrow]
    if config.society.is_active:
        return [_on_society(config, progress.step)]
    curve = np.array([row["accuracy/seen"] for row in progress.history])
    longer = f"go on with `emcom train --resume RUN --steps {2 * progress.step}`"
    if len(curve) < _FEWEST_VALIDATIONS:
        return [f"The run was too short to show a trend: {longer}."]
    if _is_rising(curve, summary["validation"]["target"]):
        return [f"Accuracy was still rising at the end: {longer}."]
    advice = _on_handicaps(config) if config.run.speaker == LEARNS else []
    # Where length has a cost, accuracy may fall while the payoff rises.
    if not config.game.symbol_cost and curve.max() - curve[-2:].max() > _CLEAR_CHANGE:
        remedy = _remedies(config, lower=("learning_rate",), higher=("batch_size",))
        advice.append(
            f"Training is unstable: accuracy reached {percent_text(curve.max())} and fell to "
            f"{percent_text(curve[-1])}. Try {remedy}."
        )
    return [*advice, _on_plateau(config, summary, played)]


def why_no_unseen_names(config: Config) -> str | None:
    """Where the unseen accuracy is bound to be 0."""
    if config.has_turns:
        return None
    declared = config.game.declare()
    names_objects = declared.answer.kind == "attributes" and config.run.listener == LEARNS
    is_factored = getattr(config.learner, "factored_guess", True)
    if is_factored or not (declared.holds_out and names_objects):
        return None
    other = ", with another learner" * (config.run.learner == "sb3-ppo")
    return (
        "this listener has an output for each whole object, so it never learns to name a held-out "
        f"one, whatever the language; set factored_guess{other}"
    )


def against_divergence(config: Config) -> str:
    names = setting_names(type(config.learner))
    remedies = ["lower learning_rate"] if "learning_rate" in names else []
    if "max_grad_norm" in names and not getattr(config.learner, "max_grad_norm", 0):
        remedies.append("set max_grad_norm")
    return ", or ".join(remedies) or "look in the learner's step for a division by 0 or a log of 0"


def _on_channel(config: Config, summary: dict[str, Any]) -> str | None:
    """Only a listener that names the concept unaided needs a message for each."""
    game, trained = config.game, config.game.trained_concepts()
    concepts = len(game.concept_names) if trained is None else int(trained.sum())
    capacity = game.channel.capacity
    if capacity >= concepts:
        return None
    declared = game.declare()
    if declared.answer.kind == "values":
        return None
    if declared.listener.kind != "nothing" and capacity**2 >= concepts:
        return None
    return (
        f"The channel is too small: it has {capacity:,} messages for {concepts:,} concepts, and "
        "no amount of training can mend that. Raise --vocab-size or --message-length."
    )


def _on_society(config: Config, steps: int) -> str:
    """Newcomers make accuracy fall by design, so the curve's shape tells nothing."""
    society = config.full_society
    if society.generations > 1:
        length = steps // society.generations - society.schooling
        return (
            f"The last generation had {length:,} steps of play. Try more --steps, which all "
            "generations share, or a higher --imitation-rounds."
        )
    if resets := Schedule(society, steps).resets():
        return (
            f"The result is the state at the end, {steps - resets[-1]:,} steps after the last "
            "reset. Try a higher --reset-every, with --steps a multiple of it."
        )
    return (
        "Each agent learns in only a share of the steps: go on with "
        f"`emcom train --resume RUN --steps {2 * steps}`."
    )


def _on_handicaps(config: Config) -> list[str]:
    """Rules under which the best language for training need not be the most accurate one."""
    game, advice = config.game, []
    if game.symbol_cost:
        advice.append(
            f"Each symbol costs {game.symbol_cost:g}, so agents may give up accuracy for shorter "
            "messages. Try a lower --length-cost."
        )
    if game.noise and is_outside(type(game.channel)):
        advice.append("The medium has noise. Try a lower --noise, or a higher --message-length.")
    elif game.noise and game.channel.is_real:
        bits = game.channel.length / 2 * np.log2(1 + game.noise**-2)
        advice.append(
            f"Under Gaussian noise of {game.noise:g}, a message carries at most {bits:.1f} bits. "
            "Try a lower --noise, or a higher --message-length."
        )
    elif game.noise:
        advice.append(
            f"Noise redraws {percent_text(game.noise, 0)} of the symbols, so agents may keep to "
            "fewer messages that lie far apart. Try a lower --noise, or a higher --message-length."
        )
    return advice


def _is_rising(curve: np.ndarray, target: float) -> bool:
    """Whether the last quarter set a record that is large beside the last, or the gap left."""
    cut = len(curve) - len(curve) // 4
    before, after = curve[:cut].max(), curve[cut:].max()
    return bool(after - before > max(0.002, min(0.02, 0.2 * before, 0.2 * (target - before))))


def _on_plateau(config: Config, summary: dict[str, Any], played: list[Played]) -> str:
    messages, concepts = _variety(config, played)
    reached, constant = (
        summary["validation_accuracy"]["seen"],
        summary["validation"]["constant_guess"],
    )
    usage = f"{messages:,} message{'s' * (messages != 1)} for {concepts:,} concepts"
    explore = ("speaker_entropy", "exploration", "temperature")
    if config.game.declare().answer.kind == "values":
        return (
            "A message holds only so much of a row. To explain more of the variance, try a higher "
            "--message-length."
        )
    if config.run.speaker != LEARNS and messages < concepts:
        return f"The fixed speaker has only {usage}, so no listener can do much better."
    if config.run.listener != LEARNS:
        remedy = _remedies(config, higher=explore)
        return (
            "The speaker has not found messages that the fixed listener understands. Check that "
            f"the listener knows every concept, or try {remedy}."
        )
    capacity = config.game.channel.capacity
    if capacity < concepts and messages >= 0.9 * capacity:
        return (
            f"The channel is full: the speaker uses {usage}, and there are only {capacity:,}. "
            "Raise --vocab-size or --message-length."
        )
    if messages <= max(1, min(concepts / 3, 2 * concepts**0.5)) and messages < concepts:
        remedy = _remedies(config, lower=("learning_rate",), higher=explore)
        return f"The speaker has collapsed: it uses {usage}. Try {remedy}."
    # Among thousands of objects, a few percent are far above chance.
    if reached - constant < min(_CLEAR_CHANGE * (1 - constant), max(constant, 0.005)):
        remedy = _remedies(config, lower=("speaker_entropy", "learning_rate"), higher=("hidden",))
        return (
            f"The speaker uses {usage}, but the listener does hardly better than a constant "
            f"guess. Try {remedy}, or another --learner."
        )
    if messages < concepts:
        remedy = _remedies(config, higher=("vocab_size", "message_length", explore[0]))
        return (
            f"Accuracy has levelled off with some concepts sharing a message: there are {usage}. "
            f"Try another --seed, or {remedy}."
        )
    remedy = _remedies(config, higher=("hidden", "batch_size"))
    return f"Accuracy is level, though the messages differ. Try another --seed, or {remedy}."


def _on_generalization(config: Config, summary: dict[str, Any]) -> list[str]:
    seen, unseen = summary["accuracy"]["seen"], summary["accuracy"].get("unseen")
    if unseen is None or seen - unseen < _WIDE_GAP:
        return []
    if reason := why_no_unseen_names(config):
        return [f"{reason.capitalize()}."]
    return [
        f"The language does not carry over to unseen concepts ({percent_text(unseen)} against "
        f"{percent_text(seen)}). That is common where training has few concepts, since they can be "
        "learned by heart."
    ]


def _variety(config: Config, played: list[Played]) -> tuple[int, int]:
    """How many different messages and concepts the rounds on seen concepts have."""
    seen = np.concatenate([batch.rounds.group_names == "seen" for batch in played])
    messages = config.game.channel.trim(np.concatenate([batch.messages for batch in played]))
    concepts = np.concatenate([batch.rounds.concept for batch in played])
    return len(np.unique(messages[seen], axis=0)), len(np.unique(concepts[seen]))


def _remedies(config: Config, lower: tuple[str, ...] = (), higher: tuple[str, ...] = ()) -> str:
    values = {name: value for name, value in config.values().items() if name not in config.idle}
    options = [f"a higher --{name}" for name in higher if name in values]
    options += [f"a lower --{name}" for name in lower if values.get(name)]
    return " or ".join(options).replace("_", "-") or "other settings of the learner"
