"""Settings of the learners for games of several turns."""

from collections.abc import Collection
from typing import Annotated, Any, ClassVar, Literal, Self

from gymnasium import spaces
from pydantic import Field, field_validator, model_validator

from emcom.envs import EpisodicGame, TeamGame
from emcom.envs.parts import PartName, PartNames
from emcom.envs.settings import Share
from emcom.envs.teams.survey import survey
from emcom.metrics.errors import unknown_name

from .base import (
    BatchSize,
    Count,
    DescentSettings,
    LearnerSettings,
    Positive,
    Weight,
    Width,
    falling,
)
from .usage import because

TEAM_NETWORKS = ("gru", "mlp")


class TeamSettings(LearnerSettings):
    """What the training loop needs from every learner of a game of several turns."""

    steps: Count = 500
    """Most batches to train on."""
    batch_size: BatchSize = 128
    """Episodes in a batch."""
    eval_rounds: BatchSize = 256
    """Episodes in the fixed validation set, which picks the checkpoint by its return."""
    test_rounds: BatchSize = 1_000
    """Episodes in the fixed test set, which is played at the end and logged."""
    target_accuracy: Share = 0.95
    """The share of an oracle's return, or else of episodes won, from which a run has converged."""
    select_on: Literal["seen", "last"] = "seen"
    """Which checkpoint is tested: that with the best return in validation, or the last."""

    is_for_teams: ClassVar[bool] = True


class TeamPPOSettings(TeamSettings, DescentSettings):
    network: PartName = "gru"
    """gru, which remembers; mlp, which does not; or module:Class, a TeamNetwork."""
    hidden: Width = 64
    """Units in each of an agent's layers."""
    init_gain: Positive = 1.0
    """Widens an agent's first weights, so that it starts with a code of its own for each word."""
    relative_rates: Positive | tuple[Positive, ...] = 1.0
    """Multiplies `learning_rate`: one number for all agents, or one for each."""
    share_weights: bool = False
    """Agents whose spaces are alike have one network. Each still has its own view and memory."""
    central_critic: bool = False
    """One critic sees every agent's view, in training only. Otherwise each agent has its own."""
    team_reward: bool = True
    """Every agent learns from the mean of all agents' rewards, even after it has left."""
    repeats: Count = 1
    """Times that each episode is played within a batch. The other plays then replace the critic."""
    supervised: bool = False
    """Actions learn from the game's right answers, and messages from how likely those become."""
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    """Passes over each batch."""
    minibatches: Annotated[int, Field(ge=1, le=1_000)] = 1
    """Updates in each pass, each from its own share of the episodes."""
    clip: Weight = 0.2
    """PPO's clipping range for the ratio; 0 does not clip."""
    discount: Share = 0.99
    """What a reward is worth one turn earlier."""
    gae_lambda: Share = 0.9
    """How far the advantages rest on the rewards that came, and not on the critic."""
    normalize_advantages: bool = True
    """Give each agent's advantages a mean of 0 and a width of 1 in every update."""
    action_entropy: Weight = 0.01
    """Weight of the bonus for the entropy of an action."""
    message_entropy: Weight | tuple[Weight, ...] = 0.01
    """The same for a message: one number for all agents, or one for each."""
    entropy_cap: Share = 1.0
    """Messages earn that bonus only up to this share of the most entropy, on average."""
    entropy_fade: Share = 0.0
    """Last share of the steps, over which both weights fall linearly to zero."""
    exploration: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Share of uniform draws that is mixed into each choice of an action, in training."""
    signalling_weight: Weight = 0.0
    """Weight of a loss that makes messages depend on what the sender sees (Eccles et al., 2019)."""
    listening_weight: Weight = 0.0
    """Weight of a loss that makes actions depend on what the agent hears, from the same paper."""
    losses: PartNames = ()
    """module:function, one or several. Each gets a TeamTrace, and adds to the loss."""
    max_memory_gb: Weight = 4.0
    """Refuse a run that would need more than about this much memory; 0 does not."""

    preset_file: ClassVar[str] = "teams"

    @field_validator("network")
    @classmethod
    def _check_network(cls, name: str) -> str:
        if name not in TEAM_NETWORKS and ":" not in name:
            raise unknown_name("network for a team", name, [*TEAM_NETWORKS, "module:Class"])
        return name

    @field_validator("losses")
    @classmethod
    def _check_losses(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if any(":" not in name for name in names):
            raise ValueError("the built-in losses are for one message; give module:function")
        return names

    @model_validator(mode="after")
    def _check_minibatches(self) -> Self:
        if self.minibatches > self.batch_size:
            raise ValueError("minibatches cannot exceed batch_size; each needs an episode")
        return self

    @property
    def rounds_a_batch(self) -> int:
        return self.batch_size + -self.batch_size % self.repeats

    def entropy_share_at(self, step: int) -> float:
        return float(falling(1.0, *self.place(step), self.entropy_fade))

    def idle_settings(self, game: Any, learning: Collection[Any]) -> dict[str, str]:
        idle: dict[str, str] = {}
        if self.repeats > 1:
            idle |= because("the repeats replace the critic", "central_critic", "gae_lambda")
        if self.epochs * self.minibatches == 1:
            idle |= because("a batch gives one update, so the ratio is always 1", "clip")
        if self.supervised:
            idle |= because(
                "the actions are supervised", "action_entropy", "exploration", "team_reward"
            )
        if not game.has_channel:
            names = ("message_entropy", "entropy_cap", "signalling_weight", "listening_weight")
            idle |= because("no agent hears another", *names, "message_noise")
        if len(set(kinds_of_seats(game).values())) == len(game.seats):
            idle |= because("no two agents have like spaces", "share_weights")
        return idle


class DialSettings(TeamPPOSettings):
    message_noise: Weight = 2.0
    """dial: in training, the width of the Gaussian noise on the log-odds between two symbols."""


def kinds_of_seats(game: TeamGame) -> dict[str, int]:
    """For each agent, the number of the first whose network it could share."""
    forms = [(s.view, s.action, s.vocabulary, s.rows, s.remembers) for s in game.seats.values()]
    return dict(zip(game.seats, map(forms.index, forms), strict=True))


def values_of_an_episode(game: TeamGame, settings: Any) -> int:
    """Roughly the inputs, the hidden units and the outputs of all agents over all turns."""
    sizes = (
        spaces.flatdim(seat.view)
        + sum(seat.options)
        + (seat.rows + 1) * game.symbols * game.silence
        for seat in game.seats.values()
    )
    turns = (
        game.turns if isinstance(game, EpisodicGame) else min(game.turns, 2 * survey(game).turns)
    )
    return turns * sum(size + settings.hidden for size in sizes)
