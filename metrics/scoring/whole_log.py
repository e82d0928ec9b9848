"""Score a whole log in one call: overall, by group, and against chance."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..encoding.arrays import LogArrays
from ..encoding.counting import first_rows, row_codes
from ..encoding.inputs import distinct_items
from ..errors import InputError, unknown_name
from ..io.doubts import OR_LITERAL, loosely, twins_among
from ..io.egg import from_interaction, is_interaction
from ..io.names import Names, find_column, split_names
from ..scores import cautions, segmentation
from ..scores.chance import (
    MAX_PERMUTATIONS,
    MOST_DRAWS,
    affordable_draws,
    chance_level,
    draws_for_a_mean,
    permuted_values,
)
from ..scores.distances import MEANING_DISTANCES, MESSAGE_DISTANCES, DistanceSpec
from ..scores.encoded_log import Log
from ..scores.many_draws import draws_at_once
from ..scores.rounds import Rounds
from ..scores.topography import TooLarge, check_options
from ..undefined import Undefined
from .registry import BUILT_IN, SCORES, Score, UserScores, best_match
from .selection import chosen_scores

MAX_GROUPS = 1_000
MAX_ROWS_FOR_RHO = 10_000
"""A `max_rows` at which rho takes about a second."""
_FEWEST_FOR_A_P = 19  # With fewer, p cannot reach 0.05.
_MOST_CHEAP_ROUNDS = 20_000
_NOBODY_SPOKE = "nobody spoke in these episodes, so there is no language to score"
_NO_ROUNDS = "the log has no rounds; play or add at least one"


def score_episodes(
    frame: Any,
    *,
    permutations: int | Literal["auto"] = 0,
    seed: int = 0,
    message_distance: DistanceSpec | None = None,
    meaning_distance: DistanceSpec | None = None,
    correlation: str = "spearman",
    only: Iterable[str] | None = None,
    group_by: Names = None,
    max_rows: int | None = None,
    scores: UserScores | None = None,
    segment_threshold: float = segmentation.THRESHOLD,
) -> dict[str, Any]:
    """Every score of a log (as `read_episodes` gives it, or an EGG Interaction), ready for JSON.

    An undefined score is None. Its reason, or a caution about a value, is in `notes[key]`, and
    what bears on the whole log is in `log_notes`. `splits` holds the same for each split if there
    are several.

    Args:
        permutations: adds `chance[key]`, the mean and the p-value over this many permutations.
            "auto" takes 199, or fewer for a large log.
        message_distance: by default "edit", or "euclidean" for real-valued messages.
        meaning_distance: by default the one that the log's game asks for, or "hamming".
            Real-valued meanings get "euclidean", or "mixed" beside categories.
        only: the keys to compute; all by default.
        group_by: the columns that divide the log into `splits`, instead of `split` or, in a
            transmission chain, its generations.
        max_rows: take rho over a seeded sample of this many rows. Other scores use them all.
        scores: functions of `(meanings, messages)`, each reported under its name.
        segment_threshold: the rise in branching entropy, in bits, that ends a segment.
    """
    frame = from_interaction(frame) if is_interaction(frame) else frame
    if not isinstance(frame, pd.DataFrame | LogArrays) or "message" not in frame:
        raise InputError("a log is a DataFrame with a message column; load it with read_episodes")
    info = frame.attrs.get("emcom", {})
    # A new frame has no attrs, which pandas would deep-copy each time that a column is taken.
    bare = frame if isinstance(frame, LogArrays) else pd.DataFrame(frame, copy=False)
    if not len(bare["message"]):
        raise InputError(_NOBODY_SPOKE if info.get("turns") else _NO_ROUNDS)
    distances = meaning_distance or None, message_distance or None
    _check_distances(meaning_distance or info.get("meaning_distance"), message_distance)
    _check_options(permutations, seed)
    check_options(correlation, max_rows)
    segmentation.check_threshold(segment_threshold)
    log = Log(bare, info, *distances, correlation, max_rows, seed, segment_threshold)
    chosen = chosen_scores(only, scores, info)
    groups = group_rows(bare, group_by or usual_groups(frame), info)
    draws = _automatic_draws(log, len(groups), chosen) if permutations == "auto" else permutations
    are_quick = permutations == "auto" and all(
        s.at_once or s.direction == 0 for s in chosen.values()
    )

    def score(rows: np.ndarray) -> dict[str, Any]:
        rounds = Rounds(log, rows)
        result = _score(rounds, chosen, draws_for(rounds), own_levels=permutations in (0, "auto"))
        if info.get("turns") and pd.Series(bare["sender"]).iloc[rows].nunique() > 1:
            _unpool(result)
        return result

    def draws_for(rounds: Rounds) -> int:
        if are_quick and draws_at_once(rounds):
            return MOST_DRAWS
        # With labels alone a draw takes linear time, so each group can have enough for a p.
        is_cheap = are_quick and not log.has("meaning") and len(rounds.rows) <= _MOST_CHEAP_ROUNDS
        return max(draws, _FEWEST_FOR_A_P) if is_cheap else draws

    result = score(np.arange(log.size))
    if log_notes := cautions.about_the_log(log):
        result["log_notes"] = log_notes
    if len(groups) > 1:
        result["splits"] = {name: score(rows) for name, rows in groups.items()}
    return result


def _unpool(result: dict[str, Any]) -> None:
    """Senders have languages of their own, so a score of them all as one would mislead."""
    for key in [key for key in result if key in BUILT_IN and SCORES[key].needs_info != "turns"]:
        if result[key] is not None:
            result[key], result["notes"][key] = None, "it is given only for groups with one sender"
            result.get("chance", {}).pop(key, None)


def _check_options(permutations: int | str, seed: int) -> None:
    if permutations != "auto" and permutations not in range(MAX_PERMUTATIONS + 1):
        raise InputError(f"permutations is {permutations!r}; give 0 to {MAX_PERMUTATIONS:,}")
    if seed < 0:
        raise InputError(f"the seed is {seed}; give 0 or more")


def _check_distances(meaning: DistanceSpec | None, message: DistanceSpec | None) -> None:
    if meaning and not callable(meaning) and meaning not in MEANING_DISTANCES:
        raise unknown_name("meaning distance", str(meaning), MEANING_DISTANCES)
    if message and not callable(message) and message not in MESSAGE_DISTANCES:
        raise unknown_name("message distance", str(message), MESSAGE_DISTANCES)


def usual_groups(log: pd.DataFrame | LogArrays) -> list[str]:
    """Each generation of a transmission chain has a language of its own, and so has each sender."""
    info = log.attrs.get("emcom", {})
    if info.get("turns") and pd.Series(log["sender"]).nunique() <= MAX_GROUPS:
        return ["sender"]
    is_chain = info.get("chains")
    return [name for name in ("chain", "generation") if is_chain and name in log]


def group_rows(
    frame: pd.DataFrame | LogArrays, group_by: Names, info: dict[str, Any]
) -> dict[str, np.ndarray]:
    """The rows of each group, under its name in `splits`."""
    if not group_by and "split" not in frame:
        return {}
    whole = isinstance(group_by, str) and group_by in frame  # A column's name may have a comma.
    asked = [str(group_by)] if whole else [name.strip() for name in split_names(group_by)]
    known = list(frame)
    names = [find_column(known, name, "--group-by", by_place=False) for name in asked or ["split"]]
    columns = {name: _labelled(name, frame[name], info) for name in names}
    index = row_codes(np.stack([codes for codes, _ in columns.values()], axis=1))
    firsts = first_rows(index)
    if len(firsts) > MAX_GROUPS:
        raise InputError(
            f"grouping by {', '.join(map(repr, names))} gives {len(firsts):,} groups; "
            f"group by columns that give at most {MAX_GROUPS:,}"
        )

    def title(row: int) -> str:
        parts = {name: labels[codes[row]] for name, (codes, labels) in columns.items()}
        return ", ".join(f"{k}={v}" if len(parts) > 1 else v for k, v in parts.items())

    rows = np.split(np.argsort(index, kind="stable"), np.cumsum(np.bincount(index))[:-1])
    return dict(zip(map(title, firsts), rows, strict=True))


def _labelled(name: str, column: Any, info: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    values, index = distinct_items(column, "groups")
    labels = list(map(parsing.label, values))
    if info.get("fold_case"):
        labels = list(map(loosely, labels))
    elif not ("literal" in info or "env" in info) and (twins := twins_among(labels)):
        raise InputError(f"in column {name!r}, {twins}; mend that, {OR_LITERAL}")
    merged, distinct = pd.factorize(np.array(labels, object))
    return merged[index], distinct


def _automatic_draws(log: Log, groups: int, chosen: dict[str, Score]) -> int:
    permuted = {key for key, score in chosen.items() if score.direction != 0}
    rhos = {key for key in permuted if key.startswith("topsim")} - {"topsim_z"}
    # The choices of pairs share one pass.
    passes = {key.removesuffix("_distinct").removesuffix("_with_self") for key in rhos}
    draws = affordable_draws(log, groups, len(passes), len(permuted - rhos))
    # The cost of a user's own score is unknown.
    return min(draws, _FEWEST_FOR_A_P) if permuted - BUILT_IN else draws


def _score(
    rounds: Rounds, chosen: dict[str, Score], draws: int, own_levels: bool
) -> dict[str, Any]:
    """With `own_levels`, MIS has the chance level that a result without permutations gives it."""
    values: dict[str, Any] = {}
    notes: dict[str, str] = {}

    def compute(key: str) -> None:
        said = []
        try:
            values[key] = float(chosen[key].compute(rounds))
        except (Undefined, TooLarge) as reason:
            values[key], said = None, [str(reason)]
        # A caution often explains why a score is undefined, so it is given then too.
        if said := [*said, *filter(None, [_caution(chosen[key], rounds)])]:
            notes[key] = cautions.ALSO.join(said)

    levels = [key for key in chosen if key.endswith("_chance")]
    for key in chosen:
        if key not in levels:
            compute(key)
    permuted = {
        key: (chosen[key].compute, chosen[key].at_once)
        for key, value in values.items()
        if value is not None and chosen[key].direction != 0
    }
    if rounds.log.info.get("correct"):  # What other guesses would have won is not known.
        permuted.pop("accuracy", None)
    chance = {
        key: chance_level(drawn, values[key], chosen[key].direction)
        for key, drawn in permuted_values(rounds, permuted, draws).items()
    }
    for key in levels:
        level = chance.get(score := key.removesuffix("_chance"))
        if level and not own_levels:
            values[key] = level["mean"]
            continue
        compute(key)
        if level:
            level["mean"] = values[key]
            if (count := draws_for_a_mean(rounds)) != draws:
                note = f"its chance level is over {count} permutations"
                notes[score] = cautions.ALSO.join(filter(None, [notes.get(score), note]))

    result = {"rounds": len(rounds.rows)} | {key: values[key] for key in chosen}
    if values.get("concept_best_match") is not None and len(rounds.rows) == rounds.log.size:
        result["dictionary"] = [_for_json(word._asdict()) for word in best_match(rounds)[1]]
    if draws:
        result |= {"permutations": draws, "chance": chance}
    return result | {"notes": notes}


def _caution(score: Score, rounds: Rounds) -> str | None:
    try:
        return score.caution(rounds)
    except Undefined:
        return None


def _for_json(entry: dict[str, Any]) -> dict[str, Any]:
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in entry.items()}
    return {
        key: cell if isinstance(cell, int | float) and abs(cell) < np.inf else str(cell)
        for key, cell in plain.items()
    }
