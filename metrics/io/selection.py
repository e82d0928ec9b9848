"""Keep the rows of a table that `--where` asks for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..encoding.inputs import is_sequence
from ..errors import InputError
from .cells import Column
from .doubts import loosely, quoted
from .json_records import ABSENT
from .names import find_column, fold
from .reading import Reading

Where = str | Iterable[str] | Mapping[str, Any] | None

_CONDITION = re.compile(r"([^=]+?)(!=|==?)(.*)", re.DOTALL)


@dataclass(frozen=True)
class _Condition:
    column: str
    values: list[Any]
    excludes: bool = False

    def __str__(self) -> str:
        return f"{self.column}{'!=' if self.excludes else '='}{','.join(map(str, self.values))}"


def select_rows(table: pd.DataFrame, where: Where, notes: list[str]) -> pd.DataFrame:
    reading = Reading(notes=notes)
    kept = chosen_rows(table, where, reading)
    if reading.doubts:
        raise InputError(f"{reading.doubts[0]}; check --where")
    return table[kept]


def chosen_rows(table: pd.DataFrame, where: Where, reading: Reading) -> np.ndarray:
    """Values of one column are alternatives, and the conditions on all columns must hold."""
    conditions, kept = _conditions(where), np.ones(len(table), bool)
    if not conditions or len(table) == 0:
        return kept
    for condition in conditions:
        name = find_column(list(table.columns), condition.column, "--where")
        kept &= _matches(Column.of(table, name), condition, reading) != condition.excludes
    asked = " and ".join(map(str, conditions))
    if not kept.any():
        raise InputError(f"no row has {asked}; loosen --where")
    reading.notes.append(
        f"{kept.sum():,} of {len(table):,} rows have {asked}, and the rest are left out"
    )
    return kept


def _conditions(where: Where) -> list[_Condition]:
    if isinstance(where, Mapping):
        return [
            _Condition(name, list(value) if is_sequence(value) or type(value) is set else [value])
            for name, value in where.items()
        ]
    conditions: dict[tuple[str, bool], _Condition] = {}
    for text in [where] if isinstance(where, str) else where or []:
        if not (found := _CONDITION.fullmatch(str(text))):
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not {text!r}")
        new = _Condition(found[1].strip(), [], found[2] == "!=")
        conditions.setdefault((fold(new.column), new.excludes), new).values.append(found[3])
    return list(conditions.values())


def _matches(column: Column, condition: _Condition, reading: Reading) -> np.ndarray:
    keys = column.cells.map(lambda cell: reading.spelled(_key(cell)))
    present = dict.fromkeys(keys.items)
    wanted: list[Any] = []
    for value in condition.values:
        # A comma lists values, unless a cell has that very text.
        listed = isinstance(value, str) and reading.spelled(_key(value)) not in present
        wanted += (reading.spelled(_key(v)) for v in (value.split(",") if listed else [value]))
    for key in (key for key in wanted if key not in present):
        some = ", ".join(map(quoted, list(present)[:10])) + (", ..." * (len(present) > 10))
        problem = f"no row has {quoted(key)} in column {column.name!r}, which holds {some}"
        if not condition.excludes and not any(other in present for other in wanted):
            raise InputError(f"{problem}; check --where, and give one for each column")
        others = [other for other in present if isinstance(other, str) and other not in wanted]
        is_slip = isinstance(key, str) and len(key) > 3 and get_close_matches(key, others, 1, 0.8)
        (reading.doubts if is_slip else reading.notes).append(problem)
    alike = set(map(loosely, wanted))
    if near := [key for key in present if key not in wanted and loosely(key) in alike]:
        reading.doubt_twins([*wanted, near[0]])
    return keys.flags(wanted.__contains__)


def _key(cell: Any) -> Any:
    """Equal for `1`, `1.0` and "1", for "0.5" and "0.50", and for `True` and "true"."""
    text = "" if cell is ABSENT else parsing.label(cell)
    return text.lower() if text.lower() in ("true", "false") else parsing.value(text)
