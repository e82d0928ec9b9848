"""Train two tabular agents in a hand-written PettingZoo loop, log the rounds, and score them."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pettingzoo

from emcom.envs import RecordEpisodes
from emcom.metrics import read_episodes, score_episodes

rng = np.random.default_rng(0)
# Roth-Erev learning: an action is drawn in proportion to how often it has won lately.
speaker_wins = defaultdict(lambda: np.ones(16))
listener_wins = defaultdict(lambda: np.ones(9))


def draw(wins):
    return rng.choice(len(wins), p=wins / wins.sum())


log = Path(tempfile.mkdtemp(), "rounds.parquet")
with RecordEpisodes(pettingzoo.make("parallel", "RefGame-v0"), log, keep_last=1_000) as env:
    env.reset(seed=0)
    for _ in range(15_000):
        observations, _ = env.reset()
        speaker = speaker_wins[tuple(observations["speaker"]["object"])]
        message = draw(speaker)
        observations, *_ = env.step({"speaker": divmod(message, 4)})
        listener = listener_wins[tuple(observations["listener"]["message"])]
        guess = draw(listener)
        _, rewards, *_ = env.step({"listener": guess})
        for wins, action in ((speaker, message), (listener, guess)):
            wins *= 0.95
            wins += 0.001
            wins[action] += rewards["speaker"] > 0

scores = score_episodes(read_episodes(log))
print(f"accuracy {scores['accuracy']:.2f}, rho of distinct rounds {scores['topsim_distinct']:.2f}")
print(f"MIS {scores['mis']:.2f}, where chance is {scores['mis_chance']:.2f}")
print(f"for every score: emcom score {log}")
