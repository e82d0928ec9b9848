"""The MIS matrix of a log."""

import warnings

import numpy as np
import pandas as pd

from emcom.metrics import mis_matrix, score_episodes
from emcom.metrics.scores.encoded_log import Log

from ..analysis.results import HeatMap


def mis_heat_map(log: pd.DataFrame) -> HeatMap | None:
    """Through to the listener's guesses if the log has them. None where MIS is undefined."""
    whole = log.drop(columns="split", errors="ignore")
    scores = score_episodes(whole, only=["mis", "speaker_mis"])
    if scores["mis"] is None and scores["speaker_mis"] is None:
        return None
    if scores["mis"] is not None:
        log = log[log["guess"].notna()]
    guesses = None if scores["mis"] is None else log["guess"]
    with warnings.catch_warnings(action="ignore"):  # The scores' notes say the same.
        matrix = np.asarray(mis_matrix(log["meaning"], log["message"], guesses))
    down, across = ([str(number) for number in range(size)] for size in matrix.shape)
    return HeatMap(
        "Speaker MIS matrix" if guesses is None else "MIS matrix",
        "position in the message",
        "attribute",
        across,
        attribute_names(log) or down,
        [[None if np.isnan(share) else share for share in row] for row in matrix.tolist()],
        "share of information",
    )


def attribute_names(log: pd.DataFrame) -> list[str]:
    """The columns that the meanings were read from, if each gave one attribute."""
    info = log.attrs.get("emcom", {})
    names = info.get("meaning_columns", [])
    # One-hot columns make one attribute together.
    return names if names and len(Log(log, info).categories.codes) == len(names) else []
