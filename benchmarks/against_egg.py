"""2 attributes of 100 values, 3 symbols from 100: emcom's defaults beside EGG, on one core.

It needs facebookresearch/EGG on the path, and without it times a plain loop of EGG's recipe.
Each of EGG's settings gets a short trial, and the best goes on for 20 times as long as emcom took
to reach 99% on seen objects. Validation is not timed. Exits 1 if EGG arrives within that time.
"""

import sys
import time
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import torch
from timing import compare, rate
from torch import nn
from torch.nn import functional

from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

VALUES, SYMBOLS, LENGTH, HIDDEN, EMBEDDING, BATCH = 100, 100, 3, 128, 32, 256
GAME = {"env": "RefGame-v0", "attributes": (VALUES, VALUES), "holdout": 0.1, "device": "cpu"}
GAME |= {"vocab_size": SYMBOLS, "message_length": LENGTH}
# Learning rate and entropy bonus. The first has those of EGG's own runs.
THEIR_SETTINGS = [(1e-3, 0.5), (3e-3, 0.5), (3e-3, 1.0), (1e-2, 1.0)]
TARGET, TRIAL_SECONDS, SEEDS = 20, 20, 3

game = resolve(GAME).game
seen = game.exam(np.random.default_rng(0), 2_000, "val")


class Racer:
    def __init__(self, step: Callable[[int], object], accuracy: Callable[[], float]) -> None:
        self.step, self.accuracy = step, accuracy
        self.steps, self.seconds, self.best = 0, 0.0, 0.0

    def run(self, seconds: float, steps: float = np.inf) -> "Racer":
        while self.best < 0.99 and self.seconds < seconds and self.steps < steps:
            started = time.perf_counter()
            for _ in range(100):
                self.step(self.steps)
                self.steps += 1
            self.seconds += time.perf_counter() - started
            self.best = max(self.best, self.accuracy())
        return self


def ours(**settings: object) -> Racer:
    learner = build_learner(resolve(GAME | settings))
    return Racer(
        learner.step, lambda: game.accuracy(seen, learner.guess(seen, learner.speak(seen))).mean()
    )


def one_hots(objects: np.ndarray) -> torch.Tensor:
    return functional.one_hot(torch.as_tensor(objects), VALUES).flatten(1).float()


def egg_game(entropy: float) -> nn.Module:
    from egg import core
    from egg.zoo.compo_vs_generalization import archs, train

    speaker = archs.Sender(2 * VALUES, HIDDEN)
    speaker = core.RnnSenderReinforce(speaker, SYMBOLS, EMBEDDING, HIDDEN, LENGTH, cell="gru")
    listener = archs.Receiver(2 * VALUES, HIDDEN)
    listener = core.RnnReceiverDeterministic(listener, SYMBOLS + 1, EMBEDDING, HIDDEN, cell="gru")
    loss = train.DiffLoss(2, VALUES)
    return core.SenderReceiverRnnReinforce(archs.PlusOneWrapper(speaker), listener, loss, entropy)


class PlainGame(nn.Module):
    """GRUs, REINFORCE with the mean loss so far as its baseline, and cross-entropy."""

    def __init__(self, entropy: float) -> None:
        super().__init__()
        self.entropy, self.total, self.count = entropy, 0.0, 0
        self.see, self.say = nn.Linear(2 * VALUES, HIDDEN), nn.Linear(HIDDEN, SYMBOLS)
        self.said, self.heard = (nn.Embedding(SYMBOLS + 1, EMBEDDING) for _ in range(2))
        self.speak, self.listen = (nn.GRUCell(EMBEDDING, HIDDEN) for _ in range(2))
        self.name = nn.Linear(HIDDEN, 2 * VALUES)

    def forward(self, objects: torch.Tensor, labels: None) -> tuple[torch.Tensor, torch.Tensor]:
        state, reading, log_prob, entropy = self.see(objects), None, 0, 0
        symbol = torch.full((len(objects),), SYMBOLS)
        for _ in range(LENGTH):
            state = self.speak(self.said(symbol), state)
            policy = torch.distributions.Categorical(logits=self.say(state))
            symbol = policy.sample() if self.training else policy.mode
            log_prob, entropy = log_prob + policy.log_prob(symbol), entropy + policy.entropy()
            reading = self.listen(self.heard(symbol), reading)
        logits, truth = self.name(reading).view(-1, 2, VALUES), objects.view(-1, 2, VALUES)
        losses = -(logits.log_softmax(2) * truth).sum(2).mean(1)
        self.total, self.count = self.total + losses.mean().item(), self.count + 1
        pressure = (losses.detach() - self.total / self.count) * log_prob
        loss = (losses + pressure - self.entropy * entropy / LENGTH).mean()
        return loss, (logits.argmax(2) == truth.argmax(2)).all(1).float()


def theirs(learning_rate: float, entropy: float) -> Racer:
    torch.manual_seed(0)
    pair, rng = (egg_game if HAS_EGG else PlainGame)(entropy), np.random.default_rng(0)
    optimizer = torch.optim.Adam(pair.parameters(), learning_rate)
    inputs = one_hots(game.meanings(game.seen_objects))

    def step(number: int) -> None:
        optimizer.zero_grad()
        pair(inputs[rng.integers(len(inputs), size=BATCH)], None)[0].backward()
        optimizer.step()

    @torch.no_grad()
    def accuracy() -> float:
        result = pair.eval()(one_hots(seen.speaker["object"]), None)[1]
        pair.train()
        return (result.aux["acc"] if HAS_EGG else result).mean().item()

    return Racer(step, accuracy)


HAS_EGG = find_spec("egg") is not None

if __name__ == "__main__":
    torch.set_num_threads(1)
    peer = "EGG" if HAS_EGG else "a plain loop"
    steps = [ours(learner="reinforce", network="gru").step, theirs(*THEIR_SETTINGS[0]).step]
    speeds = [rate(lambda step=step: step(0), 1, seconds=4) for step in [*steps, ours().step]]
    compare(f"Steps a second with GRUs and REINFORCE, against {peer}", speeds[0], speeds[1], 1)
    print(f"With emcom's defaults: {speeds[2]:.0f} steps a second")

    races = [ours(seed=seed).run(np.inf, resolve(GAME).learner.steps) for seed in range(SEEDS)]
    print("emcom:", ", ".join(f"{race.best:.1%} in {race.seconds:.1f} s" for race in races))
    seconds = np.mean([race.seconds for race in races])
    trials = {setting: theirs(*setting).run(TRIAL_SECONDS) for setting in THEIR_SETTINGS}
    for setting, trial in trials.items():
        print(f"{peer} with rate and entropy {setting}: {trial.best:.1%} in {trial.seconds:.0f} s")
    setting = max(trials, key=lambda setting: trials[setting].best)
    best = trials[setting].run(TARGET * seconds)
    print(f"{peer} with {setting}: at best {best.best:.1%} in {best.seconds:.0f} s, which is")
    print(f"{best.seconds / seconds:.1f} times emcom's {seconds:.1f} s (target {TARGET})")
    has_arrived = all(race.best >= 0.99 for race in races)
    sys.exit(0 if has_arrived and best.seconds >= TARGET * seconds else 1)
