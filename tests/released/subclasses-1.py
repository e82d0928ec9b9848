"""Learners as users extended them at the first release. This file ran there; never edit it."""

import torch
from torch.nn import functional

from emcom.agents.gradient_learner import GradientLearner
from emcom.agents.gumbel import Gumbel, straight_through
from emcom.agents.networks.flat import FlatListener, FlatSpeaker
from emcom.agents.ratio_pg import RatioPG
from emcom.agents.settings import GradientSettings


class Penalised(Gumbel):
    def play(self, rounds, temperature):
        loss, played, figures = super().play(rounds, temperature)
        penalty = sum(weight.square().sum() for weight in self.speaker.parameters())
        return loss + 1e-4 * penalty, played, figures | {"penalty": penalty.item()}


class Counting(RatioPG):
    def update(self, role, played, number):
        return super().update(role, played, number) | {"updates": 1.0}


class Blinkered(FlatSpeaker):
    def perceive(self, view):
        return super().perceive({"object": view["object"].clip(0, 1)})


class Own(GradientLearner):
    Settings = GradientSettings

    def build(self):
        super().build()
        self.speaker = Blinkered(self.game, self.settings)
        self.listener = FlatListener(self.game, self.settings)
        self.speaker_optimizer = torch.optim.RMSprop(self.speaker.parameters())
        self.listener_optimizer = torch.optim.RMSprop(self.listener.parameters())

    def step(self, number):
        rounds = self.deal(self.settings.batch_size, number)
        percept = self.speaker.perceive(rounds.speaker)
        _, said = self.speaker(percept, lambda logits, _: straight_through(logits, temperature=1.0))
        logits = self.listener(self.listener.perceive(rounds.listener), said)
        loss = functional.cross_entropy(logits, self.tensor(rounds.answer, torch.int64))
        loss.backward()
        for role in self.learning_roles:
            self.descend(role, number)
        return {"loss": loss.item()}
