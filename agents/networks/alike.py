"""Rounds that give a network the same input, so that it has to work on only one of each group.

A game of 32 objects has at most 32 views, however large the batch. The groups depend on values, so
they are found only in a step that is mapped over seeds on the CPU, where that costs little.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ..tensors.mapping import across_seeds, is_mapped

# With more groups than this share of the rounds, picking rows costs more than it saves.
_MOST_GROUPS = 0.8


@dataclass(frozen=True)
class Alike:
    """By default each round stands alone, and every method leaves its tensor as it is."""

    group: Tensor | None = None
    """For each round, its group."""
    example: Tensor | None = None
    """For each group, one of its rounds."""
    parent: Tensor | None = None
    """For each group, the one that it was split from."""

    @classmethod
    def all_of(cls, rounds: Tensor) -> "Alike":
        """One group, to be split."""
        if not (is_mapped() and rounds.device.type == "cpu"):
            return cls()
        return cls(torch.zeros(len(rounds), dtype=torch.int64), torch.zeros(1, dtype=torch.int64))

    def split(self, one_hots: Tensor, sizes: Sequence[int] = ()) -> "Alike":
        """Part the rounds that differ in a row of `one_hots`, which has blocks of these sizes."""
        if self.group is None:
            return Alike()
        blocks = list(sizes or one_hots.shape[1:])
        found = across_seeds(partial(_split, sizes=blocks), self.group, one_hots)
        return Alike(*found) if found else Alike(parent=self.group)

    def pick(self, by_round: Tensor) -> Tensor:
        """A row for each group."""
        return _rows(by_round, self.example)

    def spread(self, by_group: Tensor) -> Tensor:
        """A row for each round."""
        return _rows(by_group, self.group)

    def inherit(self, by_parent: Tensor) -> Tensor:
        """A row for each group, from those of the groups before the last split."""
        return _rows(by_parent, self.parent)


def _rows(table: Tensor, rows: Tensor | None) -> Tensor:
    if rows is None:
        return table
    # Once mapped, this is far quicker than indexing, above all in the backward pass.
    picked = functional.embedding(rows, table.flatten(1))
    return picked if table.ndim == 2 else picked.unflatten(1, table.shape[1:])


def _split(parents: Tensor, one_hots: Tensor, sizes: list[int]) -> tuple[Tensor, ...]:
    """The fields of `Alike` for all seeds. One with fewer groups gets spare copies of a round."""
    if one_hots.requires_grad:  # Each round needs a gradient of its own.
        return ()
    (seeds, rounds), groups, count = parents.shape, parents, int(parents.max()) + 1
    for block, size in zip(one_hots.split(sizes, dim=2), sizes, strict=True):
        values = (block @ torch.arange(size, dtype=block.dtype)).long().clamp_(0, size - 1)
        keys = groups * size + values
        ranks = keys.new_zeros(seeds, count * size).scatter_(1, keys, 1).cumsum_(dim=1)
        groups, count = ranks.gather(1, keys) - 1, int(ranks[:, -1].max())
        if count > _MOST_GROUPS * rounds:
            return ()
    examples = groups.new_zeros(seeds, count)
    examples.scatter_(1, groups, torch.arange(rounds).expand(seeds, -1))
    # A user's loss may hand the listener a blend of symbols, which the keys do not tell apart.
    stand_ins = examples.gather(1, groups) + rounds * torch.arange(seeds)[:, None]
    if not torch.equal(functional.embedding(stand_ins, one_hots.flatten(0, 1)), one_hots):
        return ()
    return groups, examples, parents.gather(1, examples)
