"""Give a PettingZoo environment a channel. Here a scout sees which door is safe, and leaves after
one step. The runner then opens a door, of which one is always locked.

From this folder: emcom train --env any_env:make
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from emcom.envs import with_channel

DOORS = 4


class Doors(ParallelEnv):
    """It knows nothing of emcom."""

    def __init__(self):
        self.metadata, self.possible_agents = {"name": "doors"}, ["scout", "runner"]
        waiting = spaces.Dict(observation=spaces.Box(0, 1), action_mask=spaces.MultiBinary(DOORS))
        self.observation_spaces = {"scout": spaces.Discrete(DOORS), "runner": waiting}
        self.action_spaces = {"scout": spaces.Discrete(1), "runner": spaces.Discrete(DOORS)}

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        self.safe, self.locked = np.random.default_rng(seed).permutation(DOORS)[:2]
        self.agents = ["scout", "runner"]
        return self.observe(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert actions["runner"] != self.locked
        acted, is_last = self.agents, self.agents == ["runner"]
        self.agents = [] if is_last else ["runner"]
        reward = float(is_last and actions["runner"] == self.safe)
        ended = {agent: agent not in self.agents for agent in acted}
        nothing = {agent: {} for agent in acted}
        rewards = dict.fromkeys(acted, reward)
        return self.observe(acted), rewards, ended, dict.fromkeys(acted, False), nothing

    def observe(self, agents):
        mask = (np.arange(DOORS) != self.locked).astype(np.int8)
        runner = {"observation": np.float32([len(self.agents) == 1]), "action_mask": mask}
        return {agent: runner if agent == "runner" else self.safe for agent in agents}


def make():
    return with_channel(Doors(), vocab_size=8, hears={"runner": ["scout"]})


if __name__ == "__main__":
    from emcom.lab import train

    summary = train(env=make, steps=60)
    runner = summary["return"]["by_agent"]["runner"]["mean"]
    print(f"return {runner:.2f}")
