"""Each study reads tables that were made up to bear out all of its claims, or to refute them."""

import numpy as np
import pandas as pd
import pytest

from emcom.lab.studies import find_study
from emcom.lab.studies.capacity import teaching
from emcom.lab.studies.shared.study import Options

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "unclear"
both_ways = pytest.mark.parametrize("sign, verdict", [(1, HOLDS), (-1, FAILS)])


def verdicts(name, results, **options):
    """Each claim's verdict, where `results` gives a run's figures from its settings."""
    study = find_study(name)
    sweep = study.sweep(Options(**options))
    table = pd.DataFrame([cell.settings for case in sweep.cells() for cell in case])
    figures = pd.DataFrame([results(run) for run in table.itertuples()])
    numbers = figures.select_dtypes(float)
    figures[numbers.columns] += np.random.default_rng(0).normal(0, 1e-4, numbers.shape)
    figures = figures.join(figures.filter(regex="^accuracy_(un)?seen$").add_prefix("sampled_"))
    return {c.text: c.verdict for c in study.read(table.join(figures), sweep).claims}


def about(found, *words):
    return [verdict for text, verdict in found.items() if all(word in text for word in words)]


def kind(run):
    """0 for ref, 1 for setref and 2 for concept."""
    return 2 if "Concept" in run.env else int("SetRef" in run.env)


@pytest.fixture
def both_data_sets(tmp_path):
    return {"settings": {"data_dir": str(tmp_path)}}


def capacity_run(score, converged=True):
    return {"converged": converged, "policy_mis": score, "mis": score}


def as_in_the_capacity_paper(run):
    """Of 100 runs, 20 are perfect below hidden 20 and 3 above 40, where V is 4."""
    mean = 0.8 if run.hidden <= 20 else 0.75 if run.hidden <= 40 else 0.7
    share = (0.2 if run.hidden < 20 else 0.03) if run.vocab_size == 4 else 0.0
    return capacity_run(1.0 if run.seed < 100 * share else mean)


def test_capacity_holds_on_the_papers_figures():
    found = verdicts("capacity", as_in_the_capacity_paper)
    assert about(found, "mean MIS") == [HOLDS] * 12
    assert about(found, "V=4", "hidden 20", "% with") == [HOLDS] * 2
    assert about(found, "V=4", "above hidden 40") == [HOLDS] * 2
    assert about(found, "V=4", "chi-square") == [HOLDS] * 4
    for size, verdict in [(4, FAILS), (6, HOLDS), (10, HOLDS)]:  # V=4 has 101 of 1,100.
        assert found[f"V={size}, all runs: % with MIS > 0.99"] == verdict
    assert about(found, "V=10", "chi-square") == [UNCLEAR] * 4  # No run is high: nothing to test.


def test_capacity_fails_where_large_agents_are_the_compositional_ones():
    found = verdicts("capacity", lambda run: capacity_run(1.0 if run.hidden > 40 else 0.5))
    assert about(found, "mean MIS") + about(found, "% with") == [FAILS] * 22


@pytest.mark.parametrize("seeds, verdict", [(100, FAILS), (40, UNCLEAR)])
def test_no_dependence_refutes_capacity_only_with_the_papers_seeds(seeds, verdict):
    found = verdicts("capacity", lambda run: capacity_run(0.5 + run.seed % 2 / 2), seeds=seeds)
    assert about(found, "chi-square") == [verdict] * 12


def test_capacity_judges_converged_runs_apart():
    def results(run):
        if run.seed % 2:
            return capacity_run(0.9 if run.hidden <= 20 else 0.1, converged=False)
        return capacity_run(0.6 if run.hidden <= 20 else 0.7)

    found = verdicts("capacity", results)
    assert about(found, "converged runs", "is higher") == [FAILS] * 3
    assert about(found, "all runs", "is higher") == [HOLDS] * 3


@both_ways
def test_teaching(sign, verdict):
    def results(run):
        is_easy = run.hidden > 2 or (run.hidden == 2 and teaching.LANGUAGES["LA"] in run.speaker)
        curve = [0.1, 0.5 + sign * 0.05 * run.hidden + run.seed / 1e4]
        return {"converged": is_easy == (sign > 0), "accuracy_seen": curve[-1], "curve": curve}

    assert list(verdicts("teaching", results).values()) == [verdict] * 9


