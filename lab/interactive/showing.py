"""What a run stored, as a notebook shows it: data frames, a table and figures."""

from typing import TYPE_CHECKING

import pandas as pd

from emcom.metrics import read_episodes
from emcom.metrics.errors import InputError, unknown_name
from emcom.metrics.shares import percent_text
from emcom.metrics.terminal.text_tables import Table

from ..analysis.lexicon import language_table
from ..analysis.markup import as_html
from ..analysis.results import Panel, Series
from ..analysis.team_results import dialogue_tables, returns_table
from ..analysis.uncertainty import Estimate
from ..runs.folder import inputs
from ..runs.folder.run_folder import RunFolder
from ..storage.checkpoints import load_checkpoint

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KINDS = ("curves", "mis", "snapshots")


def stored_log(folder: RunFolder) -> pd.DataFrame:
    if not folder.is_snapshot:
        folder.summary()  # Says so if the run is not finished.
    return read_episodes(folder.episodes_file)


def stored_history(run: RunFolder) -> pd.DataFrame:
    if run.finished:
        return pd.read_csv(run.history_file)
    return pd.DataFrame(load_checkpoint(run.checkpoint())["progress"]["history"])


def as_page(folder: RunFolder, step: int) -> str:
    settings = folder.settings()
    facts = {"Game": settings["env"], "Learner": settings["learner"], "Seed": settings["seed"]}
    facts["Weights"] = f"of step {step:,}"
    notes, tables = [], list[Table]()
    if folder.finished:
        summary = folder.summary()
        if summary["converged"] is not None:
            verdict = "yes" if summary["converged"] else "no"
            facts["Converged"] = f"{verdict}, {summary['steps']:,} steps"
        tables += [returns_table(summary)] if "return" in summary else []
        for group, share in summary["accuracy"].items():
            constant = summary["constant_guess"].get(group)
            beside = "" if constant is None else f" (best constant guess {percent_text(constant)})"
            facts[f"Test accuracy, {group.replace('_', '-')}"] = percent_text(share) + beside
        for group, share in summary.get("noiseless_accuracy", {}).items():
            facts[f"Without the channel's noise, {group.replace('_', '-')}"] = percent_text(share)
        notes = summary["advice"]
    elif not folder.is_snapshot:
        notes = ["The run is not finished, and these are its best weights so far."]
    rows = [[name, str(value)] for name, value in facts.items()]
    if folder.finished or folder.is_snapshot:
        log = stored_log(folder)
        tables += dialogue_tables(log, 2, 12) if "sender" in log else [language_table(log)]
    return as_html([Table("Run", ["Folder", str(folder.path)], rows), *tables], notes)


def figure(folder: RunFolder, kind: str) -> "Figure":
    from ..analysis.figures import chart_figure, panel_figure
    from ..report.curves import learning_curves
    from ..report.matrix import mis_heat_map
    from ..report.snapshots import snapshot_chart

    home = folder.home
    if kind == "curves":
        home.summary()  # Says so if the run is not finished.
        return chart_figure(learning_curves(home))
    if kind in _KINDS and inputs.has_turns(folder):
        raise InputError(f"the plot {kind} is for games of one message; ask for curves")
    if kind == "mis":
        if (matrix := mis_heat_map(stored_log(folder))) is None:
            raise InputError("this run has no MIS; `emcom score` on it says why")
        return panel_figure(matrix)
    if kind == "snapshots":
        if (chart := snapshot_chart(home)) is None:
            raise InputError(f"{home.path} has too few snapshots; train it with snapshot_every")
        return chart_figure(chart)
    history = stored_history(home).set_index("step")
    if kind not in history:
        raise unknown_name("plot", kind, [*_KINDS, *history.columns])
    points = {step: Estimate(value) for step, value in history[kind].dropna().items()}
    return panel_figure(Panel("", "step", kind, [Series.of("", points)]))
