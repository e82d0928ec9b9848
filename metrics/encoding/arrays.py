"""A game's log as arrays. Scores read a matrix far faster than a DataFrame's cell for each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .inputs import is_numeric

_WIDEST = 32  # Wider rows are told apart faster one by one than column by column.


class LogArrays(dict[str, np.ndarray]):
    """Columns by name, with the `attrs` of a DataFrame. `score_episodes` takes either.

    As with any dictionary, its length is the number of its columns.
    """

    def __init__(self, columns: Mapping[str, np.ndarray], info: dict[str, Any]) -> None:
        super().__init__(columns)
        self.attrs = {"emcom": info}

    def without(self, *names: str) -> "LogArrays":
        kept = {name: values for name, values in self.items() if name not in names}
        return LogArrays(kept, self.attrs["emcom"])

    def to_frame(self) -> pd.DataFrame:
        log = pd.DataFrame({k: list(each) if each.ndim > 1 else each for k, each in self.items()})
        log.attrs = self.attrs
        return log


def as_column(rows: Any) -> np.ndarray:
    """A narrow matrix of whole numbers as it is, and anything else with a cell for each row."""
    is_whole = is_numeric(rows) and rows.ndim == 2 and rows.dtype.kind in "iu"
    return rows if is_whole and 0 < rows.shape[1] <= _WIDEST else pd.Series(list(rows)).to_numpy()
