import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from emcom.lab import compare, sweep, train, write_report
from emcom.lab.comparing.permutations import p_values
from emcom.metrics import InputError


def welch(a, b, axis):
    return abs(stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic)


def test_the_figures_are_scipys():
    rng = np.random.default_rng(0)
    a = pd.DataFrame(rng.normal(size=(6, 2)), columns=["mine", "mean_length"])
    b = pd.DataFrame(rng.normal(1, 2, size=(5, 2)), columns=a.columns)
    for row in compare(a, b).table.itertuples():
        first, second = a[row.score], b[row.score]
        interval = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
        assert (row.low, row.high) == pytest.approx(interval)
        exact = stats.permutation_test((first, second), welch, alternative="greater")
        assert row.p == pytest.approx(exact.pvalue) and row.p_adjusted >= row.p
        wins = (second, first) if row.score == "mine" else (first, second)
        assert row.chance_of_improvement == pytest.approx(stats.mannwhitneyu(*wins).statistic / 30)


def test_convergence_rates_have_newcombes_interval():
    """The first example of Newcombe (1998): 56 of 70 against 48 of 80."""
    a, b = (pd.DataFrame({"converged": np.arange(n) < k}) for k, n in [(48, 80), (56, 70)])
    (row,) = compare(a, b).to_json()["rows"]
    assert (row["low"], row["high"]) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert row["differs"]


def like_real_runs(rng, count):
    """A fifth of the runs fail, which moves several scores at once. The others are skewed."""
    failed = rng.random(count) < 0.2
    tied = [1.0 - failed, 1 - 0.4 * failed, rng.normal(0.6 - 0.3 * failed, 0.01)]
    missing = np.where(failed, np.nan, rng.normal(size=count))
    return np.column_stack([*tied, missing, *rng.exponential(size=(3, count)) ** 2])


@pytest.mark.parametrize("sizes", [(5, 5), (3, 14)])
def test_with_no_true_difference_one_is_found_at_most_about_one_time_in_twenty(sizes):
    rng = np.random.default_rng(0)
    tests = [p_values(*(like_real_runs(rng, size) for size in sizes)) for _ in range(600)]
    assert 0.025 < np.mean([test.adjusted.min() <= 0.05 for test in tests]) < 0.07
    assert np.mean([test.alone.min() <= 0.05 for test in tests]) > 0.12


def test_the_values_of_an_axis_share_the_level():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"size": np.repeat([16, 4, 8], 5), "rho": rng.normal(size=15)})
    runs["rho"] += 10 * (runs["size"] == 16)
    table = compare(runs, by="size").table
    assert table[["a", "b", "differs"]].values.tolist() == [
        ["size=4", "size=8", False],
        ["size=4", "size=16", True],
    ]
    assert table["p_adjusted"][1] == pytest.approx(2 * 2 / 252)
    assert set(compare(runs, by="size", baseline=16).table["a"]) == {"size=16"}


def test_a_difference_is_starred_only_after_allowing_for_the_other_tests():
    """Four runs a side that do not overlap have p = 2 / 70, which a second test takes past 5%."""
    low, high = [0.1, 0.2, 0.3, 0.4], [0.6, 0.7, 0.8, 0.9]
    runs = pd.DataFrame({"size": np.repeat([1, 2, 3], 4), "rho": [*low, *high, *low]})
    assert compare(runs[:8], by="size").table["differs"].tolist() == [True]
    of_values = compare(runs, by="size").table
    assert of_values["p"][0] == pytest.approx(2 / 70) and not of_values["differs"].any()

    rng = np.random.default_rng(0)
    a, b = (pd.DataFrame(rng.normal(size=(4, 20))).add_prefix("noise") for _ in range(2))
    of_scores = compare(a.assign(rho=low), b.assign(rho=[0.45, 0.6, 0.7, 0.9])).table
    assert of_scores["p"].iloc[-1] == pytest.approx(2 / 70) and not of_scores["differs"].iloc[-1]


def test_too_few_runs_and_runs_without_a_score_are_named():
    a = pd.DataFrame({"converged": [True, True, False], "rho": [0.1, 0.2, 0.0]})
    result = compare(a, a.assign(rho=a["rho"] + 9), converged_only=True)
    assert not result.table["differs"].any() and "at least 4 on each side" in result.notes[0]
    assert "0.150 (2 runs)" in repr(result)
    with pytest.raises(InputError, match="2 or more runs on each side"):
        compare(a, a[:1])


