"""The studies of populations, resets, generations, lengths and compositionality."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from emcom.lab import train
from emcom.lab.runs.config import resolve
from emcom.lab.studies import find_study
from emcom.lab.studies.compositionality import pooled_correlation
from emcom.lab.studies.shared.conditions import course_and_end, gain
from emcom.lab.studies.shared.study import Options
from emcom.lab.sweeps.records import score_columns
from emcom.metrics.errors import InputError

PAPERS = ["compositionality", "zipf", "ease-of-teaching", "iterated-learning", "population"]


def findings_of(name, figures, **options):
    """What a study reads from invented runs, whose `figures` follow from their settings."""
    study, rng = find_study(name), np.random.default_rng(0)
    sweep = study.sweep(Options(**options))
    sweeps = [sweep, *study.side_sweeps(Options(**options)).values()]
    rows = [
        {"cell": cell.id} | cell.settings | figures(cell.settings, rng.normal(0, 0.001))
        for each in sweeps
        for case in each.cells()
        for cell in case
    ]
    return study.read(pd.DataFrame(rows), sweep)


def verdicts(findings):
    return "".join({"holds": "+", "unclear": "?"}.get(c.verdict, "-") for c in findings.claims)


@pytest.mark.parametrize("name", [*PAPERS, "interventions"])
@pytest.mark.usefixtures("cells_in_process")
def test_each_study_runs_in_its_quick_form(name, emcom, tmp_path, monkeypatch):
    monkeypatch.setattr("emcom.lab.analysis.figures.save_charts", lambda *_: None)
    flags = ["--quick", "--seeds", 1, "--workers", 1, "--out", "study", "--json"]
    flags += {"interventions": ["--steps", 12], "population": ["--steps", 2]}.get(name, [])
    # From large weights even an untrained speaker says several messages, so that rho has a value.
    findings = emcom("reproduce", name, *flags, "--init-std", 1).json
    assert pd.read_csv(tmp_path / "study/results.csv")["error"].isna().all()
    assert all(row[1] == "1" and row[2] != "n/a" for row in findings["tables"][0]["rows"])
    assert all(claim["verdict"] == "unclear" for claim in findings["claims"])
    assert any("differ from `--preset paper`" in note for note in findings["notes"]) == (
        name in PAPERS
    )


@pytest.mark.parametrize("name", PAPERS)
def test_a_paper_preset_is_accepted_and_adds_nothing(name):
    sweep = find_study(name).sweep(Options(preset="paper", seeds=1))
    sweep.check()
    for config in (resolve(sweep.settings | case) for case in sweep.cases):
        learner = config.learner
        assert not (learner.layer_norm or learner.skip_connection or learner.weight_decay)
        assert not (learner.decay_share or learner.patience or learner.max_grad_norm)


def test_a_study_can_start_from_another_seed_and_gives_audiences_a_share_of_them():
    study, options = find_study("ease-of-teaching"), Options(first_seed=100, seeds=20)
    assert study.sweep(options).seeds == list(range(100, 120))
    found = {s.cases[0]["listeners"]: s.seeds for s in study.side_sweeps(options).values()}
    assert found == {2: [100, 101, 102, 103, 104], 10: [100, 101]}


def test_the_interventions_have_one_game_and_one_budget():
    sweep = find_study("interventions").sweep(Options(settings={"steps": "2400"}))
    configs = [resolve(sweep.settings | case) for case in sweep.cases]
    assert len(sweep.seeds) == 50 and len(configs) == 7
    budgets = {
        (c.game.model_dump_json(), c.learner.steps / c.society.speakers, c.learner.patience)
        for c in configs
    }
    assert budgets == {(configs[0].game.model_dump_json(), 2_400, 0)}
    with pytest.raises(InputError, match="no paper preset"):
        find_study("interventions").sweep(Options(preset="paper"))


@pytest.mark.parametrize("end, expected", [(0.95, "+++"), (0.7, "++-"), (0.4, "---")])
def test_the_verdicts_on_iterated_learning_follow_the_data(end, expected):
    def figures(settings, noise):
        last = (end if "generations" in settings else 0.5) + noise
        curves = {"curve_steps": [1, 2], "rho_curve": [0.5, last], "unseen_curve": [0, 0]}
        return curves | {"pearson_rho": last}

    assert verdicts(findings_of("iterated-learning", figures)) == expected


@pytest.mark.parametrize("effect, expected", [(1, "+" * 14), (-1, "----+" + "-" * 6 + "++-")])
def test_the_verdicts_on_ease_of_teaching_follow_the_data(effect, expected):
    def figures(settings, noise):
        speed = 0.5 + noise + effect * settings.get("speaker", "").startswith("language:aa ab ac")
        curves = {"curve_steps": [1], "rho_curve": [0], "accuracy_curve": [speed]}
        listeners = settings.get("listeners", 1)
        published = 0.59 if "reset_every" in settings else 0.51 + 0.02 * (listeners > 1)
        if "stagger_resets" in settings:
            published = 0.57 if listeners == 2 else 0.56
        rho = 0.51 + noise + effect * (published - 0.51)
        return curves | {"topsim_with_self": rho, "accuracy_seen": 0.97 + noise}

    assert verdicts(findings_of("ease-of-teaching", figures)) == expected


def test_the_verdicts_on_populations_follow_the_data():
    def as_published(settings, noise):
        size = settings.get("speakers", 1) * ("speed_spread" in settings)
        ratio = np.log(settings.get("speaker_speed", 1) / settings.get("listener_speed", 1))
        return dict.fromkeys(
            ["topsim_distinct", "synchronisation"], 0.5 + (size + ratio) / 50 + noise
        )

    def otherwise(settings, noise):
        size = settings.get("speakers", 1) * (-1 if "speed_spread" in settings else 1)
        speed = settings.get("speaker_speed", 1) * settings.get("listener_speed", 1)
        return dict.fromkeys(["topsim_distinct", "synchronisation"], size / 50 + speed / 5 + noise)

    assert verdicts(findings_of("population", as_published)) == "+++++"
    assert verdicts(findings_of("population", otherwise)) == "-----"


@pytest.mark.parametrize("sign, expected", [(1, "+++++"), (-1, "-----")])
def test_the_verdicts_on_lengths_follow_the_data(sign, expected):
    def figures(settings, noise):
        slope = sign * (1 if "length_cost" in settings else -1) + noise
        length = 4 + sign * (1.5 - len(settings.get("losses", "").split())) + noise
        return {"lengths": (3 + slope * np.linspace(0, 1, 50)).tolist(), "mean_length": length}

    assert verdicts(findings_of("zipf", figures)) == expected


@pytest.mark.parametrize("slope, expected", [(1, "++"), (-1, "--")])
def test_the_verdicts_on_the_size_of_the_input_follow_the_data(slope, expected):
    def figures(settings, noise):
        unseen = {5: 0.6, 10: 0.7, 20: 0.95}[settings["attributes"][0]]
        return {"accuracy_seen": 1.0, "accuracy_unseen": 0.5 + slope * (unseen - 0.5) + noise}

    findings = findings_of("compositionality", figures)
    assert findings.claims[0].text.startswith("2 x 20 generalises better than 2 x 5")
    assert first_number(findings.claims[0].ours) == pytest.approx(35 * slope, abs=0.5)
    assert verdicts(findings)[:2] == expected


def first_number(text):
    return float(text.split()[0])


def test_the_gains_of_interventions_are_over_none_and_over_a_whole_population():
    gains = {"hidden": -0.1, "reset_every": 0.2, "generations": 0.3, "speakers": 0.05}
    gains |= {"weight_decay": 0.15}
    scores = ["topsim_distinct", "mis", "accuracy_unseen", "accuracy_seen", "mis_chance"]

    def figures(settings, noise):
        changed = [name for name in gains if settings.get(name, 0) not in (0, 64)]
        level = 0.5 + sum(gains[name] for name in changed) + noise
        if "speakers" not in changed:
            return dict.fromkeys(scores, level)
        return dict.fromkeys(scores, 0.0) | {f"population_{name}": level for name in scores}

    _, table = findings_of("interventions", figures).tables
    found = {row[0]: list(map(first_number, row[1:])) for row in table.rows}
    names = ["small capacity", "resets", "generations", "population", "weight decay"]
    for name, expected in zip(names, gains.values(), strict=True):
        assert found[name] == pytest.approx([expected, expected, 100 * expected], rel=0.06)


def test_a_sweeps_columns_are_means_over_a_populations_pairs_and_speakers():
    population = {
        "meetings": [[0, 0], [0, 1], [1, 1]],
        "accuracy_by_group": {"seen": [[0.9, 0.6], [0.0, 0.3]]},
        "speakers": [{"mis": 0.2}, {"mis": 0.6}],
    }
    summary = {"converged": True, "steps": 1, "accuracy": {"seen": 0.9}, "metrics": {"mis": 0.2}}
    columns = score_columns(summary | {"population": population})
    assert columns["population_accuracy_seen"] == pytest.approx(0.6)
    assert (columns["population_mis"], columns["mis"]) == pytest.approx((0.4, 0.2))


def test_a_correlation_is_taken_within_groups():
    rng = np.random.default_rng(0)
    one = pd.DataFrame({"a": (a := rng.normal(size=30)), "b": a + rng.normal(size=30)})
    alone = pooled_correlation([one], "a", "b")
    assert alone.mean == pytest.approx(stats.spearmanr(one["a"], one["b"]).statistic)
    assert pooled_correlation([one, one + 100], "a", "b").mean == pytest.approx(alone.mean)

    def unrelated():
        groups = [pd.DataFrame(rng.normal(at, size=(20, 2)), columns=["a", "b"]) for at in (0, 9)]
        return pooled_correlation(groups, "a", "b")

    assert (
        0.88
        <= np.mean([found.low < 0 < found.high for found in (unrelated() for _ in range(100))])
        < 1
    )


def test_a_gain_is_paired_by_seed():
    first, second = pd.DataFrame({"x": [1, 5, 9.5, 7]}), pd.DataFrame({"x": [0, 3, 9]})
    found, paired = gain(first, second[::-1], "x"), stats.ttest_rel(first["x"][:3], second["x"])
    assert (found.low, found.high) == pytest.approx(paired.confidence_interval())


def test_a_plain_run_is_compared_at_its_last_step(tmp_path):
    def forget(run):
        if run.step == 150:
            run.learner.new_agent("speaker")

    settings = {"env": "RefGame-v0", "learner": "gumbel", "steps": 150, "test_rounds": 9}
    summary = train(tmp_path / "run", **settings, hooks=forget)
    found = course_and_end(tmp_path / "run", curve="accuracy/seen")
    assert found["accuracy_seen"] == pytest.approx(found["curve"][-1], abs=1e-3)
    assert found["accuracy_seen"] < summary["accuracy"]["seen"]
