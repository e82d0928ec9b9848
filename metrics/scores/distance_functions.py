"""The scores that compare distances, as functions of plain inputs like those of `functions`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..encoding.categories import natural_distance, refuse_measured_wholes
from ..encoding.inputs import plain, require_equal_lengths
from ..encoding.meanings import encode_meanings
from ..encoding.messages import encode_messages
from ..errors import InputError
from ..undefined import value_or_nan
from .chance import MAX_PERMUTATIONS, chance_level
from .distances import DistanceSpec, between_meanings, between_messages
from .mantel import Mantel
from .orders import orders
from .pair_counts import Side
from .topography import rho
from .transmission import changes

_DRAWS_AT_ONCE = 2_048


class MantelTest(NamedTuple):
    r: float
    """Pearson's correlation."""
    z: float
    p: float
    """The share of permutations that reach `r`, the given order being one of them."""


def topsim(
    meanings: Any,
    messages: Any,
    meaning_distance: DistanceSpec | None = None,
    message_distance: DistanceSpec | None = None,
    correlation: str = "spearman",
    eos: Any = None,
    *,
    max_rows: int | None = None,
    seed: int = 0,
    pairs: str = "distinct",
    circular: Mapping[int, float] | None = None,
) -> float:
    """Topographic rho: the correlation of meaning and message distances over pairs of rows.

    Args:
        meaning_distance: "hamming", "euclidean", "mixed", "cosine", "jaccard", "edit" (meanings
            are formulas), "hausdorff" (meanings are sets of objects), or a symmetric function.
            By default "hamming", and for real numbers "euclidean", or "mixed" beside categories.
        message_distance: "edit", "edit_mean", "edit_max", "hamming", "euclidean" or "cosine"
            (messages are vectors), or a symmetric function of two lists of symbols. By default
            "edit", and for real numbers "euclidean".
        correlation: "spearman" or "pearson".
        max_rows: score a sample of this many rows, drawn with `seed`. Otherwise rho is exact.
        pairs: "distinct" (rows whose meanings differ), "all" (every two rows, so repeated
            meanings raise rho) or "with_self" (all ordered pairs, each row with itself too).
        circular: for each attribute that wraps around, numbered from 0, its period.
    """

    def compute() -> float:
        sides = _sides(meanings, messages, meaning_distance, message_distance, eos, circular)
        return rho(*sides, correlation, max_rows, seed, pairs)

    return value_or_nan("topsim", compute)


def topsim_z(
    meanings: Any,
    messages: Any,
    meaning_distance: DistanceSpec | None = None,
    message_distance: DistanceSpec = "edit_max",
    eos: Any = None,
    *,
    circular: Mapping[int, float] | None = None,
) -> float:
    """Mantel's z: Pearson's rho as a z-score among all permutations of the messages.

    It is exact, and draws nothing. The arguments are those of `topsim`.
    """
    given = meanings, messages, meaning_distance, message_distance, eos, circular
    return value_or_nan("topsim_z", lambda: Mantel.of(*_sides(*given)).z)


def mantel_test(
    meanings: Any,
    messages: Any,
    meaning_distance: DistanceSpec | None = None,
    message_distance: DistanceSpec = "edit_max",
    eos: Any = None,
    *,
    permutations: int = 9_999,
    seed: int = 0,
    circular: Mapping[int, float] | None = None,
) -> MantelTest:
    """`topsim_z` with its correlation, and with a p-value from seeded permutations."""
    if permutations not in range(1, MAX_PERMUTATIONS + 1):
        raise InputError(f"permutations is {permutations!r}; give 1 to {MAX_PERMUTATIONS:,}")
    found = MantelTest(np.nan, np.nan, np.nan)

    def compute() -> float:
        nonlocal found
        sides = _sides(meanings, messages, meaning_distance, message_distance, eos, circular)
        mantel, draws = Mantel.of(*sides), range(permutations)
        parts = (draws[start : start + _DRAWS_AT_ONCE] for start in draws[::_DRAWS_AT_ONCE])
        drawn = np.hstack([mantel.z_after(orders(len(mantel.meanings), seed, p)) for p in parts])
        p_value = chance_level(drawn, mantel.z, direction=1)["p_value"]
        found = MantelTest(mantel.correlation, mantel.z, p_value)
        return found.z

    value_or_nan("mantel_test", compute)
    return found


def transmission_error(before: Any, after: Any, eos: Any = None) -> float:
    """The mean edit distance between two generations' messages for the same meanings, in order.

    Each distance is divided by the length of the longer message.
    """
    require_equal_lengths(before=before, after=after)
    messages = encode_messages([*plain(before), *plain(after)], eos)
    return float(changes(messages, *np.split(messages.index, 2)).mean())


def _sides(
    meanings: Any,
    messages: Any,
    meaning_distance: DistanceSpec | None,
    message_distance: DistanceSpec | None,
    eos: Any,
    circular: Mapping[int, float] | None,
) -> tuple[Side, Side]:
    encoded, periods = encode_messages(messages, eos), []
    if encoded.are_real_valued and message_distance in (None, "edit_max"):
        message_distance = "euclidean"
    if circular:
        width = len(encode_meanings(meanings).codes)
        if not all(at in range(width) and 0 < period < np.inf for at, period in circular.items()):
            raise InputError(
                f"circular takes attributes from 0 to {width - 1}, and periods above 0"
            )
        periods = [circular.get(attribute, 0.0) for attribute in range(width)]
    if meaning_distance is None:
        meanings = encode_meanings(meanings)
        meaning_distance = natural_distance(meanings, periods)
        if meaning_distance == "hamming":
            refuse_measured_wholes(meanings, periods)
    meaning_side = between_meanings(meanings, meaning_distance, periods)
    require_equal_lengths(meanings=meanings, messages=messages)
    return meaning_side, (between_messages(encoded, message_distance or "edit"), encoded.index)
