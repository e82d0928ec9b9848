"""The step that `gumbel`, `ratio-pg` and `reinforce` share: from agents and a batch to a loss.

It is a function of tensors. It keeps no agent and no optimiser, reads no value back, and has no
shape that depends on one. So it never waits for the device, any two agents of a population can be
handed to it, and the batched engine can map it over seeds.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emcom.envs import Pair
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError

from ..networks.base import Chooser
from ..plugins.losses import LossTerms, Trace
from ..tensors.devices import full_precision, mixed_precision
from .batch import Agents, Batch, Exchange, Figures, Reply, Speech
from .media import Symbols
from .rules import TensorRules
from .updating import Update


@dataclass(frozen=True)
class Step:
    settings: Any
    rules: TensorRules
    partners: dict[Role, Pair]
    loss_terms: LossTerms
    rng: np.random.Generator
    """Only a game's own channel draws from it."""

    @property
    def medium(self) -> Symbols:
        return self.rules.medium

    def loss(self, agents: Agents, batch: Batch) -> tuple[Tensor, Figures]:
        """What both agents descend on, and the figures to log."""
        raise NotImplementedError

    def learn(self, agents: Agents, batch: Batch, update: Update) -> Figures:
        """A learner that takes more than one update from a batch overrides this instead."""
        with mixed_precision(self.rules.device):
            loss, figures = self.loss(agents, batch)
        update(loss)
        return figures

    def speaker_move(self, agents: Agents, batch: Batch, choose: Chooser | None = None) -> Speech:
        """The speaker's move. By default it samples, with the batch's noise."""
        if "speaker" in self.partners:
            assert batch.said is not None
            return Speech(batch.said)
        speaker, channel = agents.speaker, self.rules.channel
        percept = speaker.encode_prepared(batch.views["speaker"])
        logits, one_hots = speaker(percept, choose or self.medium.sampler(batch.speaker_noise))
        _check_shape(
            speaker, (len(batch.answer), channel.length, channel.symbols), logits, one_hots
        )
        return Speech(self.medium.message_of(one_hots), logits, one_hots, percept)

    def listener_move(
        self, agents: Agents, batch: Batch, received: Tensor, gradient: Tensor | None = None
    ) -> Reply:
        """The listener's move. `gradient` is added to the one-hots, to tie them to the speaker."""
        if "listener" in self.partners:
            with full_precision(self.rules.device):  # It answers in NumPy, which has no bfloat16.
                guess = self.partners["listener"].guess(batch.rounds, received.cpu().numpy())
            return Reply(torch.as_tensor(guess, dtype=self.rules.dtype, device=self.rules.device))
        listener, heard = agents.listener, self.medium.as_input(received)
        percept = listener.encode_prepared(batch.views["listener"])
        logits = listener.guess_logits(percept, heard if gradient is None else heard + gradient)
        if not listener.by_attribute:
            _check_shape(listener, (len(received), self.rules.answer.size), logits)
        return Reply(self.rules.guess(logits, batch.listener_noise), logits, percept)

    def play_out(
        self, agents: Agents, batch: Batch, speech: Speech, gradient: Tensor | None = None
    ) -> Exchange:
        """Deliver the speech, have the listener answer it, and pay the two."""
        received = self.medium.deliver(speech.symbols, batch.channel_noise, self.rng)
        reply = self.listener_move(agents, batch, received, gradient)
        reward = self.rules.payoff(batch, speech.symbols, reply.guess)
        return Exchange(speech, received, reply, reward)

    def own_loss(self, agents: Agents, batch: Batch, **moves: Speech | Reply) -> Tensor | float:
        """The weighted loss by which the agents who made these moves label their own objects."""
        weight = self.settings.self_supervision
        return sum(
            weight * getattr(agents, role).self_loss(moves[role].percept, labels)
            for role, labels in batch.own_labels.items()
            if role in moves
        )

    def added_losses(
        self, agents: Agents, batch: Batch, played: Exchange, relaxed: bool = False
    ) -> Figures:
        """The user's loss terms. With `relaxed`, the speech's one-hots carry their own gradient."""
        if not self.settings.losses:
            return {}
        speech, reply = played.speech, played.reply
        message, is_real = self.medium.as_input(speech.symbols), self.rules.channel.is_real
        if speech.logits is not None and speech.one_hots is not None and not is_real:
            soft = speech.one_hots if relaxed else speech.logits.softmax(dim=2)
            message = message + (soft - soft.detach())

        def listener_error(symbols: Tensor) -> Tensor:
            logits = agents.listener.guess_logits(reply.percept, self.medium.as_input(symbols))
            return self.rules.cross_entropy(logits, batch.answer)

        trace = Trace(
            speaker_logits=speech.logits,
            message=message,
            mask=self.medium.mask(speech.symbols),
            listener_logits=reply.logits,
            received=played.received.detach(),
            guess=reply.guess,
            answer=batch.answer,
            reward=played.reward,
            concept=batch.concept,
            speaker=agents.speaker,
            listener=agents.listener,
            step=batch.number,
            settings=self.settings,
            game=self.rules.game,
            listener_error=None if reply.logits is None else listener_error,
        )
        return self.loss_terms(trace)


def _check_shape(network: torch.nn.Module, expected: tuple[int, ...], *results: Tensor) -> None:
    for result in results:
        if result.shape != expected:
            raise InputError(
                f"{type(network).__name__} gave a tensor of shape {tuple(result.shape)}, and this "
                f"batch needs {expected}; size its last layer from the attributes of its base class"
            )
