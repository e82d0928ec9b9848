"""The compiled trainer against a plain PyTorch loop, over the capacity study's grid.

Both run the `fast` recipe at batch 128. Exits 1 if a ratio misses its target.
"""

import sys
import time
from itertools import product

import torch
from timing import compare
from torch import nn
from torch.distributions import Categorical

from emcom.agents.engines.compiled.pairs import PairTrainer
from emcom.lab.runs.config import resolve
from emcom.lab.studies.capacity.main_study import HIDDEN_SIZES, VOCAB_SIZES

PLAIN_STEPS, COMPILED_STEPS, PAIRS, BATCH = 200, 3_000, 8, 128


def plain_loop(vocab_size: int, hidden: int, steps: int) -> None:
    """As a researcher would write it, with the rules inline and no logging."""
    speaker = nn.Sequential(nn.Linear(6, hidden), nn.Tanh(), nn.Linear(hidden, 2 * vocab_size))
    listener = nn.Sequential(nn.Linear(2 * vocab_size, hidden), nn.Tanh(), nn.Linear(hidden, 9))
    optimizers = [torch.optim.Adam(agent.parameters(), 3e-3) for agent in (speaker, listener)]
    baseline = 0.0
    for step in range(steps):
        turn, objects = step % 2, torch.randint(3, (BATCH, 2))
        with torch.set_grad_enabled(turn == 0):
            seen = nn.functional.one_hot(objects, 3).flatten(1).float()
            says = Categorical(logits=speaker(seen).view(BATCH, 2, -1), validate_args=False)
        message = says.sample()
        with torch.set_grad_enabled(turn == 1):
            heard = nn.functional.one_hot(message, vocab_size).flatten(1).float()
            guesses = Categorical(logits=listener(heard)[:, None], validate_args=False)
        guess = guesses.sample()
        reward = 2.0 * (guess[:, 0] == 3 * objects[:, 0] + objects[:, 1]) - 1
        policy, action = (guesses, guess) if turn else (says, message)
        gain = (reward - baseline) * policy.log_prob(action).sum(1) + 0.15 * policy.entropy().sum(1)
        optimizers[turn].zero_grad()
        (-gain.mean()).backward()
        optimizers[turn].step()
        baseline += 0.1 * (reward.mean().item() - baseline)


def seconds_a_step(vocab_size: int, hidden: int) -> list[float]:
    """For the plain loop, and for the compiled trainer on one thread and on two."""
    settings = {"vocab_size": vocab_size, "hidden": hidden, "steps": COMPILED_STEPS, "patience": 0}
    config = resolve({"env": "RefGame-v0", "batch_size": BATCH, **settings})
    trainer = PairTrainer(config.game, config.learner)
    times = []
    for steps, work in [
        (PLAIN_STEPS, lambda: plain_loop(vocab_size, hidden, PLAIN_STEPS)),
        (PAIRS * COMPILED_STEPS, lambda: trainer.train_many(range(PAIRS), threads=1)),
        (PAIRS * COMPILED_STEPS, lambda: trainer.train_many(range(PAIRS), threads=2)),
    ]:
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) / steps)
    return times


if __name__ == "__main__":
    torch.set_num_threads(1)
    seconds_a_step(4, 6)  # Compiles and warms up.
    grid = [seconds_a_step(*point) for point in product(VOCAB_SIZES, HIDDEN_SIZES)]
    plain, one, two = (len(grid) / sum(column) for column in zip(*grid, strict=True))
    met = compare("Pair-steps a second, compiled against plain", one, plain, 200)
    met &= compare("Two threads against one", two, one, 1.7)
    sys.exit(not met)
