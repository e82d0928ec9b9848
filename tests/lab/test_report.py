import re
import shutil

import numpy as np
import pandas as pd
import pytest

from emcom.lab import train, write_report
from emcom.lab.analysis.lexicon import message_text
from emcom.lab.report.language import prefix_tree
from emcom.lab.storage.spreadsheets import write_csv

SCRIPT = "</script><script>alert(1)</script>"


def concepts_listed(page):
    return page.locator("#lexicon button").all_inner_texts()


def sunburst_labels(page):
    return sorted(page.locator("#sunburst text:not(.centre)").all_text_contents())


def test_the_search_and_the_picker_work(visit, trained, emcom, tmp_path):
    assert emcom("report", shutil.copytree(trained, tmp_path / "run")).code == 0
    page = visit(tmp_path / "run/report.html")
    message = pd.read_parquet(trained / "episodes.parquet")["message"][5]
    assert len(concepts_listed(page)) == 9 and page.locator(".matrix").is_visible()
    assert (
        "Chance" in page.inner_text("main") and page.get_by_alt_text("Validation accuracy").count()
    )
    page.fill("#search", "(2,")
    assert concepts_listed(page) == ["(2, 0)", "(2, 1)", "(2, 2)"]
    page.fill("#search", f"{message[0]} {message[1]}")
    assert concepts_listed(page) == ["(1, 2)"]
    page.select_option("#picker", label="(1, 2)")
    assert sunburst_labels(page) == sorted(map(str, message))


@pytest.mark.parametrize("game_id", ["ShapeWorldConcept-v0", "BirdsSetRef-v0"])
def test_a_set_game_shows_its_rounds(visit, game_id, tiny, tmp_path):
    train(tmp_path, **tiny(game_id, test_rounds=60, noise=0.5))
    page, log = visit(write_report(tmp_path)), pd.read_parquet(tmp_path / "episodes.parquet")
    captions = page.locator("figcaption").all_inner_texts()
    assert [caption.split(" (")[0] for caption in captions] == log["concept"][:6].tolist()
    assert concepts_listed(page) == sorted(set(log["concept"]))
    for caption, said, received in zip(captions, log["message"], log["received"], strict=False):
        assert caption.endswith(f"said {message_text(said)}, received {message_text(received)}")


def test_a_users_text_stays_text(visit, emcom, tmp_path):
    symbols = ["<b>x</b>", "=1+1", "$\\frac$"]
    log = pd.DataFrame(
        {"label": [SCRIPT, "=1+1", "{{7*7}}"], "said": symbols, "split": [SCRIPT, "a", "a"]}
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    flags = "--concept label --message said --no-chars --literal"
    assert emcom("report", "log.csv", *flags.split()).code == 0
    page = visit(tmp_path / "log.report.html")
    assert concepts_listed(page) == [SCRIPT, "=1+1", "{{7*7}}"]
    page.click("#lexicon button")
    assert sunburst_labels(page) == ["<b>x</b>"]


def test_a_grouped_report_keeps_its_groups_apart(visit, emcom, tmp_path):
    meanings = [(shape, size) for shape in ("dot", "bar") for size in (9, 10)]
    words = {"neat": ["ka", "ki", "ma", "mi"], "turned": ["po", "to", "pe", "te"]}
    rows = [(name, *m, w) for name in words for m, w in zip(meanings, words[name], strict=True)]
    pd.DataFrame(rows, columns=["lab", "Shape", "Size", "Word"]).to_csv(tmp_path / "log.csv")
    flags = ["--meaning", "Shape,Size", "--message", "Word", "--chars", "--group-by", "lab"]
    assert emcom("report", "log.csv", *flags, "--permutations", 2).code == 0
    page = visit(tmp_path / "log.report.html")
    for name, matrix, word_for_dot in [("neat", "1001", "k"), ("turned", "0110", "o")]:
        page.select_option("#group", label=name)
        assert concepts_listed(page) == ["bar 9", "bar 10", "dot 9", "dot 10"]
        assert page.locator("#lexicon code").all_inner_texts() == words[name][2:] + words[name][:2]
        assert set(sunburst_labels(page)) == set("".join(words[name]))
        assert page.locator(".matrix td:visible").all_inner_texts() == [f"{n}.00" for n in matrix]
        assert f"{word_for_dot}\tShape\tdot\t100%\t100%" in page.inner_text(".dictionary:visible")
    assert "Position in the message" in page.inner_text(".matrix:visible")
    for query, found in {"pe": ["bar 9"], "T": ["bar 10", "dot 9", "dot 10"], "ka": []}.items():
        page.fill("#search", query)
        assert concepts_listed(page) == found
    page.locator("#sunburst path").first.dispatch_event("click")
    assert sunburst_labels(page) == ["e", "o"]

    def paper():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.emulate_media(color_scheme="dark")
    assert visit(tmp_path / "log.report.html") and paper() == "rgb(26, 26, 26)"
    page.click("#theme")
    assert paper() == "rgb(255, 255, 255)"


def test_exported_text_is_no_formula(tmp_path):
    write_csv(
        tmp_path / "a.csv", pd.DataFrame({"=x": ["=1+1", " @a", "<script>"], "n": [-1, 2, 3]})
    )
    assert (tmp_path / "a.csv").read_text().split("\n") == [
        "'=x,n",
        "'=1+1,-1",
        "' @a,2",
        "<script>,3",
        "",
    ]


@pytest.mark.xdist_group("compiled")
@pytest.mark.usefixtures("cells_in_process")
def test_a_study_shows_its_verdicts_and_each_axis(visit, emcom, tmp_path):
    flags = ["--quick", "--seeds", 2, "--steps", 200, "--out", "study", "--workers", 1, "--json"]
    claims = emcom("reproduce", "teaching", *flags).json["claims"]
    page = visit(write_report(tmp_path / "study"))
    assert page.locator("[data-verdict]").all_inner_texts() == [c["verdict"] for c in claims]
    assert page.get_by_alt_text("Convergence rate, all runs, by hidden").count() == 1
    stems = ["by-hidden", "by-speaker", "figure-8"]
    assert sorted(file.stem for file in tmp_path.glob("study/figures/*.pdf")) == stems


def test_the_prefix_tree_keeps_the_commonest_with_their_parents():
    tree = prefix_tree({("a", "b"): 3, ("a",): 2, ("c", "d"): 1, (): 4}, most=3)
    assert tree == [(0, "a", 5), (1, "b", 3), (0, "c", 1)]


def test_a_log_of_200_000_rounds_stays_under_15_mb(visit, tmp_path):
    rng = np.random.default_rng(0)
    messages = list(rng.integers(1000, size=(200_000, 20)))
    log = pd.DataFrame(
        {"concept": rng.integers(312, size=200_000).astype(str), "message": messages}
    )
    log.to_parquet(tmp_path / "log.parquet")
    page = write_report(tmp_path / "log.parquet")
    assert page.stat().st_size < 15_000_000 and len(concepts_listed(visit(page))) == 312
    assert re.search(r"commonest messages: [\d,]+ of 200,000", page.read_text("utf-8"))
