"""One agent's policy, and the critic that judges a team's play in training."""

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from emcom.envs import Seat, TeamGame
from emcom.envs.teams.survey import standard_scale
from emcom.metrics.errors import InputError

from ..plugins.state import check_registered
from ..settings.team import TeamPPOSettings
from ..tensors.objectives import log_softmax_of_short_rows
from .networks import GRU, MLP, Modulated, network_class

Tensors = dict[str, Tensor]
_NEVER = -1e9
_MOST_WIDTHS = 10.0  # Trained agents reach places that random play did not.
_FIRST_SPREAD = 0.5


class Agent(nn.Module):
    """Its inputs and outputs begin with (episodes, turns).

    It reads `view`, `heard`, `present` and any `mask`. It gives `message`, the log-probabilities of
    its symbols; and `action`, those of its options, or the `mean` and `log_spread` of real numbers.
    """

    def __init__(
        self, game: TeamGame, seat: Seat, settings: TeamPPOSettings, views: np.ndarray
    ) -> None:
        """`views` are examples, which set the scale of its inputs."""
        super().__init__()
        self.seat, self.symbols = seat, game.symbols
        kind = network_class(settings.network, seat.remembers)
        self.recalls_moves = seat.remembers and kind is not MLP
        """Whether its last move follows its view, since it could not tell what it drew."""
        self.move_size = sum(seat.options) + seat.reals + game.symbols * seat.vocabulary
        last = self.move_size * self.recalls_moves
        self.heard_size = max(1, seat.rows * game.symbols * game.silence)
        self.network = kind(spaces.flatdim(seat.view) + last, self.heard_size, settings)
        check_registered(self.network)
        centre, width = standard_scale(seat.view, views)
        self.centre = _fixed(np.pad(centre, (0, last)))
        self.width = _fixed(np.pad(width, (0, last), constant_values=1))

        # Every part of the action has room for as many options as the largest.
        self._is_option = np.arange(max(seat.options, default=0)) < np.array(seat.options)[:, None]
        self._sizes = [self._is_option.size + seat.reals, game.symbols * seat.vocabulary]
        self.head = nn.Linear(settings.hidden, max(1, sum(self._sizes)))
        with torch.no_grad():
            self.head.weight *= 0.1 * settings.init_gain  # So play begins near uniform.
            self.head.bias.zero_()
            if isinstance(self.network, Modulated):
                self.network.see.weight *= settings.init_gain
                self.network.scale.weight *= settings.init_gain
        if seat.reals:
            self.log_spread = nn.Parameter(torch.full((seat.reals,), math.log(_FIRST_SPREAD)))

    def padded_mask(self, mask: np.ndarray | None, count: int) -> np.ndarray | None:
        """(episodes, parts, options), or None if all of those are allowed."""
        if mask is None and self._is_option.all():
            return None
        padded = np.zeros((count, *self._is_option.shape), bool)
        padded[:, self._is_option] = True if mask is None else mask
        has_none = ~padded.any(axis=2, keepdims=True)  # Its choice will not count.
        return np.where(has_none, self._is_option, padded)

    def standard(self, view: Tensor) -> Tensor:
        return ((view - self.centre) / self.width).clamp(-_MOST_WIDTHS, _MOST_WIDTHS)

    def forward(
        self, inputs: Tensors, memory: Tensor | None = None, exploration: float = 0.0
    ) -> tuple[Tensors, Tensor]:
        view, heard, present = self.standard(inputs["view"]), inputs["heard"], inputs["present"]
        if memory is None or not self.seat.remembers:
            memory = view.new_zeros(len(view), self.network.memory_size)
        features, memory = self.network(view, heard, present * self.seat.remembers, memory)
        if features.shape[-1] != self.head.in_features:
            raise InputError(
                f"{type(self.network).__name__} gave {features.shape[-1]} features; give "
                f"settings.hidden of them, which is {self.head.in_features}"
            )
        acting, speaking = self.head(features)[..., : sum(self._sizes)].split(self._sizes, dim=-1)
        policy: Tensors = {}
        if self.seat.reals:
            policy |= {"mean": acting, "log_spread": self.log_spread.expand_as(acting)}
        elif self.seat.options:
            logits = acting.unflatten(-1, self._is_option.shape)
            policy["action"] = _explored(logits, inputs.get("mask"), exploration)
        if self.seat.vocabulary:
            by_place = speaking.unflatten(-1, (self.symbols, -1))
            policy["message"] = log_softmax_of_short_rows(by_place)
        return policy, memory


class Critic(nn.Module):
    """From what some agents saw and heard, and the clock, to what each of them can expect."""

    def __init__(self, agents: list[Agent], settings: TeamPPOSettings) -> None:
        super().__init__()
        kind = GRU if any(agent.network.memory_size for agent in agents) else MLP
        view_size = 1 + sum(agent.network.view_size + 1 for agent in agents)
        self.network = kind(view_size, sum(agent.heard_size for agent in agents), settings)
        self.head = nn.Linear(settings.hidden, len(agents))

    def forward(self, view: Tensor, heard: Tensor, present: Tensor) -> Tensor:
        memory = view.new_zeros(len(view), self.network.memory_size)
        return self.head(self.network(view, heard, present, memory)[0])


def _explored(logits: Tensor, mask: Tensor | None, exploration: float) -> Tensor:
    allowed = logits if mask is None else logits.masked_fill(~mask, _NEVER)
    log_chances = log_softmax_of_short_rows(allowed)
    if not exploration:
        return log_chances
    uniform = 1 / logits.shape[-1] if mask is None else mask / mask.sum(-1, keepdim=True)
    mixed = (1 - exploration) * log_chances.exp() + exploration * uniform
    return (
        mixed.log()
        if mask is None
        else mixed.masked_fill(~mask, 1).log().masked_fill(~mask, _NEVER)
    )


def _fixed(values: np.ndarray) -> nn.Parameter:
    """A parameter and no buffer, since the batched engine keeps only those apart for each seed."""
    return nn.Parameter(torch.as_tensor(values, dtype=torch.float32), requires_grad=False)
