"""A sweep's table means what it says, however the sweep, or emcom, changes meanwhile."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

from emcom.agents import Hook
from emcom.agents.settings.ratio_pg import RatioSettings
from emcom.lab import sweep, train, write_report
from emcom.lab.sweeps.folder import SweepFolder
from emcom.lab.sweeps.jobs import Job
from emcom.lab.sweeps.runner import Placement
from emcom.metrics import InputError

pytestmark = pytest.mark.usefixtures("cells_in_process")
SMALL = {"env": "RefGame-v0", "learner": "ratio-pg", "eval_every": 2, "test_rounds": 9}


@pytest.fixture
def run(emcom, tmp_path):
    """`emcom sweep` into the folder `out`, in PyTorch unless told otherwise."""

    def command(*, flags=("--no-compile",), **values):
        steps = {} if "steps" in values.get("grid", {}) else {"steps": 4}
        (tmp_path / "sweep.toml").write_text(tomli_w.dumps(SMALL | steps | values))
        return emcom("sweep", "sweep.toml", "--out", "out", *flags)

    return command


def table():
    return pd.read_parquet("out/results.parquet")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def configs(folder, runs):
    return [tomllib.loads((folder / run / "config.toml").read_text("utf-8")) for run in runs]


@pytest.fixture
def improve_presets(monkeypatch):
    def improve(**changes):
        monkeypatch.setattr(RatioSettings, "preset", lambda *given: changes)

    return improve


@pytest.mark.parametrize(
    "grid, cause",
    [
        ({"hidden": [8, 9], "recipe": [{"hidden": 4}]}, "hidden and recipe both set hidden"),
        ({"a": [{"vocab-size": 5}, {}], "b": [{"vocab_size": 6}]}, "a and b both set vocab_size"),
        ({"recipe": [{"seed": 1}, {"seed": 2}]}, "seeds and recipe both set seed"),
        ({"device": ["cpu", "auto"]}, "differ only in device"),
    ],
)
def test_axes_that_would_override_each_other_are_refused(run, tmp_path, grid, cause):
    assert run(grid=grid).refused(cause)
    assert not (tmp_path / "out").exists()


def test_a_sweep_that_would_drop_finished_cells_is_refused(run, tmp_path):
    assert run(seeds=2, grid={"hidden": [4, 8]}).code == 0
    before = files(tmp_path / "out")
    for other in (
        {"seeds": 2, "grid": {"vocab_size": [5, 6]}},
        {"seeds": 2, "grid": {"hidden": [8, 16]}},
        {"seeds": 2, "grid": {"hidden": [4, 8]}, "noise": 0.1},
        {"seeds": 2, "grid": {"hidden": [4, 8]}, "steps": 2},
        {"seeds": 1, "grid": {"hidden": [4, 8]}, "steps": 8},
    ):
        assert run(**other).refused("holds another sweep", "new --out")
    assert files(tmp_path / "out") == before


def test_a_value_that_only_failed_may_be_dropped(run):
    assert "1 of 2 cells failed" in run(grid={"speaker": ["learn", "no-such-run"]}).err
    assert run(grid={"speaker": ["learn"]}).code == 0 and len(table()) == 1


def test_a_default_can_become_an_axis_and_is_not_trained_again(run, tmp_path):
    run(hidden=4)
    (first,) = table()["run"]
    assert run(hidden=4, grid={"vocab_size": [4, 5]}).code == 0
    assert table()["vocab_size"].tolist() == [4, 5] and table()["run"][0] == first
    assert len(list((tmp_path / "out/runs").iterdir())) == 2


@pytest.mark.xdist_group("compiled")
def test_each_cell_names_its_engine_and_a_mix_is_pointed_out(run):
    assert "warning" not in run(flags=()).err
    assert "1 cells were finished by the compiled engine" in run(seeds=2).err
    assert "column `engine`" in run(seeds=3, flags=()).err
    assert table()["engine"].tolist() == ["compiled", "batched", "compiled"]


@pytest.mark.xdist_group("compiled")
def test_the_engine_is_a_setting(run):
    assert run(engine="compiled", learner="gumbel", flags=()).refused("only the learner ratio-pg")
    assert run(engine="compiled").refused("compiling is turned off")
    assert "warning" not in run(grid={"engine": ["single", "compiled"]}, flags=()).err
    assert table()["engine"].tolist() == ["single", "compiled"]
    assert table()["run"].notna().all()


def test_settings_that_no_cell_reads_are_named_and_noted(run, tmp_path):
    errors = run(image_pool=2, grid={"encoder_size": [4, 8], "hidden": [4]}).err
    assert "image_pool has no effect on this sweep" in errors and "hidden has" not in errors
    assert "encoder_size has no effect on this sweep" in errors
    assert sorted(SweepFolder(tmp_path / "out").unused()) == ["encoder_size", "image_pool"]


STEADY = {"decay_share": 0.0, "patience": 0, "seeds": 2, "engine": "single"}


def test_raised_steps_go_on_from_the_finished_runs(run, tmp_path, monkeypatch):
    from emcom.agents.learners.ratio_pg import RatioPG

    run(**STEADY)
    earlier, steps, step = files(tmp_path / "out/runs"), [], RatioPG.step
    monkeypatch.setattr(RatioPG, "step", lambda self, n: steps.append(n) or step(self, n))
    assert run(**STEADY, steps=8).code == 0
    assert steps == [4, 5, 6, 7] * 2
    assert table()[["steps_trained", "extended_from"]].to_numpy().tolist() == [[8, 4]] * 2
    assert earlier.items() <= files(tmp_path / "out/runs").items()
    train("whole", **SMALL, steps=8, seed=1, decay_share=0.0, patience=0)
    further, whole = (pd.read_csv(f"{at}/history.csv") for at in (f"out/{table().run[1]}", "whole"))
    pd.testing.assert_frame_equal(further, whole)


def test_a_further_value_of_steps_is_trained_afresh(run):
    run(grid={"steps": [2]})
    assert run(grid={"steps": [2, 4]}).code == 0
    assert table()["steps_trained"].tolist() == [2, 4] and "extended_from" not in table()
    assert run(grid={"steps": [4]}).code == 0 and len(table()) == 2


@pytest.mark.xdist_group("compiled")
def test_compiled_cells_with_raised_steps_start_again(run):
    run(flags=())
    assert run(flags=(), steps=8).code == 0
    assert table()[["steps_trained", "engine"]].to_numpy().tolist() == [[8, "compiled"]]


def test_the_earlier_table_stands_until_the_raised_one_is_whole(run, tmp_path, monkeypatch):
    run(**STEADY)
    before = table()

    def interrupted(_, jobs, runs):
        yield jobs[0].run(runs)
        pd.testing.assert_frame_equal(SweepFolder(runs.parent).table(), before)  # As after a kill.
        raise KeyboardInterrupt

    def failing(_, jobs, runs):
        return (job.failed("no room") for job in jobs)

    with monkeypatch.context() as patch:
        patch.setattr(Placement, "run", failing)
        assert run(**STEADY, steps=8).refused("the table is as it was", "no room")
        patch.setattr(Placement, "run", interrupted)
        assert run(**STEADY, steps=8).code == 130
        pd.testing.assert_frame_equal(table(), before)
        patch.setattr(Placement, "run", failing)
        assert "1 of 2 cells failed" in run(**STEADY, steps=8).err
    assert run(**STEADY, steps=8).code == 0
    assert table()["extended_from"].tolist() == [4, 4]


def test_new_cells_keep_the_defaults_of_the_finished_ones(run, tmp_path, improve_presets):
    run(grid={"hidden": [4]})
    (first,) = configs(tmp_path / "out", table()["run"])
    improve_presets(learning_rate=0.5, weight_decay=0.25)
    assert "recipe" not in run(grid={"hidden": [4]}).err
    for growth in ({"seeds": 2}, {"seeds": 2, "steps": 6}):
        errors = run(grid={"hidden": [4, 8]}, **growth).err
        assert f"learning_rate {first['learning_rate']} (now 0.5)" in errors
        for config in configs(tmp_path / "out", table()["run"]):
            assert config | {"hidden": 4, "seed": 0, "steps": 4} == first
    assert run(grid={"hidden": [4, 8]}, learning_rate=0.5, **growth).refused("another sweep")


def test_new_cells_keep_the_defaults_of_a_run_that_was_killed(run, tmp_path, improve_presets):
    run()
    (tmp_path / "out/cells.jsonl").unlink()
    (tmp_path / "out" / table()["run"][0] / "summary.json").unlink()
    improve_presets(learning_rate=0.5)
    assert "(now 0.5)" in run(seeds=2).err
    first, second = configs(tmp_path / "out", table()["run"])
    assert second == first | {"seed": 1}


def test_a_sweep_that_gains_a_harder_game_keeps_its_recipe(run):
    run(vocab_size=5, grid={"attributes": [[3, 3]]})
    errors = run(vocab_size=5, grid={"attributes": [[3, 3], [5, 5]]}).err
    assert "goes on with the recipe that it began with" in errors and "64 (now 128)" in errors
    small, large = configs(Path("out"), table()["run"])
    assert large == small | {"attributes": [5, 5]}


def test_cells_that_tested_their_best_checkpoint_take_no_resets_beside_them(run):
    run(patience=0)
    assert run(patience=0, grid={"reset_every": [0, 2]}).refused("select_on last", "new --out")


@pytest.fixture
def confounded(root, tmp_path):
    """Of a release in which a `length_cost` brought GRUs in place of `pursuit`."""
    stored = root / "tests/stored/format-2/trained"
    folder = shutil.copytree(stored / "sweep", tmp_path / "out")
    return tomllib.loads((stored / "sweep.toml").read_text("utf-8")), folder


def test_each_point_of_a_stored_sweep_goes_on_with_its_own_networks(confounded):
    values, folder = confounded
    before = [record["settings"] for record in SweepFolder(folder).records().values()]
    with pytest.warns(UserWarning, match=r"network pursuit \(now gru\)"):
        grown = sweep(values | {"seeds": 3}, folder)
    assert grown["network"].tolist() == ["pursuit"] * 3 + ["gru"] * 3
    for then, now in zip(before[::2], configs(folder, grown["run"][2::3]), strict=True):
        assert {name: now[name] for name in then} == then | {"seed": 2}


def test_a_stored_sweep_that_is_confounded_says_so_and_takes_no_new_point(confounded, emcom):
    values, folder = confounded
    page = write_report(folder).read_text("utf-8")
    assert "Besides the axes, the cells differ in" in page and "network (pursuit, gru)" in page
    assert emcom("compare", folder, "--by", "length_cost").refused("network (pursuit and gru)")
    with pytest.raises(InputError, match="differ in more than their axes"):
        sweep(values | {"grid": {"length_cost": [0.0, 0.01, 0.1]}}, folder)


def test_a_released_sweep_with_run_folders_trains_further(root, tmp_path):
    stored = root / "tests/stored/format-1/trained"
    folder = shutil.copytree(stored / "sweep", tmp_path / "out")
    values, before = (
        tomllib.loads((stored / "sweep.toml").read_text("utf-8")),
        files(folder / "runs"),
    )
    further = sweep(values | {"steps": values["steps"] + 2}, folder)
    released = pd.read_parquet(stored / "sweep/results.parquet")["steps_trained"]
    assert further["steps_trained"].tolist() == released.replace(300, 302).tolist()
    assert further["extended_from"].max() == 300
    assert before.items() <= files(folder / "runs").items()


def test_a_cell_that_has_lost_its_settings_is_pointed_out(run, tmp_path):
    run()
    journal = tmp_path / "out/cells.jsonl"
    record = json.loads(journal.read_text())
    journal.write_text(json.dumps({k: v for k, v in record.items() if k != "settings"}))
    shutil.rmtree(tmp_path / "out/runs")
    assert "lost their run folders" in run(seeds=2).err


@pytest.mark.xdist_group("compiled")
def test_a_released_compiled_sweep_grows_as_it_began(root, tmp_path, improve_presets):
    folder = shutil.copytree(root / "tests/stored/format-1/study", tmp_path / "study")
    stored, released = SweepFolder(folder).sweep(), pd.read_parquet(folder / "results.parquet")
    first, *others = (folder / "cells.jsonl").read_text().splitlines(keepends=True)
    (folder / "cells.jsonl").write_text("".join(others))
    improve_presets(learning_rate=0.5, baseline="none")
    with pytest.warns(UserWarning, match=r"learning_rate 0.003 \(now 0.5\)"):
        again = sweep(stored.settings | {"grid": stored.grid, "seeds": stored.seeds}, folder)
    assert (again["engine"] == "compiled").all()
    assert again["cell"].tolist() == released["cell"].tolist()
    retrained = SweepFolder(folder).records()[json.loads(first)["cell"]]["results"]
    assert retrained["policy_mis"] == pytest.approx(
        json.loads(first)["results"]["policy_mis"], 1e-9
    )
    assert (
        SweepFolder(folder).records()[json.loads(first)["cell"]]["settings"]["baseline"]
        == "running"
    )


def test_a_study_with_other_settings_leaves_the_finished_one_alone(emcom, root, tmp_path):
    folder = shutil.copytree(root / "tests/stored/format-1/study", tmp_path / "study")
    (folder / ".lock").touch()
    before, words = files(folder), ["reproduce", "teaching", "--out", folder, "--quick"]
    assert emcom(*words, "--seeds", 2, "--steps", 100).refused("holds another sweep")
    assert files(folder).items() <= before.items() and (folder / "study.json").exists()


def test_a_sweep_runs_again_after_it_has_grown(run, tmp_path):
    small = SMALL | {"steps": 4, "grid": {"hidden": [4]}}
    first = sweep(small, "out", compiled=False)
    assert run(grid={"hidden": [4, 8], "vocab_size": [4, 5]}).code == 0
    whole = table()
    with pytest.warns(UserWarning, match="holds more than these cells"):
        pd.testing.assert_frame_equal(sweep(small, "out", compiled=False), first)
    assert "2 cells" in run(grid={"hidden": [8], "vocab_size": [4, 5]}).out
    pd.testing.assert_frame_equal(table(), whole)


def test_the_full_study_takes_the_place_of_the_quick_one(emcom, root, tmp_path, monkeypatch):
    folder = shutil.copytree(root / "tests/stored/format-1/study", tmp_path / "study")
    monkeypatch.setattr(Job, "run", lambda job, runs: job.failed("spared the training"))
    words = ["reproduce", "teaching", "--out", folder, "--seeds", 1, "--steps", 2]
    assert emcom(*words).refused("spared the training")
    assert set(pd.read_csv(folder / "results.csv")["hidden"]) == set(range(1, 9))


@pytest.mark.parametrize("study", ["capacity", "teaching"])
@pytest.mark.parametrize("flags", [("--engine", "single"), ("--network", "gru")])
def test_a_study_that_needs_the_compiled_engine_says_so_at_once(emcom, study, flags, tmp_path):
    result = emcom("reproduce", study, "--quick", "--out", "out", *flags)
    assert (
        result.refused("only the compiled engine", flags[0][2:]) and not (tmp_path / "out").exists()
    )


class Counting(Hook):
    calls = 0

    def after_step(self, run):
        self.calls += 1
        return {"calls": self.calls}


def test_each_cell_gets_a_hook_that_is_an_object_as_it_was_passed(tmp_path):
    runs = sweep(SMALL | {"steps": 2, "seeds": 2, "hooks": [Counting()]}, tmp_path / "out")["run"]
    curves = [pd.read_csv(tmp_path / "out" / run / "history.csv") for run in runs]
    assert [curve["hook/calls"].item() for curve in curves] == [1.5, 1.5]


def test_a_population_that_was_stored_as_selecting_on_seen_is_not_split_by_new_seeds(run, emcom):
    run(seeds=2, grid={"speakers": [2, 3]})
    journal = Path("out/cells.jsonl")
    journal.write_text(journal.read_text().replace('"select_on": "last"', '"select_on": "seen"'))
    run(seeds=3, grid={"speakers": [2, 3]})
    rows = emcom("compare", "out", "--by", "speakers", "--json").json["rows"]
    assert "select_on" not in table() and rows[0]["a_runs"] == 3


def test_a_stored_sweep_goes_on_though_a_new_one_would_be_refused(run, monkeypatch):
    mixed = {"select_on": "seen", "patience": 0, "grid": {"speakers": [1, 2]}}
    assert run(**mixed).refused("need select_on last") and not Path("out").exists()
    with monkeypatch.context() as patch:
        patch.setattr("emcom.lab.sweeps.grid.Sweep.check_together", lambda *_: None)
        run(**mixed)
    assert run(**mixed, seeds=2).code == 0
    assert table()["select_on"].tolist() == ["seen", "seen", "last", "last"]


def test_a_sweep_points_out_a_listener_that_cannot_name_held_out_objects(run):
    assert "set factored_guess" in run(grid={"holdout": [0.0, 0.25]}).err
