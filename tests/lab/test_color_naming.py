"""The colour chips, the survey's namings, and the study that sets pairs beside them."""

import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from emcom.envs import color_chips, make_game, wcs_namings
from emcom.envs.worlds.colors.chips import as_rgb
from emcom.lab import write_report
from emcom.lab.analysis.chip_maps import chip_map, word_colors
from emcom.lab.studies import color_naming
from emcom.lab.studies.shared.study import Options
from emcom.metrics import ib_bound, ib_efficiency, least_informative_prior

pytestmark = pytest.mark.xdist_group("colors")  # They share the bound.
SURVEY = Path(__file__).parents[3] / "shared/data/wcs"
LAB = color_chips().lab


def survey_text():
    """Language 1 says NA for dark chips and nan for light ones. Language 2 has too few answers."""
    lines = [
        f"1\t{speaker}\t{chip}\t{'*' if speaker == 6 else 'NA' if light < 50 else 'nan'}"
        for speaker in range(1, 7)
        for chip, light in enumerate(LAB[:, 0], start=1)
    ]
    return "\n".join([*lines, "2\t1\t1\tA"]) + "\n"


def test_the_chips_have_the_published_distances_and_fill_the_chart():
    assert np.percentile(pdist(LAB), [20, 50, 80]) == pytest.approx([41.9, 65.8, 86.3], abs=0.3)
    chart = chip_map("", **word_colors(np.eye(330)))
    assert [sum(map(bool, row)) for row in chart.colors] == [1, *[41] * 8, 1]
    assert sum(map(bool, np.ravel(chip_map("", **word_colors(np.eye(330)[:, 30:])).colors))) == 300
    # The red, the blue and the white of sRGB.
    known = np.array([[53.24, 80.09, 67.2], [32.3, 79.19, -107.86], [100, 0, 0]])
    assert as_rgb(known).tolist() == [[255, 0, 0], [0, 0, 255], [255, 255, 255]]


def test_the_game_shows_chips_that_lie_apart():
    game = make_game("ColorNaming-v0", min_distance=86.3)
    rounds = game.deal(np.random.default_rng(0), 5_000)
    shown, asked = (game.observe(view)["objects"] for view in (rounds.speaker, rounds.listener))
    assert np.allclose(shown[:, 0], LAB[rounds.concept]) and len(set(rounds.concept)) == 330
    assert np.linalg.norm(asked[:, 0] - asked[:, 1], axis=1).min() >= 86.3 - 1e-4


@pytest.mark.skipif(not SURVEY.is_dir(), reason="needs the World Color Survey's namings")
def test_the_surveys_languages():
    namings = list(wcs_namings(SURVEY).values())
    found = [ib_efficiency(naming, LAB) for naming in namings]
    assert len(found) == 102 and ib_bound(LAB).most_accuracy == pytest.approx(4.8291, abs=5e-5)
    assert (found[0].complexity, found[0].accuracy) == pytest.approx((1.2364, 1.0017), abs=5e-5)
    assert found[0].loss == pytest.approx(0.193, abs=5e-4)
    assert np.mean([f.loss for f in found]) == pytest.approx(color_naming.PEOPLES_LOSS, abs=5e-4)
    # Zaslavsky et al. (2018) have 0.18 +- 0.07, at a beta near 1.03, with a prior like this one.
    prior = least_informative_prior(dict(enumerate(namings)))
    losses, betas = np.array(
        [[f.loss, f.beta] for f in (ib_efficiency(n, LAB, prior) for n in namings)]
    ).T
    assert (losses.mean(), losses.std(), np.median(betas)) == pytest.approx(
        (0.18, 0.07, 1.03), abs=0.015
    )


