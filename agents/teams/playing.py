"""An agent as a player of `rollout`, which notes all that is needed to learn from the turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import ndtri, softmax
from torch import Tensor

from emcom.envs import Move, Observed, TeamGame
from emcom.envs.teams.seats import flattened, is_relaxed, one_hots

from .agent import Agent, Tensors
from .team import Runner, Team

Arrays = dict[str, np.ndarray]
Lots = Callable[[int, int], np.ndarray]
"""From the turn and the number of episodes to `lots_needed` uniform numbers for each."""


class Recall(NamedTuple):
    """A network player's memory."""

    hidden: Tensor
    last_move: np.ndarray
    noted: Arrays
    """What `Agent` read and gave at this turn; where it `acts` and `speaks`; the action `chosen`;
    the symbols `said`; and under `dial` their `noise`."""


def lots_needed(agent: Agent, relaxed: bool) -> int:
    seat = agent.seat
    for_a_symbol = seat.vocabulary if relaxed else min(1, seat.vocabulary)
    return len(seat.options) + seat.reals + agent.symbols * for_a_symbol


@dataclass(frozen=True)
class NetworkPlayer:
    name: str
    game: TeamGame
    runner: Runner
    lots: Lots | None = None
    """Without these it makes its likeliest moves."""
    exploration: float = 0.0
    message_noise: float | None = None
    """With this it says real vectors, as `dial` does in training."""

    @property
    def agent(self) -> Agent:
        return self.runner.learners[0].team.agent(self.name)

    def __call__(self, observed: Observed, recall: Recall | None) -> Move:
        agent, count = self.agent, len(observed.present)
        last = recall.last_move if recall else np.zeros((count, agent.move_size), np.float32)
        inputs = self._inputs(observed, last)
        policy, hidden = self.think(inputs, recall.hidden if recall else None)
        lots = self.lots(observed.turn, count) if self.lots else None
        action, chosen, acted = self._act(policy, lots)
        message, said, spoken = self._speak(policy, lots)
        if agent.recalls_moves:
            move = np.hstack([acted * observed.acts[:, None], spoken * observed.speaks[:, None]])
            last = np.where(observed.present[:, None], move, last)
        asked = {"acts": observed.acts, "speaks": observed.speaks}
        return Move(action, message, Recall(hidden, last, inputs | policy | chosen | said | asked))

    def think(self, inputs: Arrays, hidden: Tensor | None) -> tuple[Arrays, Tensor]:
        """One turn's policy, and the new memory."""

        def work(team: Team, inputs: Tensors, *memory: Tensor) -> tuple[Tensors, Tensor]:
            return team.agent(self.name)(inputs, *memory, exploration=self.exploration)

        device = self.runner.learners[0].device
        tensors = {k: torch.as_tensor(each[:, None], device=device) for k, each in inputs.items()}
        memory = [] if hidden is None else [hidden]
        with torch.no_grad():
            policy, hidden = self.runner.run(work, tensors, *memory)
        return {key: each[:, 0].detach().cpu().numpy() for key, each in policy.items()}, hidden

    def heard(self, messages: np.ndarray) -> np.ndarray:
        """A one-hot for each symbol, and zeros for silence."""
        rows, width = messages.reshape(len(messages), -1), self.game.silence
        if is_relaxed(messages):
            return rows.astype(np.float32)
        if not width:
            return np.zeros((len(rows), 1), np.float32)
        hot = one_hots(rows.reshape(-1, 1), width + 1)[:, :width]
        return hot.reshape(len(rows), -1)

    def _inputs(self, observed: Observed, last_move: np.ndarray) -> Arrays:
        agent = self.agent
        view = flattened(agent.seat.view, observed.view)
        inputs = {
            "view": np.hstack([view, last_move]) if agent.recalls_moves else view,
            "heard": self.heard(observed.messages),
            "present": observed.present.astype(np.float32),
        }
        mask = agent.padded_mask(observed.mask, len(view))
        return inputs if mask is None else inputs | {"mask": mask}

    def _act(self, policy: Arrays, lots: np.ndarray | None) -> tuple[Any, Arrays, np.ndarray]:
        """The action, what is noted of it, and the form in which the agent recalls it."""
        seat = self.agent.seat
        if seat.reals:
            reals = policy["mean"]
            if lots is not None:
                reals = reals + np.exp(policy["log_spread"]) * _normal(lots[:, : seat.reals])
            return seat.action_of(reals), {"chosen": reals}, reals
        if not seat.options:
            return None, {}, np.zeros((1, 0), np.float32)
        options = _drawn(policy["action"], None if lots is None else lots[:, : len(seat.options)])
        hot = one_hots(options + np.cumsum([0, *seat.options[:-1]]), sum(seat.options))
        return seat.action_of(options), {"chosen": options}, hot

    def _speak(self, policy: Arrays, lots: np.ndarray | None) -> tuple[Any, Arrays, np.ndarray]:
        """The same for the message."""
        seat = self.agent.seat
        if not seat.vocabulary:
            return None, {}, np.zeros((1, 0), np.float32)
        logits, noted = policy["message"], {}
        own = None if lots is None else lots[:, len(seat.options) + seat.reals :]
        if self.message_noise is None or own is None:
            message = symbols = _drawn(logits, own)
        else:
            # The difference of two such draws has the width `message_noise`.
            noted["noise"] = self.message_noise / 2**0.5 * _normal(own).reshape(logits.shape)
            relaxed = softmax(logits + noted["noise"], axis=2)
            room = ((0, 0), (0, 0), (0, self.game.silence - seat.vocabulary))
            message, symbols = np.pad(relaxed, room).reshape(len(own), -1), relaxed.argmax(axis=2)
        hot = one_hots(symbols.reshape(-1, 1), seat.vocabulary).reshape(len(symbols), -1)
        return message, noted | {"said": symbols}, hot


def _drawn(log_chances: np.ndarray, lots: np.ndarray | None) -> np.ndarray:
    """An option for each part of each episode. One with no chance is never drawn."""
    if lots is None:
        return log_chances.argmax(axis=2)
    reached = np.exp(np.moveaxis(log_chances, 2, 0)).cumsum(axis=0)
    return (reached < (1 - lots) * reached[-1]).sum(axis=0)


def _normal(lots: np.ndarray) -> np.ndarray:
    return ndtri(np.maximum(lots, 1e-8)).astype(np.float32)
