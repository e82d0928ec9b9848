"""What the page of a sweep or of a study shows."""

from typing import Any

from emcom.metrics.errors import InputError

from ..analysis.figures import save_charts
from ..analysis.results import Findings
from ..studies import STUDIES
from ..studies.reproduction import StudyFolder
from ..sweeps.overview import axis_charts, overview


def sweep_content(folder: StudyFolder) -> dict[str, Any]:
    """Also saves the figures."""
    sweep, table = folder.sweep(), folder.table()
    errors = table["error"].dropna()
    if len(errors) == len(table):
        raise InputError(f"no cell of {folder.path} has finished; run its command again")
    cells = len(sweep.cases) * len(sweep.seeds)
    facts = {
        "Finished cells": f"{len(table) - len(errors):,} of {cells:,}",
        "Seeds": len(sweep.seeds),
    }
    findings = Findings()
    if folder.study_file.exists():
        name = folder.stored()["study"]
        facts = {"Study": f"{name}: {STUDIES.get(name, '')}"} | facts
        findings = folder.findings() or findings
    unused = folder.unused()
    charts = findings.charts + axis_charts(table, sweep, unused)
    saved = save_charts(charts, folder.path / "figures")
    return {
        "facts": facts,
        "findings": findings,
        "overview": overview(table, sweep, intervals=True, unused=unused),
        "unused": unused,
        "charts": charts,
        "drawn": {
            chart.name: [file.read_bytes() for file in files]
            for chart, files in zip(charts, saved, strict=True)
        },
        "errors": errors.value_counts().head(10).to_dict(),
        "settings": sweep.settings | sweep.grid,
    }
