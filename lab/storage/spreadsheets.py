"""Write CSV in which text stays text when a spreadsheet opens it."""

from pathlib import Path
from typing import Any

import pandas as pd

from emcom.metrics.io.atomic import write_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.astype(object).map(_as_text).rename(columns=_as_text)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