def test_rounding_error_is_no_difference():
    a = pd.DataFrame({"mis": [1 - 2e-9] * 5, "entropy": [1e-16] * 5, "tiny": [1e-8] * 5})
    table = compare(a, a.assign(mis=1 - 1e-9, entropy=0.0, tiny=2e-8)).table
    assert table["differs"].tolist() == [False, False, True]
    assert table["chance_of_improvement"].tolist() == [0.5, 0.5, 1]


def test_a_users_text_stays_text():
    runs = pd.DataFrame({"kind": ["<b>5%_$", "\\input{x}"] * 4, "a&b": [1.0, -2.0] * 4})
    result = compare(runs, by="kind")
    assert "<b>5" not in result._repr_html_() and "&lt;b&gt;5" in result._repr_html_()
    latex = result.to_latex()
    assert r"\input" not in latex and r"5\%\_\$" in latex and r"a\&b & 1.000 & $-$2.000" in latex
    (axes,) = result.plot("a&b").axes
    assert [1.0, -2.0] in [list(line.get_ydata()) for line in axes.lines]


def test_a_sweep_is_compared_within_its_other_axes(emcom, tiny, cells_in_process, tmp_path):
    settings = tiny("RefGame-v0", steps=2, engine="single", learner="reinforce")
    del settings["hidden"], settings["resnet_weights"]
    grid = {"hidden": [8, 4], "channel": [{"vocab_size": 3}, {"vocab_size": 5}]}
    table = sweep(settings | {"grid": grid, "seeds": 2}, tmp_path / "sweep")
    asked = ["--scores", "accuracy_seen", "--json"]
    rows = emcom("compare", "sweep", "--by", "hidden", *asked).json["rows"]
    means = table.groupby(["vocab_size", "hidden"])["accuracy_seen"].mean()
    assert {row["within"]: row["difference"] for row in rows} == pytest.approx(
        {f"vocab_size={size}": means[size, 8] - means[size, 4] for size in (3, 5)}
    )
    from_table = compare(table, by="hidden", scores="accuracy_seen").to_json()["rows"]
    assert json.dumps(from_table) == json.dumps(rows)
    from_runs = emcom("compare", "sweep/runs", "--by", "hidden", *asked).json["rows"]
    assert sorted(from_runs, key=lambda row: row["within"]) == list(map(pytest.approx, rows))
    (row,) = emcom("compare", "sweep", "--by", "channel", "--where", "hidden=4", *asked).json[
        "rows"
    ]
    assert row["difference"] == pytest.approx(means[5, 4] - means[3, 4])
    assert emcom("compare", "sweep", "--by", "hiden").refused("did you mean 'hidden'")
    assert emcom("compare", "sweep", "--by", "noise").refused("what varies is hidden, vocab_size")
    assert emcom("compare", "sweep", "sweep/runs").refused("given twice")


def test_two_sets_of_run_folders(emcom, tiny, tmp_path):
    for name, hidden in [("small", 4), ("large", 8)]:
        for seed in range(2):
            train(f"{name}/{seed}", **tiny("RefGame-v0", steps=2, hidden=hidden, seed=seed))
    shown = emcom("compare", "small", "large").out
    assert "A is small (2 runs), and B is large" in shown and "differ in hidden (4 and 8)" in shown
    assert re.search(r"Convergence rate +0.000 +0.000", shown)
    assert emcom("compare", "small/0", "small/1", "--vs", "large/*", "--json").json["rows"]
    assert emcom("compare", "small", "large", "--latex").out.endswith("\\end{tabular}\n")
    assert emcom("compare", "small/0", "large/0").refused("train more seeds")
    assert emcom("compare", "small", "nowhere").refused("found no run at nowhere")
    shutil.copytree("small/0", "small/copy")
    assert "a seed twice" in emcom("compare", "small", "large").out


def test_a_released_sweep_is_compared(root):
    folder = root / "tests/stored/format-1/trained/sweep"
    stored = pd.read_csv(folder / "results.csv")
    (row,) = compare(folder, by=stored.columns[0], scores="topsim").to_json()["rows"]
    means = stored.groupby(stored.columns[0])["topsim"].mean()
    assert sorted([row["a_mean"], row["b_mean"]]) == pytest.approx(sorted(means))


