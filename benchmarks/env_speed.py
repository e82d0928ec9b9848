"""RefGame's PettingZoo face against mpe2's, and its native vector face against SyncVectorEnv.

Needs the `bench` extra. Exits 1 if a ratio misses its target.
"""

import sys

import gymnasium
import pettingzoo
from mpe2 import simple_speaker_listener_v4
from timing import compare, rate

import emcom.envs  # noqa: F401

COPIES = 1_024


def steps_a_second(env: pettingzoo.ParallelEnv) -> float:
    """Resets count as time but not as steps. Actions are drawn beforehand."""
    env.reset(seed=0)
    actions = [
        {agent: env.action_space(agent).sample() for agent in env.agents} for _ in range(500)
    ]

    def play() -> None:
        for action in actions:
            if not env.agents:
                env.reset()
            env.step(action)

    return rate(play, len(actions))


def rounds_a_second(mode: str) -> float:
    """Both play a round on every other step, and reset on the step between."""
    envs = gymnasium.make_vec("RefGame-v0", COPIES, vectorization_mode=mode)
    envs.reset(seed=0)
    actions = envs.action_space.sample()
    return rate(lambda: [envs.step(actions) for _ in range(2)], COPIES)


if __name__ == "__main__":
    ours = steps_a_second(pettingzoo.make("parallel", "RefGame-v0"))
    theirs = steps_a_second(simple_speaker_listener_v4.parallel_env())
    met = compare("PettingZoo steps a second, against mpe2", ours, theirs, 3)
    ours, theirs = rounds_a_second("vector_entry_point"), rounds_a_second("sync")
    met &= compare("make_vec rounds a second, against SyncVectorEnv", ours, theirs, 100)
    sys.exit(not met)
