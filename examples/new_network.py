"""A new network: a listener that adds up its symbols' embeddings, and so cannot hear their order.

From this folder:
emcom train --env RefGame-v0 --learner gumbel --network new_network:BagOfSymbols --vocab-size 12
"""

from torch import nn

from emcom.agents import ListenerNetwork, Network, SpeakerNetwork, choose_each
from emcom.lab import train


class OneLayerSpeaker(SpeakerNetwork):
    def build(self):
        self.head = nn.Linear(self.view_size, self.length * self.symbol_count)

    def speak(self, seen, choose):
        return choose_each(self.head(seen).unflatten(1, (self.length, -1)), choose)


class BagListener(ListenerNetwork):
    def build(self):
        self.embed = nn.Linear(self.symbol_count, self.hidden)
        self.head = nn.Sequential(nn.Tanh(), nn.Linear(self.hidden, self.answer_size))

    def listen(self, message, seen):
        return self.head(self.embed(message).sum(dim=1))


class BagOfSymbols(Network):
    speaker, listener = OneLayerSpeaker, BagListener


if __name__ == "__main__":
    summary = train(env="RefGame-v0", learner="gumbel", network=BagOfSymbols, vocab_size=12)
    print(f"accuracy {summary['accuracy']['seen']:.2f}")
