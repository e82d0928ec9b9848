"""The result of `score_episodes` or `summarize_runs`, as findings for a report."""

from typing import Any

from emcom.metrics.result_tables import score_table as score_table
from emcom.metrics.result_tables import tables_and_notes

from .results import Findings


def score_findings(scores: dict[str, Any], everything: bool = False) -> Findings:
    tables, notes = tables_and_notes(scores, everything)
    return Findings(tables=tables, notes=notes)
