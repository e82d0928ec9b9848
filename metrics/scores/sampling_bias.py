"""Refuse a score of structure where the meanings are too few to give it a fair chance.

In a sample, attributes seem to tell about each other though they are independent. A position
that carries one of them then seems to carry the others too, however perfect the language is.
"""

from collections.abc import Callable

import numpy as np

from ..encoding.counting import first_rows, row_codes
from ..encoding.meanings import Meanings
from ..encoding.messages import Messages
from ..undefined import Undefined
from .disentanglement import attribute_entropies

LOWEST_CEILING = 0.9
_NEGLIGIBLE = 0.05
_MOST_POSITIONS = 12


def require_enough(meanings: Meanings, score: Callable[[Meanings, Messages], float]) -> None:
    """`score` gives 1 for a language that says each attribute at a position of its own."""
    attributes, present = meanings.varying(), meanings.present()
    if len(attributes) < 2:
        return
    sizes = np.array([len(np.unique(meanings.codes[i, present])) for i in attributes], float)
    is_whole = np.isclose(np.log(sizes).sum(), np.log(len(present)), rtol=1e-12, atol=0)
    if is_whole and not np.ptp(np.bincount(meanings.index)[present]):
        return
    # Miller and Madow's estimate. Attributes that go together for other reasons are no bias.
    by_chance = (sizes - 1) * (sizes.max() - 1) / (2 * len(present))
    if np.mean(by_chance / attribute_entropies(meanings, attributes)) < _NEGLIGIBLE:
        return
    said = meanings.codes[attributes[:_MOST_POSITIONS]].T + 1
    index = row_codes(said)
    table = said[first_rows(index)]
    lengths, symbols = np.full(len(table), table.shape[1]), list(range(table.max()))
    ceiling = score(meanings, Messages(table, lengths, symbols, index[meanings.index]))
    if ceiling < LOWEST_CEILING:
        raise Undefined(
            f"these {len(present):,} meanings are too few or too uneven for their attributes to "
            f"look independent, so even a perfect language would get {ceiling:.2f}; score the "
            "whole language"
        )
