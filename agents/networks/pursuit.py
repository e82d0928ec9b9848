"""For set games: a speaker that searches for its words, and a listener that adds them up.

A network that maps a set to a message fits the training concepts, and nothing settles what it says
of a new one. This speaker builds each message from what its own set needs, as matching pursuit
(Mallat and Zhang, 1993) builds a signal from a dictionary.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from emcom.metrics.errors import InputError

from .base import Chooser
from .seats import ListenerNetwork, Network, SpeakerNetwork

# In nats. A speaker that stopped as soon as no word helped would try too few in training.
_COST_OF_ENDING = 10.0


class PursuitSpeaker(SpeakerNetwork):
    """A word is a direction among the speaker's own embeddings, which gives each object a score.

    At each position it prefers the word that, added to those said so far, best tells its targets
    from its distractors.
    """

    def build(self) -> None:
        if self.sees_sets and not self.game.channel.has_end:
            raise InputError("the pursuit speaker needs messages of symbols that can end early")
        if not self.sees_sets or self.sets.has_only_the_target:
            raise InputError(
                "the pursuit speaker tries its words on a labelled set of objects, and this game "
                "shows none; use mlp, gru, lstm or transformer"
            )
        self.words = nn.Parameter(0.1 * torch.randn(self.symbol_count - 1, self.sets.size))
        # With alternating signs, a word can count against an object as well as for it.
        self.weights = nn.Parameter(1.0 - 2 * (torch.arange(self.length) % 2))
        self.log_sharpness = nn.Parameter(torch.ones(self.length))
        self.ending = nn.Parameter(-torch.ones(self.length))

    def forward(self, percept: Any, choose: Chooser) -> tuple[Tensor, Tensor]:
        sets, labels = percept
        # (rounds, objects, words): how far each word moves each object towards its true label.
        pushes = sets.scores_against(self.words).float() * (2 * labels - 1)[:, :, None]
        margins = torch.zeros_like(pushes[:, :, :1])
        logits, symbols = [], []
        for position in range(self.length):
            moves = self.weights[position] * pushes
            gains = _fit(margins + moves) - _fit(margins)
            ending = (_COST_OF_ENDING * self.ending[position]).expand(len(gains), 1)
            logits.append(torch.cat([ending, gains], dim=1) * self.log_sharpness[position].exp())
            symbols.append(choose(logits[-1], position))
            margins = margins + moves @ symbols[-1].detach()[:, 1:, None]
        return torch.stack(logits, dim=1), torch.stack(symbols, dim=1)

    def speak(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        raise InputError("the pursuit speaker needs each object, not their means; call it instead")


class SumListener(ListenerNetwork):
    """Its answer is the sum of a vector for each symbol at its position."""

    def build(self) -> None:
        inputs = self.length * self.symbol_count + self.view_size
        self.words = nn.Linear(inputs, self.answer_size, bias=False)
        nn.init.normal_(self.words.weight, std=0.02)

    def listen(self, message: Tensor, seen: Tensor) -> Tensor:
        return self.words(torch.cat([message.flatten(1), seen], dim=1))


class Pursuit(Network):
    speaker, listener = PursuitSpeaker, SumListener


def _fit(margins: Tensor) -> Tensor:
    """The log-likelihood of a round's labels."""
    return functional.logsigmoid(margins).sum(dim=1)
