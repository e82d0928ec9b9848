"""The step that `gumbel`, `ratio-pg` and `reinforce` share.

`prepare_batch` does all that needs the host. From there on a step is a function of tensors: it
reads no value back and no shape in it depends on one, so it never waits for the device, and
the batched engine can map it over seeds.
"""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from emcom.envs import Rounds
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError

from ..networks.base import Chooser, choose_likeliest, draw_gumbel, one_hot
from ..plugins.losses import LossTerms, Trace
from ..settings.base import EstimatorSettings
from ..settings.part_names import overrides
from .batch import Batch, Exchange, Figures, Reply, Speech, as_numbers
from .gradient import GradientLearner

_LOSSES = "[losses]"


class Estimator(GradientLearner):
    settings: EstimatorSettings
    samples_guesses: ClassVar[bool] = False
    carried_arrays: ClassVar[tuple[str, ...]] = ()
    """Attributes that one step leaves for the next."""

    def step(self, number: int) -> dict[str, float]:
        figures = as_numbers(self.train_on(self.deal_batch(number), number))
        self.carry_over(figures)
        return figures

    def train_on(self, rounds: Rounds, number: int) -> Figures:
        """Play the rounds, update the agents, and return figures that are still on the device."""
        return self.learn_from_batch(self.prepare_batch(rounds, number))

    def learn_from_batch(self, batch: Batch) -> Figures:
        """The part of `train_on` that is a function of tensors."""
        raise NotImplementedError(f"{type(self).__name__} must define train_on or learn_from_batch")

    def step_coefficients(self, number: int) -> dict[str, Any]:
        """The numbers that the step computes with. Mapped over seeds, they may be tensors."""
        return {"length_cost": self.game.symbol_cost}

    def carry_over(self, figures: dict[str, Any]) -> None:
        """Update the `carried_arrays` in place from a step's figures, numbers or tensors."""

    def descend_on(self, loss: Tensor, number: int) -> None:
        self.add_gradient(loss)
        for role in self.learning_roles:
            self.descend(role, number)

    def deal_batch(self, number: int, steps: int = 1) -> Rounds:
        """Rounds for that many steps, in which each stands `repeats` times in a row."""
        repeats = getattr(self.settings, "repeats", 1)
        rounds = self.deal(steps * self.settings.batch_size // repeats, number)
        return rounds if repeats == 1 else rounds[np.arange(len(rounds)).repeat(repeats)]

    def prepare_batch(self, rounds: Rounds, number: int, draws: bool = True) -> Batch:
        """Bring the rounds to the device, and with `draws` the noise to play them with."""
        roles, channel, count = self.learning_roles, self.game.channel, len(rounds)
        said = speaker_noise = listener_noise = None
        if draws and "speaker" in roles:
            speaker_noise = draw_gumbel((channel.length, count, channel.symbols), self.device)
        elif draws:
            said = self.tensor(self.partners["speaker"].speak(rounds, sample=True), torch.int64)
        if draws and "listener" in roles and self.samples_guesses:
            shape = self.rules.options_shape(self.listener.by_attribute)
            listener_noise = draw_gumbel((count, *shape), self.device)
        supervised = roles if self.world and self.settings.self_supervision else []
        return Batch(
            number,
            {role: getattr(self, role).prepare_view(getattr(rounds, role)) for role in roles},
            self.tensor(rounds.concept, torch.int64),
            self.tensor(rounds.answer, torch.int64),
            speaker_noise,
            listener_noise,
            self.rules.draw_noise(self.rng, count) if draws else None,
            said,
            {role: self._own_labels(role, rounds) for role in supervised},
            rounds,
        )

    def speaker_move(self, batch: Batch, choose: Chooser | None = None) -> Speech:
        """The speaker's move. By default it samples, with the batch's noise."""
        if "speaker" in self.partners:
            assert batch.said is not None
            return Speech(batch.said)
        percept = self.speaker.encode_prepared(batch.views["speaker"])
        logits, one_hots = self.speaker(percept, choose or _sampler(batch.speaker_noise))
        channel = self.game.channel
        expected = (len(batch.answer), channel.length, channel.symbols)
        _check_shape(self.speaker, expected, logits, one_hots)
        return Speech(one_hots.argmax(dim=2), logits, one_hots, percept)

    def listener_move(
        self, batch: Batch, received: Tensor, gradient: Tensor | None = None
    ) -> Reply:
        """The listener's move. `gradient` is zeros that tie what it hears to the speaker."""
        if "listener" in self.partners:
            guess = self.partners["listener"].guess(batch.rounds, received.cpu().numpy())
            return Reply(self.tensor(guess, torch.int64))
        heard = one_hot(received, self.game.channel.symbols)
        percept = self.listener.encode_prepared(batch.views["listener"])
        logits = self.listener.guess_logits(
            percept, heard if gradient is None else heard + gradient
        )
        if not self.listener.by_attribute:
            _check_shape(self.listener, (len(received), self.rules.answer.size), logits)
        return Reply(self.rules.guess(logits, batch.listener_noise), logits, percept)

    def play_out(self, batch: Batch, speech: Speech, gradient: Tensor | None = None) -> Exchange:
        """Deliver the speech, have the listener answer it, and pay the two."""
        received = self.rules.deliver(speech.symbols, batch.channel_noise, self.rng)
        reply = self.listener_move(batch, received, gradient)
        reward = self.rules.payoff(batch.rounds, batch.answer, speech.symbols, reply.guess)
        return Exchange(speech, received, reply, reward)

    def own_loss(self, role: Role, batch: Batch, move: Speech | Reply) -> Tensor | float:
        """The weighted loss by which an agent of a set game labels its own objects."""
        if role in self.partners:
            return 0.0
        if overrides(self, "self_loss"):
            return self.self_loss(role, move.percept, batch.rounds)
        if role not in batch.own_labels:
            return 0.0
        loss = getattr(self, role).self_loss(move.percept, batch.own_labels[role])
        return self.settings.self_supervision * loss

    def added_losses(self, batch: Batch, played: Exchange, relaxed: bool = False) -> Figures:
        """The user's loss terms. With `relaxed`, the speech's one-hots carry their own gradient."""
        if not self.settings.losses:
            return {}
        speech, reply = played.speech, played.reply
        message = one_hot(speech.symbols, self.game.channel.symbols)
        if speech.logits is not None and speech.one_hots is not None:
            soft = speech.one_hots if relaxed else speech.logits.softmax(dim=2)
            message = message + (soft - soft.detach())

        def listener_error(symbols: Tensor) -> Tensor:
            heard = one_hot(symbols, self.game.channel.symbols)
            logits = self.listener.guess_logits(reply.percept, heard)
            return self.rules.cross_entropy(logits, batch.answer)

        trace = Trace(
            speaker_logits=speech.logits,
            message=message,
            mask=self.rules.mask(speech.symbols),
            listener_logits=reply.logits,
            received=played.received,
            guess=reply.guess,
            answer=batch.answer,
            reward=played.reward,
            concept=batch.concept,
            speaker=self.speaker,
            listener=self.listener,
            step=batch.number,
            settings=self.settings,
            game=self.game,
            listener_error=None if reply.logits is None else listener_error,
        )
        return self._loss_terms(trace)

    def state_dict(self) -> dict[str, Any]:
        saved = self._loss_terms.saved()
        return super().state_dict() | ({_LOSSES: saved} if any(saved) else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._loss_terms.restore(state.get(_LOSSES, []))
        super().load_state_dict({name: part for name, part in state.items() if name != _LOSSES})

    @cached_property
    def _loss_terms(self) -> LossTerms:
        return LossTerms(self.settings.losses)


def _sampler(noise: Tensor | None) -> Chooser:
    assert noise is not None
    return lambda logits, position: choose_likeliest(logits + noise[position], position)


def _check_shape(network: torch.nn.Module, expected: tuple[int, ...], *results: Tensor) -> None:
    for result in results:
        if result.shape != expected:
            raise InputError(
                f"{type(network).__name__} gave a tensor of shape {tuple(result.shape)}, and this "
                f"batch needs {expected}; size its last layer from the attributes of its base class"
            )
