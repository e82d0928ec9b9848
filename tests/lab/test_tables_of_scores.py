"""What sweep tables, the sample of a language and a report's scores show."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from emcom.lab import write_report
from emcom.lab.analysis.lexicon import language_table, lexicon
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.sweeps.grid import Sweep
from emcom.lab.sweeps.overview import axis_charts, overview
from emcom.metrics import InputError

SWEEP = Sweep({"env": "RefGame-v0"}, {"hidden": [4, 8]}, [0, 1])


def results(**columns):
    cells = [cell for case in SWEEP.cells() for cell in case]
    base = {"cell": [cell.id for cell in cells], "hidden": [4, 4, 8, 8], "error": None}
    return pd.DataFrame(base | {"accuracy_seen": 1.0, "topsim": 0.9, "mis": 0.8} | columns)


def test_a_sweep_leads_with_distinct_rho_and_gives_mis_its_chance_level():
    table = results(
        topsim_distinct=0.5, mis_chance=0.7, mean_length=2.0, tre=0.1, mine=[1, 3, 5, 5]
    )
    means = overview(table, SWEEP)
    assert dict(zip(means.headings, means.rows[0], strict=True)) == {
        **{"hidden": "4", "Seeds": "2", "Seen accuracy": "1.000"},
        **{"Rho (distinct)": "0.500", "MIS": "0.800", "MIS by chance": "0.700"},
        "mine": "2.000",
    }
    panels = {panel.title: panel for panel in axis_charts(table, SWEEP)[0].panels}
    assert [(s.reference, s.y) for s in panels["MIS"].series] == [
        (False, [0.8] * 2),
        (True, [0.7] * 2),
    ]
    assert "mine" in panels


def test_a_sweeps_intervals_stay_in_range_and_a_population_gets_its_means():
    means = {"population_accuracy_seen": 0.5, "population_tre": 1.0, "population_mine": 2.0}
    table = overview(results(accuracy_seen=[1, 0.9, 1, 1], **means), SWEEP, intervals=True)
    cells = dict(zip(table.headings, table.rows[0], strict=True))
    assert cells["Seen accuracy"] == "0.950 [0.315, 1.000]"
    assert [name for name in cells if "population" in name] == [
        "Seen accuracy, population mean",
        "mine, population mean",
    ]


def test_a_released_sweep_says_that_its_rho_is_over_all_pairs():
    means = overview(results(), SWEEP)
    assert means.headings[-3:] == ["Rho (all pairs)", "MIS", "MIS by chance"]
    assert means.rows[0][-3:] == ["0.900", "0.800", "n/a"]


def test_a_mean_over_some_of_the_runs_says_so():
    rows = overview(results(ami=[None, 0.0, 0.5, 0.7]), SWEEP).rows
    assert [row[-1] for row in rows] == ["0.000 (1 of 2)", "0.600"]


def test_an_axis_that_nothing_reads_is_marked():
    assert overview(results(), SWEEP, unused=["hidden"]).headings[0] == "hidden (unused)"
    chart = axis_charts(results(), SWEEP, ["hidden"])[0]
    assert (chart.name, chart.title) == ("by-hidden", "Scores by hidden (unused)")


def log_of_objects(sizes, objects):
    meanings = np.stack(np.unravel_index(objects, sizes), axis=1)
    columns = {name: list(meanings) for name in ("meaning", "message", "guess")}
    log = pd.DataFrame({"concept": [str(tuple(m)) for m in meanings.tolist()]} | columns)
    log.attrs["emcom"] = {"env": "RefGame-v0", "guess": "meaning"}
    return log


@pytest.mark.parametrize("sizes", [(100, 100), (10,) * 6])
def test_a_large_language_is_shown_by_objects_that_are_alike(sizes):
    log = log_of_objects(sizes, np.random.default_rng(0).permutation(np.prod(sizes))[:10_000])
    table = language_table(log)
    assert "a sample of 16 from 10,000" in table.title and len({row[0] for row in table.rows}) == 16
    assert all(re.findall(r"\d+", meant) == said.split() for meant, said, _ in table.rows)
    runs = np.array([row[1].split() for row in table.rows]).reshape(4, 4, -1)
    changes = runs[:, 1:] != runs[:, :-1]
    assert changes.sum(axis=2).mean() < 1.5 and changes.any(axis=(0, 1)).sum() >= 2


def test_a_cut_lexicon_covers_the_whole_game():
    entries = lexicon(log_of_objects((100, 100), np.arange(10_000)))
    assert len(entries) == 1_000 and len({name.split(",")[0] for name in entries}) > 90
    assert {entry.accuracy for entry in entries.values()} == {1}


def test_a_runs_report_has_further_scores_groups_and_the_users_own(trained, tmp_path):
    folder = RunFolder(shutil.copytree(trained, tmp_path / "run"))
    summary = folder.summary()
    summary["metrics"]["gone_with_the_notebook"] = 0.4321
    folder.write_summary(summary)
    page = write_report(folder.path, group_by="concept,step", permutations=2).read_text("utf-8")
    main, further = page.split("<summary>Further scores")
    assert "Topographic rho (distinct)" in main and "(all pairs)" not in main
    assert (
        "gone_with_the_notebook</span></th><td>0.432</td>" in main
        and "concept=(0, 0), step=" in main
    )
    assert "Topographic rho (all pairs)" in further and "Dictionary" in main


def test_a_sweeps_report_refuses_the_flags_of_a_log(root):
    with pytest.raises(InputError, match="--group-by is for a run or a log"):
        write_report(root / "tests/stored/format-1/study", group_by="split")
