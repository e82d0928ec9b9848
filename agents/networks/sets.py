"""A set game's objects, each embedded on its own."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from emcom.envs import Game
from emcom.envs.rounds import View

from ..settings.base import GradientSettings
from .encoders import make_encoder
from .object_store import SEEDS, ObjectStore


class EmbeddedSets(NamedTuple):
    """A batch of object sets, as rows of one table, so that a shared object is encoded once."""

    table: Tensor
    """(distinct objects, embedding)"""
    rows: Tensor
    """(rounds, objects)"""

    def means(self, labels: Tensor) -> Tensor:
        """The mean embedding of each round's targets, joined to that of its distractors."""
        sides = torch.stack([labels, 1 - labels], dim=1)
        shares = (sides / sides.sum(dim=2, keepdim=True).clamp(min=1)).to(self.table.dtype)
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

    def scores_against(self, vectors: Tensor) -> Tensor:
        """The dot product of each object with each vector: (rounds, objects, vectors)."""
        return functional.embedding(self.rows, self.table @ vectors.T)

    @property
    def _is_small(self) -> bool:
        """A product with a small table is quicker than picking its rows, the more so for many."""
        objects = self.rows.shape[1]
        return len(self.table) <= max(256, objects * min(objects // 4, 48))


class SetEncoder(nn.Module):
    def __init__(
        self, game: Game, settings: GradientSettings, store: ObjectStore, pools: bool = False
    ) -> None:
        """With `pools`, the agent goes on from `means`, as a speaker does."""
        super().__init__()
        self.store = store
        self.share_encodings = settings.share_encodings
        self.encoder, self.size = make_encoder(store.input_space, settings)
        self.has_only_the_target = pools and game.declare().target_only
        self.means_size = self.size * (1 if self.has_only_the_target else 2)
        late = pools and settings.dropout_after_means
        self.dropout = nn.Dropout(0.0 if late else settings.dropout)
        self.means_dropout = nn.Dropout(settings.dropout if late else 0.0)
        if settings.self_supervision and not self.has_only_the_target:
            self.own_query = nn.Sequential(
                nn.Linear(2 * self.size, settings.hidden),
                nn.ReLU(),
                nn.Linear(settings.hidden, self.size),
            )

    def forward(self, view: View) -> EmbeddedSets:
        return self.encode(*self.prepare(view))

    def prepare(self, view: View) -> tuple[Iterable[Tensor], Tensor]:
        """The objects' inputs in pieces, and each object's row among them."""
        if not self.training and SEEDS not in view:  # A training round is varied for all alike.
            return self.store.fetch_in_chunks(view["objects"])
        inputs, rows = self.store.fetch_view(view, distinct=self.share_encodings)
        return [inputs], rows

    def encode(self, pieces: Iterable[Tensor], rows: Tensor) -> EmbeddedSets:
        table = torch.cat([self.encoder(piece) for piece in pieces])
        return EmbeddedSets(self.dropout(table), rows)

    def means(self, sets: EmbeddedSets, labels: Tensor) -> Tensor:
        if self.has_only_the_target:
            return self.means_dropout(functional.embedding(sets.rows[:, 0], sets.table))
        return self.means_dropout(sets.means(labels))

    def self_loss(self, sets: EmbeddedSets, labels: Tensor) -> Tensor:
        logits = sets.scores(self.own_query(sets.means(labels)))
        return functional.binary_cross_entropy_with_logits(logits.float(), labels)
