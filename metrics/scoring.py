"""Score a whole log in one call: overall, by split, and against chance."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from .encoding import parsing
from .encoding.counting import count_pairs
from .encoding.inputs import distinct_items
from .errors import InputError, unknown_name
from .io.columns import find_column
from .io.egg import from_interaction, is_interaction
from .registry import SCORES, Score
from .scores.distances import MEANING_DISTANCES, MESSAGE_DISTANCES, DistanceSpec
from .scores.encoded_log import Log, Rounds
from .scores.topography import TooLarge
from .undefined import Undefined

MAX_GROUPS = 1_000
MAX_PERMUTATIONS = 100_000
MAX_ROWS_FOR_RHO = 10_000
"""A `max_rows` at which rho takes about a second."""


def score_episodes(
    frame: Any,
    *,
    permutations: int | Literal["auto"] = 0,
    seed: int = 0,
    message_distance: DistanceSpec = "edit",
    meaning_distance: DistanceSpec = "hamming",
    correlation: str = "spearman",
    only: Iterable[str] | None = None,
    group_by: str | None = None,
    max_rows: int | None = None,
) -> dict[str, Any]:
    """Every score of a log (as `read_episodes` gives it, or an EGG Interaction), ready for JSON.

    An undefined score is None. Its reason, or a caution about a value, is in `notes[key]`.
    `splits` holds the same for each split if there are several.

    Args:
        permutations: adds `chance[key]`, the mean and one-sided p-value over this many
            permutations. "auto" takes 199, or fewer for a large log.
        only: the keys to compute; all by default.
        group_by: the column that divides the log into `splits`, instead of `split`.
        max_rows: take rho over a seeded sample of this many rows. Other scores use them all.
    """
    frame = from_interaction(frame) if is_interaction(frame) else frame
    if not isinstance(frame, pd.DataFrame) or "message" not in frame:
        raise InputError("a log is a DataFrame with a message column; load it with read_episodes")
    if frame.empty:
        raise InputError("the log has no rounds; play or add at least one")
    _check_options(permutations, seed, meaning_distance, message_distance)
    info = frame.attrs.get("emcom", {})
    # A new frame has no attrs, which pandas would deep-copy each time that a column is taken.
    bare = pd.DataFrame(frame, copy=False)
    log = Log(bare, info, meaning_distance, message_distance, correlation, max_rows, seed)
    chosen = _chosen(only, info)
    groups = _groups(bare, group_by)
    draws = _affordable_draws(log, len(groups)) if permutations == "auto" else permutations
    scores = _score(Rounds(log, np.arange(len(bare))), chosen, draws)
    if len(groups) > 1:
        scores["splits"] = {
            name: _score(Rounds(log, rows), chosen, draws) for name, rows in groups.items()
        }
    return scores


def _check_options(
    permutations: int | str, seed: int, meaning: DistanceSpec, message: DistanceSpec
) -> None:
    if permutations != "auto" and permutations not in range(MAX_PERMUTATIONS + 1):
        raise InputError(f"permutations is {permutations!r}; give 0 to {MAX_PERMUTATIONS:,}")
    if seed < 0:
        raise InputError(f"the seed is {seed}; give 0 or more")
    if not callable(meaning) and meaning not in MEANING_DISTANCES:
        raise unknown_name("meaning distance", meaning, MEANING_DISTANCES)
    if not callable(message) and message not in MESSAGE_DISTANCES:
        raise unknown_name("message distance", message, MESSAGE_DISTANCES)


def _chosen(only: Iterable[str] | None, info: dict[str, Any]) -> dict[str, Score]:
    wanted = [*SCORES] if only is None else [only] if isinstance(only, str) else [*only]
    for key in wanted:
        if key not in SCORES and key != "rounds":
            raise unknown_name("score", key, SCORES)
    return {
        key: score
        for key, score in SCORES.items()
        if key in wanted and (score.needs_info is None or info.get(score.needs_info))
    }


def _groups(frame: pd.DataFrame, group_by: str | None) -> dict[str, np.ndarray]:
    if group_by is None and "split" not in frame:
        return {}
    name = find_column(list(frame.columns), group_by or "split", "--group-by")
    values, index = distinct_items(frame[name], "groups")
    merged, labels = pd.factorize(np.array([parsing.label(value) for value in values], object))
    if len(labels) > MAX_GROUPS:
        raise InputError(
            f"column {name!r} has {len(labels):,} values; group by one with at most {MAX_GROUPS:,}"
        )
    index = merged[index]
    return {label: np.flatnonzero(index == group) for group, label in enumerate(labels)}


def _affordable_draws(log: Log, groups: int) -> int:
    """A count that depends on the log alone, so that a result repeats on any machine."""
    distinct = len(count_pairs(log.concepts, log.messages.index)[2])
    distinct = min(distinct, log.max_rows or distinct)
    attributes = len(log.meanings.codes) if log.has("meaning") else 0
    features = len(log.messages.symbols) + 4 * log.messages.table.shape[1]
    tables = (groups + 1) * (attributes * features + 50)
    work = distinct**2 + 300 * len(log.frame) + 5_000 * tables
    return int(np.clip(500_000_000 // work, 1, 199))


def _score(rounds: Rounds, chosen: dict[str, Score], draws: int) -> dict[str, Any]:
    result: dict[str, Any] = {"rounds": len(rounds.rows)}
    notes, chance = {}, {}
    for key, score in chosen.items():
        try:
            result[key] = float(score.compute(rounds))
        except (Undefined, TooLarge) as reason:
            result[key], notes[key] = None, str(reason)
            continue
        if caution := score.caution(rounds):
            notes[key] = caution
        if score.direction and (level := _chance(rounds, score, result[key], draws)):
            chance[key] = level
    if draws:
        result |= {"permutations": draws, "chance": chance}
    return result | {"notes": notes}


def _chance(rounds: Rounds, score: Score, observed: float, draws: int) -> dict[str, float] | None:
    values = []
    for draw in range(draws):
        try:
            values.append(score.compute(replace(rounds, draw=draw)))
        except (Undefined, TooLarge):
            continue
    if not values:
        return None
    # The log itself counts as one arrangement, so p is never 0; rounding must not break ties.
    as_good = sum(score.direction * (value - observed) >= -1e-9 for value in values)
    return {"mean": float(np.mean(values)), "p_value": float(1 + as_good) / (1 + len(values))}