def generalization_run(gain):
    """`gain` makes the language more systematic and the game harder."""
    scores = dict.fromkeys(["sampled_ami", "rho_edit", "rho_hausdorff"], 0.4 + gain)
    scores |= {"accuracy_seen": 0.9, "accuracy_unseen": 0.75 - gain, "sampled_entropy": 4 - gain}
    return scores | {f"accuracy_on_{game}": 0.7 + gain for game in ("ref", "setref", "concept")}


@both_ways
def test_generalization_judges_each_data_set_on_its_own_runs(sign, verdict, both_data_sets):
    def results(run):
        return generalization_run(0.1 * kind(run) * (-sign if "Birds" in run.env else sign))

    found = verdicts("generalization", results, **both_data_sets)
    assert about(found, "ShapeWorld") == [verdict] * 12
    assert about(found, "Birds") == [FAILS if verdict == HOLDS else HOLDS] * 12


def test_a_gap_within_the_spread_of_seeds_decides_nothing():
    def results(run):
        return generalization_run(0.01 * kind(run) + 0.05 * run.seed)

    assert list(verdicts("generalization", results, data="shapeworld").values()) == [UNCLEAR] * 12


@both_ways
def test_channel_size(sign, verdict, both_data_sets):
    def results(run):
        size, game = sign * [5, 7, 102, 1002].index(run.vocab_size), sign * kind(run)
        # The paper's concept pairs fail at S on ShapeWorld, and at XL on Birds.
        start = 0.55 - 0.04 * sign - 0.01 * 3 * sign * ("Birds" in run.env)
        return {
            "accuracy_seen": start + 0.01 * size + 0.1 * (kind(run) < 2),
            "accuracy_unseen": 0.6 + 0.01 * size,
            "sampled_entropy": 4.0 + 0.5 * size - 0.5 * game,
            "sampled_ami": 0.5 - 0.05 * size + 0.1 * game,
            "rho_edit": 0.3 + 0.02 * size + 0.1 * game,
        }

    found = verdicts("channel-size", results, seeds=3, **both_data_sets)
    assert about(found, "ShapeWorld") == [verdict] * 12
    assert about(found, "Birds") == [verdict] * 11


@pytest.mark.parametrize("vocab_size, expected", [(5, [HOLDS, FAILS]), (1002, [FAILS, HOLDS])])
def test_channel_size_looks_for_failure_where_the_paper_did(vocab_size, expected, both_data_sets):
    def results(run):
        return {"accuracy_seen": 0.5 if (kind(run), run.vocab_size) == (2, vocab_size) else 0.9}

    found = verdicts("channel-size", results, seeds=3, **both_data_sets)
    assert about(found, "fails to learn") == expected  # ShapeWorld, then Birds


@pytest.mark.parametrize(
    "shapes, shift, verdict", [(0.995, 0.02, HOLDS), (0.985, 0.03, FAILS), (0.5, -0.03, FAILS)]
)
def test_ideal_language(shapes, shift, verdict, tmp_path):
    def results(run):
        seen, unseen = (0.793 + shift, 0.706 + shift) if "Birds" in run.env else (shapes, shapes)
        return {"accuracy_seen": seen, "accuracy_unseen": unseen}

    found = verdicts("ideal-language", results, captions=str(tmp_path))
    assert list(found.values()) == [verdict] * 6


@pytest.mark.parametrize(
    "share_of_tolerance, verdict", [(0.9, HOLDS), (-0.9, HOLDS), (1.1, FAILS), (-1.1, FAILS)]
)
def test_cross_entropy(share_of_tolerance, verdict, both_data_sets):
    def results(run):
        change = share_of_tolerance * (run.single_target is True)
        scores = dict.fromkeys(["sampled_ami", "rho_edit"], 0.3 + 0.1 * change)
        return scores | {"sampled_entropy": 5 + 0.5 * change}

    assert list(verdicts("cross-entropy", results, **both_data_sets).values()) == [verdict] * 6


@both_ways
def test_acre(sign, verdict):
    ranks = {"own": 2, "same_concept": 2, "acre": 1, "acre_likeliest": 3}
    ranks |= {"closest_concept": 0, "any_concept": -1, "random": 2}

    def results(run):
        # Seeds differ by more than languages do, so only a paired comparison can tell.
        return {
            f"{language}/{figure}/{part}": 0.4 + 0.1 * run.seed + 0.01 * sign * rank
            for language, rank in ranks.items()
            for figure in ("accuracy", "bleu1")
            for part in ("train", "test")
        }

    assert list(verdicts("acre", results).values()) == [verdict] * 10
