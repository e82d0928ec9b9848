"""A new learner: a table of action values for each agent.

From this folder: emcom train --env RefGame-v0 --learner new_learner:Tabular --epsilon 0.2
"""

import numpy as np

from emcom.agents import Learner, LearnerSettings
from emcom.envs import Share
from emcom.lab import train


class TabularSettings(LearnerSettings):
    epsilon: Share = 0.1
    """Chance that an agent acts at random while it trains."""


class Tabular(Learner):
    Settings = TabularSettings

    def build(self):
        self.shape = [self.game.vocab_size] * self.game.message_length
        # Arrays that are attributes go into checkpoints.
        self.speaker_values = self.rng.random((*self.game.attributes, np.prod(self.shape)))
        self.listener_values = self.rng.random((*self.shape, self.game.object_count))

    def step(self, number):
        rounds = self.game.deal(self.rng, self.settings.batch_size)
        objects = tuple(rounds.speaker["object"].T)
        said = self.explore(self.speaker_values[objects])
        heard = tuple(self.game.channel.deliver(self.spell(said), self.rng).T)
        guesses = self.explore(self.listener_values[heard])
        rewards = self.game.reward(rounds, guesses)
        updates = [
            (self.speaker_values, (*objects, said)),
            (self.listener_values, (*heard, guesses)),
        ]
        for values, taken in updates:
            values[taken] += 0.1 * (rewards - values[taken])
        return {"reward": rewards.mean()}

    def speak(self, rounds, sample=False):
        values = self.speaker_values[tuple(rounds.speaker["object"].T)]
        return self.spell(self.explore(values) if sample else values.argmax(axis=1))

    def guess(self, rounds, messages):
        return self.listener_values[tuple(messages.T)].argmax(axis=1)

    def explore(self, values):
        at_random = self.rng.random(len(values)) < self.settings.epsilon
        drawn = self.rng.integers(values.shape[1], size=len(values))
        return np.where(at_random, drawn, values.argmax(axis=1))

    def spell(self, numbers):
        return np.stack(np.unravel_index(numbers, self.shape), axis=1)


if __name__ == "__main__":
    summary = train(env="RefGame-v0", learner="new_learner:Tabular")
    print(f"accuracy {summary['accuracy']['seen']:.2f}")