@pytest.mark.parametrize(
    "name, content",
    [
        ("term.txt", survey_text().encode()),
        ("term.txt", survey_text().replace("\n", "\r\n").encode("utf-16")),
        ("term.csv", survey_text().replace("\t", ";").encode("utf-8-sig")),
        ("term.txt", survey_text().replace("NA", "Na.", 1).encode()),
        ("term.txt.xz", lzma.compress(survey_text().encode())),
    ],
    ids=["plain", "windows", "spreadsheet", "retyped", "packed"],
)
def test_a_users_copy_is_checked_and_kept(name, content, emcom, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert "2 languages, 1 with" in emcom("data", "wcs", "--from", name, "--out", "kept").out
    assert emcom("data", "wcs", "--url", (tmp_path / name).as_uri(), "--out", "kept").code == 0
    (naming,) = wcs_namings(tmp_path / "kept").values()
    assert list(naming) == ["NA", "nan"] and (naming["NA"] == 5 * (LAB[:, 0] < 50)).all()


@pytest.mark.parametrize(
    "text, words",
    [
        ("language\tspeaker\tchip\tterm\n" + survey_text(), "line 1 has 'language'"),
        (survey_text() + "1\t1\t331\tA\n", "line 1982 has '331', which is no chip"),
        ("1\tE\t29\n2\tC\t23\n", "3 columns"),
        (survey_text().partition("1\t5\t1\t")[0], "no language has 5 answers"),
    ],
    ids=["header", "chip", "columns", "cut"],
)
def test_another_layout_is_refused_and_nothing_is_kept(text, words, emcom, tmp_path):
    (tmp_path / "term.txt").write_text(text)
    assert emcom("data", "wcs", "--from", "term.txt", "--out", "kept").refused(words)
    assert not (tmp_path / "kept").exists()


def test_a_kept_copy_is_not_replaced_by_another(emcom, tmp_path):
    (tmp_path / "term.txt").write_text(survey_text())
    (tmp_path / "other.txt").write_text(survey_text().replace("NA", "B"))
    assert emcom("data", "wcs", "--from", "other.txt", "--out", ".").refused("holds other answers")
    assert emcom("data", "wcs", "--url", (tmp_path / "gone").as_uri()).refused("--from")


@pytest.mark.usefixtures("cells_in_process")
def test_the_study_runs_without_people_and_adds_them_later(emcom, tmp_path, monkeypatch):
    words = ["reproduce", "color-naming", "--quick", "--workers", 1, "--out", "study", "--json"]
    with monkeypatch.context() as patch:
        patch.setattr("emcom.lab.analysis.figures.save_charts", lambda *_: None)
        alone = emcom(*words).json
    assert any("languages are left out" in note for note in alone["notes"])
    (tmp_path / "term.txt").write_text(survey_text())
    both = emcom(*words, "--data-dir", "term.txt").json
    *pairs, people = both["tables"][0]["rows"]
    assert pairs == alone["tables"][0]["rows"] and not any("left out" in n for n in both["notes"])
    dark = (LAB[:, 0] < 50).mean()
    expected = -dark * np.log2(dark) - (1 - dark) * np.log2(1 - dark)
    assert people[0] == "people" and float(people[5]) == pytest.approx(expected, abs=1e-3)
    assert (tmp_path / "study/figures/chips.png").exists()
    assert "mean colour of its word" in write_report(tmp_path / "study").read_text("utf-8")


@pytest.mark.parametrize("sign, verdict", [(1, "holds"), (-1, "does not hold")])
def test_the_verdicts_follow_the_data(sign, verdict):
    sweep, rng = color_naming.STUDY.sweep(Options()), np.random.default_rng(0)

    def figures(settings):
        blend = settings.get("temperature", 0) - (settings["learner"] == "reinforce")
        complexity = 3 + sign * (blend / 10 - settings.get("min_distance", 65.8) / 100)
        return {
            "complexity": complexity + rng.normal(0, 0.01),
            "ib_loss": rng.normal(0.25 - sign / 10, 0.01),
        }

    cells = [cell for case in sweep.cells() for cell in case]
    table = pd.DataFrame(
        {"cell": c.id, "seed": c.settings["seed"]} | figures(c.settings) for c in cells
    )
    assert [claim.verdict for claim in color_naming.STUDY.read(table, sweep).claims] == [
        verdict
    ] * 8
