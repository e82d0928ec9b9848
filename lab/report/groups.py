"""The part of a page that shows a language. Each group of `--group-by` has its own."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from emcom.metrics import score_episodes
from emcom.metrics.io.names import Names
from emcom.metrics.scoring.whole_log import group_rows
from emcom.metrics.terminal.result_tables import dictionary_table
from emcom.metrics.terminal.text_tables import Table

from ..analysis.lexicon import concept_codes, language_table
from ..analysis.results import HeatMap
from .language import language_data, what_is_left_out, whole_language
from .matrix import attribute_names, mis_heat_map
from .samples import sample_table

MAX_LANGUAGES = 200
_MOST_POSITIONS, _CELLS = 64, 60_000


@dataclass(frozen=True)
class Language:
    name: str
    data: dict[str, Any]
    """For the page's script: the lexicon, and the sunbursts."""
    left_out: list[str]
    sample: Table | None
    """Similar meanings side by side, where the lexicon cannot list every concept."""
    rounds: Table
    dictionary: Table | None
    matrix: HeatMap | None
    shown_matrix: HeatMap | None


def languages(log: pd.DataFrame, group_by: Names = None) -> list[Language]:
    """The splits of a run are one language, unless they are asked for."""
    if not group_by:
        return [_language("", log, 1)]
    groups = list(group_rows(log, group_by, log.attrs.get("emcom", {})).items())[:MAX_LANGUAGES]
    return [_language(name, log.iloc[rows], len(groups)) for name, rows in groups]


def _language(name: str, log: pd.DataFrame, among: int) -> Language:
    entries, concepts = language_data(log, among), int(concept_codes(log).max()) + 1
    whole = log.drop(columns="split", errors="ignore")
    words = score_episodes(whole, only=["concept_best_match"]).get("dictionary")
    matrix = mis_heat_map(log)
    return Language(
        name,
        {"entries": entries, "whole": whole_language(log)},
        what_is_left_out(entries, log, concepts),
        language_table(log) if concepts > len(entries) else None,
        sample_table(log),
        dictionary_table(words, attribute_names(log)) if words else None,
        matrix,
        matrix and _corner(matrix, _CELLS // among),
    )


def _corner(matrix: HeatMap, cells: int) -> HeatMap:
    columns = matrix.columns[:_MOST_POSITIONS]
    rows = matrix.rows[: cells // len(columns)]
    values = [row[: len(columns)] for row in matrix.values[: len(rows)]]
    return replace(matrix, columns=columns, rows=rows, values=values)
