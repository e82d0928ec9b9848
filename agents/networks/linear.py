"""No hidden layer in either agent, so that messages divide up the space of embeddings."""

import torch
from torch import Tensor, nn

from emcom.envs.channel import END

from .base import Chooser, choose_each
from .pursuit import SumListener
from .seats import Network, SpeakerNetwork

# A speaker that began by ending at random would hardly learn to use its last positions.
_FIRST_LOGIT_OF_ENDING = -10.0


class LinearSpeaker(SpeakerNetwork):
    """Each position's logits are a linear function of the view."""

    hears_itself = False

    def build(self) -> None:
        self.head = nn.Linear(self.view_size, self.length * self.symbol_count)
        if self.game.channel.has_end:
            with torch.no_grad():
                self.head.bias[END :: self.symbol_count] = _FIRST_LOGIT_OF_ENDING

    def speak(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        return choose_each(self.head(seen).float().unflatten(1, (self.length, -1)), choose)


class Linear(Network):
    speaker, listener = LinearSpeaker, SumListener
