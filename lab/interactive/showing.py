"""A run as a notebook shows it: its table, and its figures."""

from typing import TYPE_CHECKING

from emcom.metrics.errors import InputError, unknown_name
from emcom.metrics.terminal.text_tables import Table

from ..analysis.lexicon import language_table
from ..analysis.markup import as_html
from ..analysis.results import Panel, Series
from ..analysis.uncertainty import Estimate
from ..runs.folder.run_folder import RunFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .run import Run

_KINDS = ("curves", "mis", "snapshots")


def as_page(run: "Run") -> str:
    folder, settings = RunFolder(run.path), run.settings
    facts = {"Game": settings["env"], "Learner": settings["learner"], "Seed": settings["seed"]}
    facts["Weights"] = f"of step {run.step:,}"
    notes = []
    if folder.finished:
        summary = run.summary
        facts["Converged"] = (
            f"{'yes' if summary['converged'] else 'no'}, {summary['steps']:,} steps"
        )
        for group, share in summary["accuracy"].items():
            constant = summary.get("constant_guess", {}).get(group)
            beside = "" if constant is None else f" (best constant guess {constant:.1%})"
            facts[f"Test accuracy, {group.replace('_', '-')}"] = f"{share:.1%}{beside}"
        notes = summary.get("advice", [])
    elif not folder.is_snapshot:
        notes = ["The run is not finished, and these are its best weights so far."]
    rows = [[name, str(value)] for name, value in facts.items()]
    language = [language_table(run.log)] if folder.finished or folder.is_snapshot else []
    return as_html([Table("Run", ["Folder", str(run.path)], rows), *language], notes)


def figure(run: "Run", kind: str) -> "Figure":
    from ..analysis.figures import chart_figure, panel_figure
    from ..report.curves import learning_curves
    from ..report.matrix import mis_heat_map
    from ..report.snapshots import snapshot_chart

    home = RunFolder(run.path).home
    if kind == "curves":
        home.summary()  # Says so if the run is not finished.
        return chart_figure(learning_curves(home))
    if kind == "mis":
        if (matrix := mis_heat_map(run.log)) is None:
            raise InputError("this run has no MIS; `emcom score` on it says why")
        return panel_figure(matrix)
    if kind == "snapshots":
        if (chart := snapshot_chart(home)) is None:
            raise InputError(f"{home.path} has too few snapshots; train it with snapshot_every")
        return chart_figure(chart)
    history = run.history.set_index("step")
    if kind not in history:
        raise unknown_name("plot", kind, [*_KINDS, *history.columns])
    points = {step: Estimate(value) for step, value in history[kind].dropna().items()}
    return panel_figure(Panel("", "step", kind, [Series.of("", points)]))
