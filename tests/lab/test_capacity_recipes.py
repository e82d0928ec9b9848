import numpy as np
import pandas as pd
import pytest
from scipy import stats

from emcom.lab import reproduce
from emcom.lab.analysis import figures
from emcom.lab.studies import find_study
from emcom.lab.studies.capacity.recipe_design import RECIPES
from emcom.lab.studies.capacity.recipe_effects import Contrast, contrasts, holm
from emcom.lab.studies.shared.study import Options
from emcom.lab.sweeps.folder import SweepFolder

STUDY = find_study("capacity-recipes")


def pretend(sweep, lead, seed=0):
    """Runs with MIS about 0.7, and for small agents `lead(row)` more."""
    cases = pd.DataFrame(sweep.cases).assign(lead=lambda cases: cases.apply(lead, axis=1))
    table = cases.merge(pd.DataFrame({"seed": sweep.seeds}), how="cross")
    noise = np.random.default_rng(seed).normal(0, 0.03, len(table))
    mis = 0.7 + table["lead"] * (table["hidden"] == 16) + noise
    return table.assign(converged=True, policy_mis=mis, policy_mis_at_target=mis)


def test_holm_on_worked_values():
    assert holm([0.01, 0.04, 0.03, 0.005], 4) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.3, 0.01], 5) == pytest.approx([1, 0.05]) and holm([], 0) == []


def test_the_plan_is_as_it_was_fixed():
    sweep = STUDY.sweep(Options())
    assert (len(RECIPES), len(sweep.cases), sweep.seeds) == (216, 2 * 108, list(range(80)))
    assert sweep.settings["preset"] == "paper"


def test_each_test_reads_its_own_runs_and_its_own_stopping_rule():
    table = pretend(STUDY.sweep(Options(quick=True, seeds=30)), lambda row: 0.01)
    table["converged"] = table["seed"] < np.where(table["init_std"] == 1, 9, 20)
    table["policy_mis_at_target"] = (table["policy_mis"] ** 2).where(table["converged"])
    for (recipe, population), test in contrasts(table).items():
        runs = table[table["init_std"] == recipe.settings()["init_std"]]
        runs = runs[runs["converged"]] if population == "converged runs" else runs
        mis = runs["policy_mis"] ** (1 + (runs["converged"] & (recipe.stopping == "stop early")))
        welch = stats.ttest_ind(*(mis[runs["hidden"] == h] for h in (16, 100)), equal_var=False)
        assert test.is_tested == (len(runs) >= 20)
        assert not test.is_tested or test.p == pytest.approx(welch.pvalue)


@pytest.mark.parametrize(
    "at_first, again, verdicts",
    [
        (0.1, 0.1, ["holds", "does not hold", "holds", "holds"]),
        (0.3, 0.3, ["holds", "does not hold", "does not hold", "does not hold"]),
        (0.15, 0.0, ["unclear", "does not hold", "unclear", "does not hold"]),
        (-0.1, None, ["does not hold"] * 4),
    ],
)
def test_only_an_effect_that_returns_on_new_seeds_counts(at_first, again, verdicts):
    sweep = STUDY.sweep(Options(quick=True, seeds=40))
    table = pretend(sweep, lambda row: at_first if row["init_std"] == 1 else -0.1)
    second = STUDY.follow_up(table, sweep)
    if again is None:
        assert second is None
    else:
        assert [case["init_std"] for case in second.cases] == [1, 1]
        assert len(second.seeds) == 200 and not set(second.seeds) & set(sweep.seeds)
        table = pd.concat([table, pretend(second, lambda row: again, seed=1)], ignore_index=True)
    assert [claim.verdict for claim in STUDY.read(table, sweep).claims] == verdicts * 2


@pytest.mark.xdist_group("compiled")
@pytest.mark.usefixtures("cells_in_process")
def test_the_quick_study_repeats_a_recipe_and_trains_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(Contrast, "shows_effect", property(lambda test: test.p == best[0]))
    monkeypatch.setattr(figures, "save_charts", lambda charts, folder: None)
    best = [None]

    def run():
        findings = reproduce("capacity-recipes", tmp_path, quick=True, batch_size=32)
        lines = [len(f.read_text().splitlines()) for f in sorted(tmp_path.rglob("cells.jsonl"))]
        return findings, lines

    assert run()[1] == [60]
    best[0] = next(iter(contrasts(SweepFolder(tmp_path).table(details=True)).values())).p
    findings, lines = run()
    assert lines == [60, 100] and run() == (findings, lines)
    for chart in findings.charts:
        figures.chart_figure(chart)
    assert [chart.name for chart in findings.charts] == ["specification-curve", "confirmation"]
