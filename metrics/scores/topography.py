"""Topographic rho, exactly, from a joint histogram of the two distances over pairs of rows."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..encoding.counting import count_pairs
from ..errors import InputError, unknown_name
from ..undefined import Undefined
from . import pair_counts
from .correlation import Moments, mean_ranks, pearson, require_finite
from .distances import Distance
from .pair_counts import ALIKE, APART, ITSELF, Side, Tally

MAX_DISTINCT_ROWS = 100_000
MAX_ROWS_FOR_FUNCTIONS = 10_000
MAX_HISTOGRAM_CELLS = 12_500_000
_MAX_TABULATED = 2_048
_BLOCK_ROWS, _BLOCK_COLUMNS = 128, 2_048
_NO_ROOM = "the distances take too many values for exact Spearman rho to fit in memory"

# Each choice of `pairs` counts the kinds of pair up to its own, so one pass serves all three.
PAIRS = {"distinct": APART, "all": ALIKE, "with_self": ITSELF}


class TooLarge(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; set max_rows (--max-rows 5000) to score a seeded sample")


def rho(
    meanings: Side,
    messages: Side,
    correlation: str = "spearman",
    max_rows: int | None = None,
    seed: int = 0,
    pairs: str = "distinct",
) -> float:
    """Each side is a distance between items, and the item that each row has."""
    if pairs not in PAIRS:
        raise unknown_name("choice of pairs", str(pairs), PAIRS)
    return pearson(pair_moments(meanings, messages, correlation, max_rows, seed, [pairs])[pairs])


def pair_moments(
    meanings: Side,
    messages: Side,
    correlation: str,
    max_rows: int | None,
    seed: int,
    choices: Sequence[str] = tuple(PAIRS),
) -> dict[str, list[Moments]]:
    """For each choice of pairs, what `pearson` makes its rho of."""
    check_options(correlation, max_rows)
    (x, x_items), (y, y_items) = meanings, messages
    if len(x_items) < 3:
        raise Undefined("a correlation needs three or more rows")
    if max_rows is not None and max_rows < len(x_items):
        sample = np.random.default_rng(seed).choice(len(x_items), max_rows, replace=False)
        x_items, y_items = x_items[sample], y_items[sample]
    x_items, y_items, repeats = count_pairs(x_items, y_items)  # sorted by meaning
    rows = len(repeats)
    if rows > MAX_DISTINCT_ROWS:
        raise TooLarge(f"exact rho takes up to {MAX_DISTINCT_ROWS:,} distinct rows, not {rows:,}")
    meanings, messages = (_prepared(x, rows), x_items), (_prepared(y, rows), y_items)
    tallies = pair_counts.tallies(meanings, messages, repeats, (_BLOCK_ROWS, _BLOCK_COLUMNS))
    if correlation == "pearson":
        parts = [(kind, Moments.of(*tally)) for kind, tally in tallies]
        return {name: [part for kind, part in parts if kind <= PAIRS[name]] for name in choices}
    merge = rows * (rows - 1) // 2 > MAX_HISTOGRAM_CELLS
    if merge:
        _require_ties(meanings, messages, rows)
    return _ranked(_histogram(tallies, merge), choices)


def check_options(correlation: str, max_rows: int | None) -> None:
    if correlation not in ("spearman", "pearson"):
        raise unknown_name("correlation", correlation, ["spearman", "pearson"])
    if max_rows is not None and max_rows < 3:
        raise InputError(f"max_rows is {max_rows}; a correlation needs 3 or more")


def _prepared(distance: Distance, rows: int) -> Distance:
    if distance.size <= min(_MAX_TABULATED, rows // 2):
        return distance.tabulated
    if distance.calls_python and rows > MAX_ROWS_FOR_FUNCTIONS:
        limit = f"{MAX_ROWS_FOR_FUNCTIONS:,} distinct rows, not {rows:,}"
        raise TooLarge(f"rho with a distance function takes up to {limit}")
    return distance


def _require_ties(meanings: Side, messages: Side, rows: int) -> None:
    """Refuse at once if distances hardly repeat within one block of random rows."""
    chosen = np.random.default_rng(0).permutation(rows)[: _BLOCK_ROWS + _BLOCK_COLUMNS]
    x, y = pair_counts.blocks(meanings, messages, chosen[:_BLOCK_ROWS], chosen[_BLOCK_ROWS:])
    probe = pair_counts.merged(x.ravel(), y.ravel(), None)
    if len(probe.pairs) > 0.95 * probe.pairs.sum():
        raise TooLarge(_NO_ROOM)


def _histogram(tallies: Iterable[tuple[int, Tally]], merge: bool) -> list[list[Tally]]:
    """The tallies of each kind. Equal cells are merged when the unmerged outnumber the rest."""
    kinds: list[list[Tally]] = [[] for _ in PAIRS]
    merged, pending = 0, 0
    for kind, tally in tallies:
        kinds[kind].append(tally)
        pending += len(tally.pairs)
        if merge and pending > merged + _BLOCK_ROWS * _BLOCK_COLUMNS:
            kinds = [
                [pair_counts.merged(*pair_counts.joined(some))] if some else [] for some in kinds
            ]
            merged, pending = sum(len(some[0].pairs) for some in kinds if some), 0
            if 2 * merged > MAX_HISTOGRAM_CELLS:
                raise TooLarge(_NO_ROOM)
    return kinds


def _ranked(kinds: list[list[Tally]], choices: Sequence[str]) -> dict[str, list[Moments]]:
    ends = np.cumsum([sum(len(tally.pairs) for tally in some) for some in kinds])
    x, y, pairs = pair_counts.joined(tally for some in kinds for tally in some)
    kinds.clear()  # With real-valued distances, each of these copies is hundreds of megabytes.
    require_finite(x, y)
    x = np.unique(x, return_inverse=True)[1]
    y = np.unique(y, return_inverse=True)[1]

    def moments(end: int) -> list[Moments]:
        weights = pairs[:end]
        return [Moments.of(mean_ranks(x[:end], weights), mean_ranks(y[:end], weights), weights)]

    by_end = {end: moments(end) if end else [] for end in {ends[PAIRS[name]] for name in choices}}
    return {name: by_end[ends[PAIRS[name]]] for name in choices}
