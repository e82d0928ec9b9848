"""A language model for each primitive and each operation, composed along a formula."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from emcom.envs import Channel
from emcom.envs.worlds.shapeworld.concepts import PRIMITIVES, Expression, all_concepts
from emcom.envs.worlds.shapeworld.expressions import parse_expression

from .transformer import MessageModel

_BATCH = 1_000

ARITIES = dict.fromkeys(PRIMITIVES, 0) | {"not": 1, "and": 2, "or": 2}
"""In the order of training: each model's arguments come from those before it."""


class Acre(nn.Module):
    """Approximate Compositional Reconstruction (Mu and Goodman, 2021)."""

    def __init__(self, channel: Channel, dropout: float = 0.0) -> None:
        super().__init__()
        self.channel = channel
        models = {word: MessageModel(channel, arity, dropout) for word, arity in ARITIES.items()}
        self.models = nn.ModuleDict(models)
        self.eval()

    def model(self, word: str) -> MessageModel:
        model = self.models[word]
        assert isinstance(model, MessageModel)
        return model

    def generate(self, expressions: Sequence[Expression], sample: bool = True) -> Tensor:
        """A message for each expression. Those that start with the same word go as one batch."""
        device = next(self.parameters()).device
        messages = torch.zeros(len(expressions), self.channel.length, dtype=torch.int64).to(device)
        words = np.array([expression.word for expression in expressions])
        for word in np.unique(words):
            alike = np.flatnonzero(words == word)
            for rows in np.split(alike, range(_BATCH, len(alike), _BATCH)):
                sides = zip(*(expressions[row].arguments for row in rows), strict=True)
                arguments = [self.generate(side, sample) for side in sides]
                messages[rows] = self.model(word).generate(len(rows), arguments, sample)
        return messages

    def say(self, formula: str, sample: bool = False) -> list[int]:
        """The message for a formula such as `red and not circle`.

        One that equals a concept is said as that concept, which is the form that was trained.
        """
        expression = parse_expression(formula)
        if (concept := expression.concept) is not None:
            expression = all_concepts()[concept]
        message = self.generate([expression], sample)[0].cpu().numpy()
        return message[self.channel.content(message)].tolist()

    def speak_about(self, concepts: np.ndarray, sample: bool = True) -> np.ndarray:
        expressions = all_concepts()
        if not sample:
            return self.generate(expressions, sample).cpu().numpy()[concepts]
        return self.generate([expressions[concept] for concept in concepts]).cpu().numpy()
