"""How far a generation's words are from those of the generation before (Kirby et al., 2008)."""

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from ..encoding.messages import Messages
from ..undefined import Undefined

MAX_PAIRS = 10_000_000
_CELL = ["chain", "generation", "concept"]


def changes(messages: Messages, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The edit distance of each pair of distinct messages, divided by the longer one's length."""
    texts = messages.texts()
    scorer = Levenshtein.normalized_distance
    return cpdist(texts[first].tolist(), texts[second].tolist(), scorer=scorer, dtype=np.float64)


def errors_by_round(rounds: pd.DataFrame, messages: Messages) -> pd.DataFrame:
    """`rounds` has a chain, a generation and a concept. Each gets its `error`, or NaN.

    That is the mean distance to what the chain's last generation said for the concept.
    """
    rounds = rounds.assign(message=messages.index)
    said = rounds.value_counts(sort=False).rename("rounds").reset_index()
    taught = said.assign(generation=said["generation"] + 1)
    if (said.value_counts(_CELL) * taught.value_counts(_CELL)).sum() > MAX_PAIRS:
        raise Undefined(f"the generations' messages make over {MAX_PAIRS:,} pairs; score fewer")
    pairs = said[[*_CELL, "message"]].merge(taught, on=_CELL, suffixes=("", "_before"))
    if pairs.empty:
        return rounds.assign(error=np.nan)
    distances = changes(messages, pairs["message"].to_numpy(), pairs["message_before"].to_numpy())
    sums = pairs.assign(error=distances * pairs["rounds"]).groupby([*_CELL, "message"]).sum()
    return rounds.join((sums["error"] / sums["rounds"]).rename("error"), on=[*_CELL, "message"])


def mean_error(rounds: pd.DataFrame) -> float:
    """Each concept of each generation counts once."""
    if rounds["error"].isna().all():
        raise Undefined("the log does not have the generation before")
    return float(rounds.groupby(_CELL)["error"].mean().mean())
