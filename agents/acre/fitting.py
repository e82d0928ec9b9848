"""Train ACRe in the paper's stages: the primitives, then NOT, then AND and OR."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from emcom.envs.worlds.shapeworld.concepts import Expression, all_concepts

from ..settings.base import falling
from .model import ARITIES, Acre
from .settings import AcreSettings
from .transformer import MessageModel

TRAIN, VALIDATION, TEST = range(3)
_HELD_OUT_SHARE = 0.1
_MOST_FOR_VALIDATION = 4_000


class Examples(NamedTuple):
    messages: Tensor
    literals: Tensor
    """For each message and argument, which row of `samples` to draw it from."""
    samples: Tensor
    """(literals, samples, positions). Drawing from these is quicker than generating anew."""

    def batch(self, rows: Tensor) -> tuple[Tensor, list[Tensor]]:
        literals = self.literals[rows]
        draws = torch.randint_like(literals, self.samples.shape[1])
        return self.messages[rows], list(self.samples[literals, draws].unbind(1))


def split_concepts(seed: int) -> np.ndarray:
    """Each concept's part. A tenth each of the ANDs and of the ORs validates, and a tenth tests."""
    rng = np.random.default_rng(seed)
    words = np.array([expression.word for expression in all_concepts()])
    parts = np.full(len(words), TRAIN)
    for word in ("and", "or"):
        members = rng.permutation(np.flatnonzero(words == word))
        tenth = round(_HELD_OUT_SHARE * len(members))
        parts[members[:tenth]], parts[members[tenth : 2 * tenth]] = VALIDATION, TEST
    return parts


def fit(
    acre: Acre,
    concepts: np.ndarray,
    messages: np.ndarray,
    parts: np.ndarray,
    settings: AcreSettings,
    watch: Callable[[int, str], None] = lambda done, word: None,
) -> dict[str, float]:
    """Return each model's best validation loss. `watch` gets the count of finished epochs."""
    usable = parts[concepts] != TEST
    concepts, messages = concepts[usable], messages[usable]
    words = np.array([expression.word for expression in all_concepts()])[concepts]
    losses: dict[str, float] = {}
    for stage, (word, arity) in enumerate(ARITIES.items()):
        own = np.flatnonzero(words == word)
        if arity == 2:
            validates = torch.as_tensor(parts[concepts[own]] == VALIDATION)
        else:
            validates = torch.randperm(len(own)) < max(1, _HELD_OUT_SHARE * len(own))
        examples = _examples(acre, concepts[own], messages[own])
        model = acre.model(word)
        for epoch, loss in enumerate(_epochs(model, examples, validates, settings), start=1):
            if epoch == 1 or loss < losses[word]:
                losses[word], best = loss, copy.deepcopy(model.state_dict())
            watch(stage * settings.epochs + epoch, word)
        model.load_state_dict(best)
    return losses


def _examples(acre: Acre, concepts: np.ndarray, messages: np.ndarray) -> Examples:
    index: dict[Expression, int] = {}
    literals = [
        [index.setdefault(part, len(index)) for part in all_concepts()[concept].arguments]
        for concept in concepts
    ]
    count = np.bincount(concepts).max()  # As many as the speaker gave for a concept.
    samples = acre.generate([literal for literal in index for _ in range(count)])
    device = samples.device
    return Examples(
        torch.as_tensor(messages, device=device),
        torch.tensor(literals, dtype=torch.int64, device=device),
        samples.view(len(index), count, acre.channel.length),
    )


def _epochs(
    model: MessageModel, examples: Examples, validates: Tensor, settings: AcreSettings
) -> Iterator[float]:
    """Train, and yield the validation loss after each epoch."""

    def some(mask: Tensor, most: int) -> Tensor:
        rows = mask.nonzero()[:, 0]
        return rows[torch.randperm(len(rows))[: most or None]]

    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    exam = [examples.batch(rows) for rows in some(validates, _MOST_FOR_VALIDATION).split(500)]
    for epoch in range(settings.epochs):
        rate = falling(settings.learning_rate, epoch, settings.epochs, settings.decay_share)
        optimizer.param_groups[0]["lr"] = float(rate)
        model.train()
        for rows in some(~validates, settings.epoch_size).split(settings.batch_size):
            model.losses(*examples.batch(rows)).mean().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        model.eval()
        with torch.no_grad():
            loss = torch.cat([model.losses(*batch) for batch in exam]).mean().item()
        yield loss
