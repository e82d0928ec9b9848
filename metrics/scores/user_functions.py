"""Call a researcher's own score on some rounds of a log."""

import math
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..encoding.inputs import distinct_items
from ..undefined import Undefined
from .encoded_log import Log
from .rounds import Rounds

UserFunction = Callable[[Any, Any], float]


def call_on_rounds(function: UserFunction, rounds: Rounds) -> float:
    """A fault in the function leaves the score undefined, so that it cannot cost a whole run."""
    messages = rounds.log.messages
    spelled = rounds.played.kept("spelled", lambda: _spelled(rounds))
    arguments = _meanings(rounds), [[*spelled[i]] for i in messages.index[rounds.rows].tolist()]
    try:
        returned = function(*arguments)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        raise Undefined(f"the function raised {type(error).__name__}: {error} ({where})") from None
    try:
        value = math.nan if isinstance(returned, str) else float(returned)
    except (TypeError, ValueError, RuntimeError):
        value = math.nan
    if not math.isfinite(value):
        raise Undefined(f"the function returned {returned!r:.40}, and a score is one finite number")
    return value


def _spelled(rounds: Rounds) -> dict[int, list[Any]]:
    messages = rounds.log.messages
    return {item: messages.spelled(item) for item in set(messages.index[rounds.rows].tolist())}


def _meanings(rounds: Rounds) -> Any:
    """A (rounds, attributes) array; else a list of formulas or of concepts; else None."""
    log = rounds.log
    if not (log.has("meaning") or log.has("concept")):
        return None
    items, index = rounds.played.kept("meanings", lambda: _distinct_meanings(log))
    dealt = rounds.dealt(index)
    return items[dealt] if log.attributes else [items[item] for item in dealt.tolist()]


def _distinct_meanings(log: Log) -> tuple[Any, np.ndarray]:
    if log.attributes is None:
        return distinct_items(
            log.column("meaning" if log.has("meaning") else "concept"), "meanings"
        )
    numbers = np.array(log.attributes.values.tolist())
    return numbers if numbers.dtype.kind in "biuf" else log.attributes.values, log.attributes.index
