"""What the studies share that compare a few named conditions, seed by seed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcom.agents.settings.base import LearnerSettings
from emcom.envs.log import log_arrays
from emcom.metrics import score_values
from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Panel, Series
from ...analysis.uncertainty import Estimate, mean_of
from ...runs.config import resolve
from ...runs.folder.run_folder import RunFolder
from ...runs.tasks import playing
from ...runs.tasks.summary import language_scores, score_functions
from ...sweeps.grid import Sweep
from .study import Options

Values = dict[str, Any]
Groups = dict[str, pd.DataFrame]
"""Each condition's runs, with the seed as their index."""

PLAIN = {
    **dict.fromkeys(["layer_norm", "skip_connection"], False),
    **dict.fromkeys(["input_std", "weight_decay", "decay_share", "max_grad_norm"], 0.0),
    "patience": 0,
}
"""Takes back what emcom's presets add to a network and to its optimiser."""
PLAIN_REINFORCE = PLAIN | {"learner": "reinforce", "entropy_fade": 0.0, "entropy_cap": 1.0}
# REINFORCE for both agents on a reward of 1 or 0. Ours is then 2 or 0, so the papers' entropy
# weights of 0.1 and 0.05 are doubled.
BOTH_BY_REWARD = PLAIN | {
    "learner": "ratio-pg",
    "turn_length": 0,
    "baseline": "failure",
    "repeats": 1,
    "speaker_entropy": 0.2,
    "listener_entropy": 0.1,
    "learning_rate": 1e-3,
}
INTERVALS = "Intervals are 95%. A difference is taken seed by seed, with Student's interval."


def sweep_of(
    options: Options, settings: Values, cases: list[Values], seeds: int, quick_seeds: int = 2
) -> Sweep:
    """The study spells out its recipe, so its runs take nothing from a learner's `paper` preset."""
    options.check_not_plain()
    options.check_free("env", *(name for case in cases for name in case))
    settings = {"env": "RefGame-v0"} | settings | options.settings
    return replace(options, preset="fast").sweep(settings, {"case": cases}, seeds, quick_seeds)


def steps_of(options: Options, usual: Any) -> int:
    """For a study that works out other settings from `steps`."""
    return LearnerSettings(steps=options.settings.get("steps", usual)).steps


def grouped(table: pd.DataFrame, sweep: Sweep, name: Callable[[Values], str]) -> Groups:
    """`name` tells a condition from the settings in which it differs from the others."""
    return {
        name(case): table[table["cell"].isin([cell.id for cell in cells])].set_index("seed")
        for case, cells in zip(sweep.cases, sweep.cells(), strict=True)
    }


def name_in(cases: Mapping[str, Values]) -> Callable[[Values], str]:
    """For `grouped`, in a study that lists its conditions by their names."""
    return lambda case: next(name for name, own in cases.items() if own == case)


def column(runs: pd.DataFrame, name: str) -> pd.Series:
    """NaN for each run that lacks the score."""
    return runs.reindex(columns=[name])[name].astype(float)


def over_members(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """With a population's means in place of the figures of its first pair."""
    means = {name: column(table, f"population_{name}") for name in names}
    return table.assign(**{name: means[name].fillna(column(table, name)) for name in names})


def gain(runs: pd.DataFrame, over: pd.DataFrame, name: str) -> Estimate:
    """Runs of one seed start from the same weights, so they are compared in pairs."""
    return mean_of(column(runs, name) - column(over, name))


def means_table(title: str, groups: Groups, headings: Mapping[str, str]) -> Table:
    """`headings` has the title of each column. One that ends in % is given in percent."""
    rows = [
        [
            condition,
            str(len(runs)),
            *(
                mean_of(column(runs, key), key).text(text.endswith("%"))
                for key, text in headings.items()
            ),
        ]
        for condition, runs in groups.items()
    ]
    return Table(title, ["Condition", "Seeds", *headings.values()], rows)


def means_panel(title: str, groups: Groups, name: str, *references: Series) -> Panel:
    means = {condition: mean_of(column(runs, name)) for condition, runs in groups.items()}
    return Panel(title, "", "", [Series.of("ours", means), *references], score=name)


def course_and_end(run: Path, **columns: str) -> Values:
    """Some of a run's curves, each under its keyword, their `curve_steps`, and its last figures."""
    table = pd.read_csv(RunFolder(run).history_file)
    curves = {
        name: [None if np.isnan(value) else round(value, 4) for value in column(table, key)]
        for name, key in columns.items()
    }
    return {"curve_steps": table["step"].tolist()} | curves | _at_the_end(run)


def _at_the_end(run: Path) -> Values:
    """A stored sweep may go on testing best checkpoints, which do not compare with last ones."""
    from ...runs.training.players import load_last_pair

    config, summary = RunFolder(run).config(), RunFolder(run).summary()
    if summary["best_step"] == summary["steps"]:
        return {}
    game, pair = config.game, load_last_pair(run)
    played = playing.play(game, pair, playing.deal_test(game, config.learner.test_rounds))
    log = log_arrays(game, config.run.env, played).without("split")
    shares = {f"accuracy_{k}": v for k, v in playing.accuracy_by_group(game, played).items()}
    return shares | score_values(language_scores(game, pair, log, score_functions(config)))


def mean_curve(label: str, runs: pd.DataFrame, name: str, unit: float = 1) -> Series:
    """The mean of a curve that `course_and_end` read, over steps that are counted in `unit`s."""
    if runs.empty:
        return Series.of(label, {})
    places = np.array(runs["curve_steps"].iloc[0]) / unit
    by_step = zip(*runs[name], strict=True)
    return Series.of(label, dict(zip(places, map(mean_of, by_step), strict=True)))


def departures(settings: Values, paper: Values) -> list[str]:
    """A note that lists where a study's settings are not the authors'."""
    ours, theirs = (resolve({"env": "RefGame-v0"} | each).values() for each in (settings, paper))
    changed = [
        f"{name} {ours[name]} ({theirs[name]})"
        for name in paper
        if ours.get(name, theirs[name]) != theirs[name] and not name.startswith(("eval_", "test_"))
    ]
    lead = "These runs differ from `--preset paper`, whose values are in brackets"
    return [f"{lead}: {', '.join(changed)}."] if changed else []