@pytest.fixture
def two_runs(tiny, tmp_path):
    def trained(name, **given):
        small = {
            "env": "RefGame-v0",
            "steps": 2,
            "eval_rounds": 9,
            "test_rounds": 9,
            "vocab_size": 5,
        }
        for seed in range(2):
            train(tmp_path / name / str(seed), seed=seed, **small | given)
        return tmp_path / name

    return trained


@pytest.mark.parametrize(
    "a, b, confound",
    [
        ({"attributes": [3, 4]}, {"attributes": [4, 4]}, "learner (ratio-pg and gumbel)"),
        ({}, {"temperature": 3}, "learner (ratio-pg and gumbel)"),
        ({}, {"reset_every": 1}, "select_on (seen and last)"),
        ({"network": "mlp"}, {"network": "gru", "reset_every": 1}, "patience (3 and 0), select_on"),
        (
            {"learner": "gumbel", "temperature": 1.5},
            {"learner": "reinforce", "attributes": [5, 5]},
            "patience (3 and 0)",
        ),
        ({"attributes": [5, 5]}, {"env": "SetRefGame-v1"}, None),
        ({}, {"hidden": 8, "holdout": 0.2}, None),
        ({}, {"learner": "reinforce"}, None),
        ({}, {"network": "gru"}, None),
        ({}, {"preset": "paper"}, None),
        ({"patience": 0, "select_on": "last"}, {"reset_every": 1}, None),
    ],
    ids=str,
)
def test_runs_that_a_preset_set_apart_are_refused(a, b, confound, two_runs, emcom):
    words = ["compare", two_runs("a", **a), two_runs("b", **b), "--json"]
    if confound:
        assert emcom(*words).refused(confound, "a preset chose", "--allow-confounds")
        assert emcom("compare", words[2], words[1]).refused("a preset chose")
        words.append("--allow-confounds")
    assert "The two sides differ in" in " ".join(emcom(*words).json["notes"])


def test_runs_with_no_record_of_what_was_given_are_judged_by_their_game(two_runs):
    sides = [two_runs("a"), two_runs("b", attributes=[4, 4]), two_runs("c", hidden=8)]
    for side in sides:
        for record in side.glob("*/inputs.json"):
            record.unlink()
    assert len(compare(sides[0], sides[2]).table)
    for other in (sides[1], two_runs("d", temperature=3)):
        with pytest.raises(InputError, match="a preset may have chosen"):
            compare(sides[0], other)


def test_a_repeated_run_knows_what_was_chosen_for_the_first(two_runs, emcom):
    first = two_runs("first") / "0/config.toml"
    for seed in range(2):
        assert emcom("train", "--config", first, "--seed", seed, "--out", f"again/{seed}").code == 0
    assert emcom("compare", "again", two_runs("large", attributes=[4, 4])).refused("preset chose")


def test_what_an_axis_brings_along_is_a_column_and_is_named(emcom, cells_in_process, tmp_path):
    small = {"env": "RefGame-v0", "learner": "gumbel", "steps": 2, "seeds": 2, "test_rounds": 9}
    table = sweep(small | {"grid": {"network": ["mlp", "gru"]}}, tmp_path / "sweep")
    assert table["weight_decay"].tolist() == [0.1, 0.1, 0.5, 0.5] and "hidden" not in table
    assert pd.read_csv(tmp_path / "sweep/results.csv")["layer_norm"].tolist()[1:3] == [False, True]
    page = write_report(tmp_path / "sweep").read_text("utf-8")
    assert "Along with network, the cells differ in" in page and "weight_decay (0.1, 0.5)" in page
    for source in (table, tmp_path / "sweep"):
        assert "weight_decay" not in set(compare(source, by="network").table["score"])


def test_large_values_keep_their_differences():
    def row(a, b):
        return compare(pd.DataFrame({"x": a}), pd.DataFrame({"x": b})).table.iloc[0]

    assert row([1, 2, 3, 4, 5, 1e8], range(11, 17))["chance_of_improvement"] == pytest.approx(5 / 6)
    for start in (1e7, 1e7 + 0.5, 1e12):
        near = start + np.array([0, 0, 1, 1, 0, 1])
        assert row(near, near + 2)["p"] < 0.01
