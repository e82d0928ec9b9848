"""Which scores to compute, and which entries of a result are scores."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import InputError, unknown_name
from .registry import AGENTS_TITLES, NOT_SCORES, SCORES, Score, UserScores, with_user_scores

_FOR_ANY_LOG = "topsim_z"  # The default table has it only for words and for chains.


def table_keys(only: Iterable[str] | None = None) -> list[str]:
    """What to compute for a table: the scores asked for, or else the default few.

    MIS brings its chance level and the accuracy along. A score that only some logs have is
    marked with `?`, which leaves it out of the others in silence.
    """
    asked = [only] if isinstance(only, str) else list(only or [])
    if not asked or "all" in asked:
        shown = {key: score for key, score in SCORES.items() if asked or score.brief}
        always = [_FOR_ANY_LOG] if asked else []
        asked = [f"{k}?" if s.needs_info and k not in always else k for k, s in shown.items()]
    beside = [f"{key}_chance" for key in ("mis", "speaker_mis") if key in asked]
    return list(dict.fromkeys([*asked, *beside, *(["accuracy"] if beside else [])]))


def chosen_scores(
    only: Iterable[str] | None, functions: UserScores | None, info: dict[str, Any]
) -> dict[str, Score]:
    scores, asked = with_user_scores(functions), [only] if isinstance(only, str) else only
    wanted = ["all"] if asked is None else list(asked)
    wanted = table_keys(wanted) if "all" in wanted else wanted
    for key in wanted:
        if key.removesuffix("?") not in scores and key != "rounds":
            if key in AGENTS_TITLES:
                raise InputError(f"{key} needs the trained agents; use `emcom evaluate` on a run")
            raise unknown_name("score", key, scores)
    return {
        key: score
        for key, score in scores.items()
        if key in wanted
        or (f"{key}?" in wanted and (info.get(score.needs_info or "") or info.get(score.or_info)))
        or score is not SCORES.get(key)
    }


def score_values(result: Mapping[str, Any]) -> dict[str, float | None]:
    """Every score in a result, by key: emcom's in their order, and then any others."""
    keys = dict.fromkeys([*(key for key in SCORES if key in result), *result])
    return {
        key: result[key]
        for key in keys
        if key not in NOT_SCORES and isinstance(result[key], float | int | None)
    }
