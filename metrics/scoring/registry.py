"""The scores that `score_episodes` reports, in the order of its tables.

To add one to emcom, add a line to `SCORES`. From outside, call `register_score`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..encoding.meanings import Meanings
from ..encoding.messages import Messages
from ..errors import InputError
from ..scores import alignment, cautions, disentanglement, information, lengths, many_draws
from ..scores.chance import AtOnce, mean_by_chance
from ..scores.mis_estimators import logged_matrix, similarity, speaker_similarity
from ..scores.rounds import Rounds
from ..scores.sampling_bias import require_enough
from ..scores.signalling import logged_consistency, logged_coordination
from ..scores.transmission import mean_error
from ..scores.user_functions import UserFunction, call_on_rounds
from ..undefined import Undefined


@dataclass(frozen=True)
class Score:
    """`direction` is 1 if more beats chance, -1 if less does, 0 if shuffling changes nothing,
    and None if either may. A `brief` score is in the default table, and one that `needs_info`
    only for a log that has it. `at_once` is a quicker way to a small log's permutations.
    """

    title: str
    compute: Callable[[Rounds], float]
    caution: Callable[[Rounds], str | None] = lambda rounds: None
    direction: int | None = 1
    needs_info: str | None = None
    brief: bool = True
    or_info: str = ""
    at_once: AtOnce | None = None


def _fair_language(
    rounds: Rounds, score: Callable[[Meanings, Messages], float]
) -> tuple[Meanings, Messages]:
    language = rounds.language()
    if rounds.draw is None:
        rounds.kept(score, lambda: require_enough(language[0], score))
    return language


def _mis(rounds: Rounds) -> float:
    rounds.language()
    heard = rounds.heard()
    guesses = heard.guesses()
    return similarity(logged_matrix(*_fair_language(heard, speaker_similarity), guesses))


def _speaker_mis(rounds: Rounds) -> float:
    return speaker_similarity(*_fair_language(rounds, speaker_similarity))


def _posdis(rounds: Rounds) -> float:
    return disentanglement.positional(*_fair_language(rounds, disentanglement.positional))


def _bosdis(rounds: Rounds) -> float:
    return disentanglement.bag_of_symbols(*_fair_language(rounds, disentanglement.positional))


def _z(rounds: Rounds) -> float:
    if rounds.draw is None:
        return rounds.mantel().z
    return float(_z_at_once(many_draws.Draws(rounds, range(rounds.draw, rounds.draw + 1)))[0])


def _z_at_once(draws: many_draws.Draws) -> np.ndarray:
    mantel = draws.rounds.mantel()
    return mantel.z_after(draws.orders(len(mantel.meanings)))


def _transmission_error(rounds: Rounds) -> float:
    rounds.said()
    return mean_error(rounds.log.transmission.iloc[rounds.rows])


def _ami(rounds: Rounds) -> float:
    codes = rounds.codes()
    if information.ami_has_no_value(*codes):
        raise Undefined(str(information.ami_caution(*codes)))
    return information.adjusted_mutual_information(*codes)


def best_match(rounds: Rounds) -> tuple[float, list[alignment.Word]]:
    return rounds.kept("match", lambda: alignment.best_match(*rounds.language()))


def _segments(rounds: Rounds) -> float:
    cut = rounds.segments()
    return float(cut.lengths @ cut.counts / len(cut))


def _rho(pairs: str, title: str, brief: bool) -> Score:
    return Score(
        f"Topographic rho ({title})",
        lambda r: r.rho(r.log.meaning_side, pairs),
        cautions.RHO,
        brief=brief,
        at_once=partial(many_draws.rho, pairs=pairs),
    )


_Concept = partial(Score, caution=cautions.CONCEPT_RHO)
_Further = partial(Score, brief=False)

SCORES = {
    "speaker_consistency": Score("Speaker consistency", logged_consistency, needs_info="turns"),
    "instantaneous_coordination": Score(
        "Instantaneous coordination", logged_coordination, needs_info="turns"
    ),
    "topsim_distinct": _rho("distinct", "distinct", brief=True),
    "topsim": _rho("all", "all pairs", brief=False),
    "topsim_with_self": _rho("with_self", "with self", brief=False),
    "topsim_z": Score(
        "Mantel's z", _z, cautions.MANTEL, needs_info="chars", or_info="chains", at_once=_z_at_once
    ),
    "transmission_error": Score(
        "Transmission error", _transmission_error, direction=0, needs_info="chains"
    ),
    "topsim_edit_distinct": _Concept(
        "Formula rho (distinct)",
        lambda r: r.rho(r.log.formula_side, "distinct"),
        needs_info="formulas",
    ),
    "topsim_edit": _Concept(
        "Formula rho (all pairs)", lambda r: r.rho(r.log.formula_side), needs_info="formulas"
    ),
    "topsim_edit_scaled": _Concept(
        "Formula rho (by length, all pairs)",
        lambda r: r.rho(r.log.scaled_formula_side),
        needs_info="formulas",
        brief=False,
    ),
    "topsim_hausdorff": _Concept(
        "Hausdorff rho (all pairs)",
        lambda r: r.rho(r.log.extension_side),
        needs_info="extensions",
        or_info="extension_distances",
    ),
    "accuracy": Score("Accuracy", Rounds.accuracy, cautions.ACCURACY, at_once=many_draws.accuracy),
    "mis": Score("MIS", _mis, cautions.BY_POSITION, at_once=many_draws.mis),
    "mis_chance": _Further(
        "MIS by chance", partial(mean_by_chance, _mis, many_draws.mis), direction=0
    ),
    "speaker_mis": Score(
        "Speaker MIS", _speaker_mis, cautions.BY_POSITION, at_once=many_draws.speaker_mis
    ),
    "speaker_mis_chance": _Further(
        "Speaker MIS by chance",
        partial(mean_by_chance, _speaker_mis, many_draws.speaker_mis),
        direction=0,
    ),
    "posdis": Score("posdis", _posdis, cautions.BY_POSITION, at_once=many_draws.posdis),
    "bosdis": Score("bosdis", _bosdis, at_once=many_draws.bosdis),
    "ami": Score("AMI", _ami, cautions.AMI, at_once=many_draws.ami),
    "mutual_information": _Further("I(C; M)", lambda r: information.mutual_information(*r.codes())),
    "conditional_entropy": Score(
        "H(M | C)",
        lambda r: information.conditional_entropy(*r.codes()),
        cautions.CONSISTENCY,
        direction=-1,
        at_once=many_draws.conditional_entropy,
    ),
    "message_entropy": Score("H(M)", lambda r: information.entropy(r.said().counts), direction=0),
    "mean_length": Score(
        "Mean length",
        lambda r: r.lengths().by_round(),
        direction=-1,
        at_once=many_draws.mean_length,
    ),
    "mean_length_by_type": _Further(
        "Mean length by type", lambda r: r.lengths().by_type(), direction=0
    ),
    "shortest_mean_length": _Further(
        "Shortest possible length",
        lambda r: r.lengths().shortest(lengths.symbols_used(r.said())),
        direction=0,
    ),
    "length_frequency": _Further(
        "Length against frequency", lambda r: r.lengths().against_frequency(), direction=-1
    ),
    "context_independence": _Further(
        "Whole-message context independence",
        lambda r: information.context_independence(*r.codes()),
        cautions.CONSISTENCY,
    ),
    "symbol_context_independence": _Further(
        "Symbol context independence",
        lambda r: alignment.symbol_context_independence(*r.language()),
    ),
    "concept_best_match": _Further(
        "Concept best match",
        lambda r: best_match(r)[0],
    ),
    "tre": _Further(
        "TRE (least squares)",
        lambda r: alignment.reconstruction_error(*r.language()),
        direction=-1,
    ),
    "segments": _Further("Segments a message", _segments, direction=None),
    "segment_vocabulary": _Further(
        "Distinct segments", lambda r: len(r.segments().symbols), direction=None
    ),
    "topsim_segments": _Further(
        "Segment rho (distinct)",
        lambda r: r.rho(r.log.meaning_side, "distinct", over_segments=True),
        cautions.RHO,
    ),
}
BUILT_IN = frozenset(SCORES)

# These take trained agents, so `emcom evaluate` adds them to a result.
AGENTS_TITLES = {
    "ease_of_teaching": "Ease of teaching",
    "positive_listening": "Positive listening",
    "synchronisation": "Synchronisation",
    "causal_influence": "Causal influence",
}
NOT_SCORES = {
    *("rounds", "notes", "log_notes", "chance", "permutations", "splits", "dictionary"),
    *("intervals", "runs", "path", "all", "whole_language"),
}
# Beside these, a sweep's table has a column for each score.
_TAKEN = {*BUILT_IN, *AGENTS_TITLES, *NOT_SCORES, "seed", "cell", "run", "error", "converged"}

UserScores = Iterable[UserFunction] | Mapping[str, UserFunction] | UserFunction


def register_score(
    name: str | UserFunction,
    function: UserFunction | None = None,
    *,
    title: str | None = None,
    direction: int | None = None,
) -> Any:
    """Add `function(meanings, messages)` to every later result, table, report and sweep.

    Give the function alone, which reports it under its own name, or a name and the function.
    Both forms also work as decorators. Registering a name again replaces its function.

    Args:
        direction: 1 if more is better and -1 if less is, for a one-sided p-value. 0 skips the
            chance level, which calls the function once for each permutation.
    """
    if isinstance(name, str) and function is None:
        return partial(register_score, name, title=title, direction=direction)
    if direction not in (None, -1, 0, 1):
        raise InputError(f"direction is {direction!r}; give 1, -1, 0 or None")
    given: Any = {name: function} if isinstance(name, str) else [name]
    for key, score in _user_scores(given).items():
        SCORES[key] = Score(title or key, score.compute, direction=direction)
    return function or name


def registered_scores() -> dict[str, Score]:
    return {key: score for key, score in SCORES.items() if key not in BUILT_IN}


def with_user_scores(functions: UserScores | None) -> dict[str, Score]:
    """`SCORES` and these functions, each under its name."""
    return SCORES | _user_scores(functions or [])


def _user_scores(functions: UserScores) -> dict[str, Score]:
    listed = [functions] if callable(functions) or isinstance(functions, str) else functions
    named = listed.items() if isinstance(listed, Mapping) else [(_name(f), f) for f in listed]
    scores: dict[str, Score] = {}
    for name, function in named:
        if not callable(function):
            raise InputError(f"a score is a function of meanings and messages, not {function!r}")
        if name in _TAKEN or name in scores or name.endswith("_chance"):
            raise InputError(f"the name {name!r} is taken; give the score function another")
        scores[name] = Score(name, partial(call_on_rounds, function), direction=None)
    return scores


def _name(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def score_title(key: str) -> str:
    return SCORES[key].title if key in SCORES else AGENTS_TITLES.get(key, key)
