"""The generalizations paper's agents: GRUs over embedded sets of objects."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from emcom.envs import SetGame
from emcom.envs.rounds import View

from ..settings import GradientSettings
from .base import Chooser, Listener, Speaker
from .encoders import make_encoder
from .object_store import ObjectStore


class EmbeddedSets(NamedTuple):
    """A batch of object sets, as rows of one table, so that a shared object is encoded once."""

    table: Tensor
    """(distinct objects, embedding)"""
    rows: Tensor
    """(rounds, objects)"""

    def means(self, labels: Tensor) -> Tensor:
        """The mean embedding of each round's targets, joined to that of its distractors."""
        sides = torch.stack([labels, 1 - labels], dim=1)
        shares = (sides / sides.sum(dim=2, keepdim=True)).to(self.table.dtype)
        if self._is_small:
            weights = shares.new_zeros(len(labels), 2, len(self.table))
            weights.scatter_add_(2, self.rows[:, None].expand_as(shares), shares)
            return (weights @ self.table).flatten(1)
        return (shares @ functional.embedding(self.rows, self.table)).flatten(1)

    def scores(self, queries: Tensor) -> Tensor:
        """The dot product of each object with its round's query."""
        if self._is_small:
            return (queries @ self.table.T).gather(1, self.rows)
        return (functional.embedding(self.rows, self.table) * queries[:, None]).sum(dim=2)

    @property
    def _is_small(self) -> bool:
        """A product with a small table is quicker than picking its rows."""
        return len(self.table) <= 256


class SetEncoder(nn.Module):
    def __init__(self, game: SetGame, settings: GradientSettings, store: ObjectStore) -> None:
        super().__init__()
        self.store = store
        self.share_encodings = settings.share_encodings
        self.encoder, self.size = make_encoder(game.world.object_space, settings)
        self.dropout = nn.Dropout(settings.dropout)
        if settings.self_supervision:
            self.own_query = nn.Sequential(
                nn.Linear(2 * self.size, settings.hidden),
                nn.ReLU(),
                nn.Linear(settings.hidden, self.size),
            )

    def forward(self, view: View) -> EmbeddedSets:
        if self.training:
            inputs, rows = self.store.fetch(view["objects"], distinct=self.share_encodings)
            return EmbeddedSets(self.dropout(self.encoder(inputs)), rows)
        chunks, rows = self.store.fetch_in_chunks(view["objects"])
        return EmbeddedSets(torch.cat([self.encoder(chunk) for chunk in chunks]), rows)

    def self_loss(self, sets: EmbeddedSets, labels: Tensor) -> Tensor:
        logits = sets.scores(self.own_query(sets.means(labels)))
        return functional.binary_cross_entropy_with_logits(logits.float(), labels)


class SetSpeaker(Speaker):
    """Starts a GRU from the mean target and the mean distractor."""

    def __init__(self, game: SetGame, settings: GradientSettings, store: ObjectStore) -> None:
        super().__init__()
        self.length = game.channel.length
        self.sets = SetEncoder(game, settings, store)
        self.first_state = nn.Linear(2 * self.sets.size, settings.hidden)
        self.first_input = nn.Parameter(torch.randn(settings.embedding))
        self.symbols = nn.Parameter(torch.randn(game.channel.symbols, settings.embedding))
        self.cell = nn.GRUCell(settings.embedding, settings.hidden)
        self.head = nn.Linear(settings.hidden, game.channel.symbols)

    def perceive(self, view: View) -> tuple[EmbeddedSets, Tensor]:
        return self.sets(view), torch.as_tensor(view["labels"], device=self.device).float()

    def self_loss(self, percept: tuple[EmbeddedSets, Tensor], labels: Tensor) -> Tensor:
        return self.sets.self_loss(percept[0], labels)

    def forward(
        self, percept: tuple[EmbeddedSets, Tensor], choose: Chooser
    ) -> tuple[Tensor, Tensor]:
        sets, labels = percept
        state = self.first_state(sets.means(labels))
        previous = self.first_input.expand(len(state), -1)
        logits, symbols = [], []
        for position in range(self.length):
            state = self.cell(previous, state)
            logits.append(self.head(state).float())
            symbols.append(choose(logits[-1], position))
            previous = symbols[-1] @ self.symbols
        return torch.stack(logits, dim=1), torch.stack(symbols, dim=1)


class SetListener(Listener):
    """Scores each object on its own, against the GRU's reading of the message."""

    def __init__(self, game: SetGame, settings: GradientSettings, store: ObjectStore) -> None:
        super().__init__()
        self.sets = SetEncoder(game, settings, store)
        self.symbols = nn.Parameter(torch.randn(game.channel.symbols, settings.embedding))
        self.reader = nn.GRU(settings.embedding, settings.hidden, batch_first=True)
        self.query = nn.Linear(settings.hidden, self.sets.size)

    def perceive(self, view: View) -> EmbeddedSets:
        return self.sets(view)

    def self_loss(self, percept: EmbeddedSets, labels: Tensor) -> Tensor:
        return self.sets.self_loss(percept, labels)

    def forward(self, percept: EmbeddedSets, message: Tensor) -> Tensor:
        _, state = self.reader(message @ self.symbols)
        return percept.scores(self.query(state[0])).float()
