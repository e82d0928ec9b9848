"""Topographic rho, exactly, from a joint histogram of the two distances over pairs of rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..encoding.counting import count_pairs
from ..errors import InputError, unknown_name
from ..undefined import Undefined
from .correlation import Moments, mean_ranks, pearson, require_finite
from .distances import Distance

MAX_DISTINCT_ROWS = 100_000
MAX_ROWS_FOR_FUNCTIONS = 10_000
MAX_HISTOGRAM_CELLS = 12_500_000
_MAX_TABULATED = 2_048
_BLOCK_ROWS, _BLOCK_COLUMNS = 128, 2_048
_NO_ROOM = "the distances take too many values for exact Spearman rho to fit in memory"

# Two rows have different meanings, have the same one, or are one row. Each choice of `pairs`
# counts the kinds up to its own, so one pass serves all three.
_APART, _ALIKE, _ITSELF = range(3)
PAIRS = {"distinct": _APART, "all": _ALIKE, "with_self": _ITSELF}

Side = tuple[Distance, np.ndarray]
Rows = slice | np.ndarray


class TooLarge(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; set max_rows (--max-rows 5000) to score a seeded sample")


class Tally(NamedTuple):
    """`pairs[k]` pairs of rows have meaning distance `x[k]` and message distance `y[k]`."""

    x: np.ndarray
    y: np.ndarray
    pairs: np.ndarray


def rho(
    meanings: Side,
    messages: Side,
    correlation: str = "spearman",
    max_rows: int | None = None,
    seed: int = 0,
    pairs: str = "all",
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
    tallies = _tallies(meanings, messages, repeats)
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


def _tallies(meanings: Side, messages: Side, repeats: np.ndarray) -> Iterator[tuple[int, Tally]]:
    """Cover each pair of distinct rows once, with the number of pairs of rows it stands for."""
    items, weights = meanings[1], repeats.astype(float)
    for top in range(0, len(items), _BLOCK_ROWS):
        rows = slice(top, min(top + _BLOCK_ROWS, len(items)))
        near = int(np.searchsorted(items, items[rows.stop - 1], "right"))
        for left in range(top, near, max(_BLOCK_ROWS, _BLOCK_COLUMNS)):
            columns = slice(left, min(left + max(_BLOCK_ROWS, _BLOCK_COLUMNS), near))
            yield from _near_tallies(meanings, messages, weights, rows, columns)
        for left in range(near, len(items), _BLOCK_COLUMNS):
            columns = slice(left, left + _BLOCK_COLUMNS)
            repeated = max(weights[rows].max(), weights[columns].max()) > 1
            pairs = np.outer(weights[rows], weights[columns]).ravel() if repeated else None
            x, y = _blocks(meanings, messages, rows, columns)
            yield _APART, _tally(meanings, messages, x.ravel(), y.ravel(), pairs)


def _near_tallies(
    meanings: Side, messages: Side, weights: np.ndarray, rows: slice, columns: slice
) -> Iterator[tuple[int, Tally]]:
    """For a block in which some pairs share a meaning."""
    x, y = _blocks(meanings, messages, rows, columns)
    own = weights[rows]
    pairs = np.outer(own, weights[columns])
    if rows.start == columns.start:
        # A row meets itself once where two rows meet twice, so it counts as half a pair.
        yield _ITSELF, _tally(meanings, messages, x.diagonal(), y.diagonal(), own / 2)
        pairs = np.triu(pairs, 1)
        np.fill_diagonal(pairs, own * (own - 1) / 2)
    alike, counted = meanings[1][rows, None] == meanings[1][columns], pairs > 0
    for kind, chosen in ((_ALIKE, counted & alike), (_APART, counted & ~alike)):
        if chosen.any():
            yield kind, _tally(meanings, messages, x[chosen], y[chosen], pairs[chosen])


def _blocks(meanings: Side, messages: Side, rows: Rows, columns: Rows) -> list[np.ndarray]:
    return [distance.block(items[rows], items[columns]) for distance, items in (meanings, messages)]


def _tally(
    meanings: Side, messages: Side, x: np.ndarray, y: np.ndarray, pairs: np.ndarray | None
) -> Tally:
    tally = _merged(x, y, pairs)
    x, y = meanings[0].decode(tally.x).astype(float), messages[0].decode(tally.y).astype(float)
    return Tally(x, y, tally.pairs)


def _merged(x: np.ndarray, y: np.ndarray, pairs: np.ndarray | None) -> Tally:
    (x_codes, x_levels), (y_codes, y_levels) = _coded(x), _coded(y)
    x_seen, y_seen, totals = count_pairs(x_codes, y_codes, pairs)
    return Tally(
        x_seen if x_levels is None else x_levels[x_seen],
        y_seen if y_levels is None else y_levels[y_seen],
        totals.astype(float),
    )


def _coded(block: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    return pd.factorize(block, use_na_sentinel=False) if block.dtype.kind == "f" else (block, None)


def _joined(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(np.concatenate, zip(*tallies, strict=True)))


def _require_ties(meanings: Side, messages: Side, rows: int) -> None:
    """Refuse at once if distances hardly repeat within one block of random rows."""
    chosen = np.random.default_rng(0).permutation(rows)[: _BLOCK_ROWS + _BLOCK_COLUMNS]
    x, y = _blocks(meanings, messages, chosen[:_BLOCK_ROWS], chosen[_BLOCK_ROWS:])
    probe = _merged(x.ravel(), y.ravel(), None)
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
            kinds = [[_merged(*_joined(some))] if some else [] for some in kinds]
            merged, pending = sum(len(some[0].pairs) for some in kinds if some), 0
            if 2 * merged > MAX_HISTOGRAM_CELLS:
                raise TooLarge(_NO_ROOM)
    return kinds


def _ranked(kinds: list[list[Tally]], choices: Sequence[str]) -> dict[str, list[Moments]]:
    ends = np.cumsum([sum(len(tally.pairs) for tally in some) for some in kinds])
    x, y, pairs = _joined(tally for some in kinds for tally in some)
    kinds.clear()  # With real-valued distances, each of these copies is hundreds of megabytes.
    require_finite(x, y)
    x = np.unique(x, return_inverse=True)[1]
    y = np.unique(y, return_inverse=True)[1]

    def moments(end: int) -> list[Moments]:
        weights = pairs[:end]
        return [Moments.of(mean_ranks(x[:end], weights), mean_ranks(y[:end], weights), weights)]

    by_end = {end: moments(end) if end else [] for end in {ends[PAIRS[name]] for name in choices}}
    return {name: by_end[ends[PAIRS[name]]] for name in choices}
