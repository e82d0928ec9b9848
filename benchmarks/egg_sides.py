"""emcom's pairs and EGG's on one game: 2 attributes of 100 values, and 3 symbols from 100.

Both sides have the same layers, batches of 256, Adam at a constant rate, and each agent's gradient
clipped to 1. Gumbel-Softmax is straight-through. REINFORCE plays each object four times, and a
play's baseline is the mean of the other three. It needs facebookresearch/EGG on the path.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from egg import core
from egg.zoo.compo_vs_generalization import archs
from egg.zoo.compo_vs_generalization.train import DiffLoss
from torch import Tensor, nn
from torch.nn import functional

from emcom.agents.tensors.objectives import less_other_repeats
from emcom.lab import resolve
from emcom.lab.runs.training.players import build_learner

VALUES, SYMBOLS, LENGTH, HIDDEN, EMBEDDING, BATCH = 100, 100, 3, 128, 32, 256
REPEATS = 4
GAME = {"env": "RefGame-v0", "attributes": (VALUES, VALUES), "holdout": 0.1, "device": "cpu"}
GAME |= {"vocab_size": SYMBOLS, "message_length": LENGTH}

game = resolve(GAME).game
seen = game.exam(np.random.default_rng(0), 2_000, "val")


class Side(NamedTuple):
    step: Callable[[int], object]
    accuracy: Callable[[], float]


def emcom_with(**settings: Any) -> Side:
    learner = build_learner(resolve(GAME | settings))

    def accuracy() -> float:
        return float(game.accuracy(seen, learner.guess(seen, learner.speak(seen))).mean())

    return Side(learner.step, accuracy)


def emcom(estimator: str, rate: float, spread: float, seed: int) -> Side:
    """`spread` is REINFORCE's entropy bonus, or Gumbel-Softmax's temperature."""
    own = {
        "reinforce": {"speaker_entropy": spread, "repeats": REPEATS},
        "gumbel": {"temperature": spread},
    }
    shared = {"preset": "plain", "learner": estimator, "learning_rate": rate, "seed": seed}
    return emcom_with(**shared, **own[estimator])


def egg(estimator: str, rate: float, spread: float, seed: int) -> Side:
    torch.manual_seed(seed)
    pair = _reinforce_game(spread) if estimator == "reinforce" else _GumbelGame(spread)
    optimizer, rng = torch.optim.Adam(pair.parameters(), rate), np.random.default_rng(seed)
    inputs = _one_hots(game.meanings(game.seen_objects))
    repeats = REPEATS if estimator == "reinforce" else 1

    def step(number: int) -> None:
        optimizer.zero_grad()
        rows = rng.integers(len(inputs), size=BATCH // repeats).repeat(repeats)
        pair(inputs[rows], None)[0].backward()
        for agent in (pair.sender, pair.receiver):
            nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
        optimizer.step()

    @torch.no_grad()
    def accuracy() -> float:
        result = pair.eval()(_one_hots(seen.speaker["object"]), None)[1]
        pair.train()
        return getattr(result, "aux", result)["acc"].mean().item()

    return Side(step, accuracy)


def _one_hots(objects: np.ndarray) -> Tensor:
    return functional.one_hot(torch.as_tensor(objects), VALUES).flatten(1).float()


class _OtherPlays(core.baselines.Baseline):
    def update(self, loss: Tensor) -> None:
        pass

    def predict(self, loss: Tensor) -> Tensor:
        return loss - less_other_repeats(loss, REPEATS)


def _reinforce_game(entropy: float) -> nn.Module:
    speaker, listener = archs.Sender(2 * VALUES, HIDDEN), archs.Receiver(2 * VALUES, HIDDEN)
    speaker = core.RnnSenderReinforce(speaker, SYMBOLS, EMBEDDING, HIDDEN, LENGTH, cell="gru")
    listener = core.RnnReceiverDeterministic(listener, SYMBOLS + 1, EMBEDDING, HIDDEN, cell="gru")
    return core.SenderReceiverRnnReinforce(
        archs.PlusOneWrapper(speaker),
        listener,
        DiffLoss(2, VALUES),
        entropy,
        baseline_type=_OtherPlays,
    )


class _GumbelGame(nn.Module):
    """EGG's two agents. Its own game would end a message at symbol 0, and do more work."""

    def __init__(self, temperature: float) -> None:
        super().__init__()
        speaker, listener = archs.Sender(2 * VALUES, HIDDEN), archs.Receiver(2 * VALUES, HIDDEN)
        sizes = SYMBOLS, EMBEDDING, HIDDEN
        self.sender = core.RnnSenderGS(
            speaker, *sizes, LENGTH, temperature, cell="gru", straight_through=True
        )
        self.receiver = core.RnnReceiverGS(listener, *sizes, cell="gru")
        self.loss = DiffLoss(2, VALUES)
        # These two would start with far smaller embeddings than emcom's and EGG's other agents.
        for agent in (self.sender, self.receiver):
            nn.init.normal_(agent.embedding.weight)
            agent.embedding.bias = None

    def forward(self, objects: Tensor, labels: None) -> tuple[Tensor, dict[str, Tensor]]:
        message = self.sender(objects)[:, :LENGTH]
        answer = self.receiver(message)[:, -1].contiguous()
        losses, figures = self.loss(objects, message, None, answer, labels, None)
        return losses.mean(), figures
