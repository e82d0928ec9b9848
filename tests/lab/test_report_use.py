"""A page as it is used: searched, scrolled on a phone, left and returned to, printed, and dark."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from emcom.lab import write_report
from emcom.lab.report import sweep_page
from emcom.metrics.terminal.text_tables import Table

A4 = {"width": 700, "height": 1000}


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """The page of 12 x 12 objects with long messages. One of 300 rounds on (0, 0) goes wrong."""
    meanings = [[0, 0]] * 299 + [[a, b] for a in range(12) for b in range(12)]
    messages = [[f"s{a}", f"t{b}"] * 20 for a, b in meanings]
    log = pd.DataFrame({"meaning": meanings, "message": [["odd"], *messages[1:]]})
    log["guess"], log["concept"] = [[1, 1], *meanings[1:]], [str(tuple(m)) for m in meanings]
    log.to_parquet(file := tmp_path_factory.mktemp("objects") / "log.parquet")
    return write_report(file, permutations=0)


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    words = {"north": ["ka", "ki"], "<b>south</b>": ["po", "to"], "west": ["kam", "to"]}
    rows = [
        (n, "dot", size, w) for n in words for size, w in zip(("big", "wee"), words[n], strict=True)
    ]
    file = tmp_path_factory.mktemp("groups") / "log.csv"
    pd.DataFrame(rows, columns=["lab", "Shape", "Size", "Word"]).to_csv(file, index=False)
    reading = {"meaning": "Shape,Size", "message": "Word", "chars": True}
    return write_report(file, group_by="lab", permutations=0, **reading)


@pytest.fixture(scope="module")
def run_page(trained, tmp_path_factory):
    return write_report(trained, tmp_path_factory.mktemp("page"))


def concepts_listed(page):
    return page.locator("#lexicon button").all_inner_texts()


def wait_for_layout(page):
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")


def test_one_round_in_300_is_not_rounded_away(visit, objects):
    row = visit(objects).locator("#lexicon tr").first
    assert re.findall(r"[\d.]+%", row.inner_text()) == ["99.7%", "0.3%", "99.7%"]


def test_values_with_commas_find_their_concept(visit, objects, groups):
    page = visit(objects)
    for query in ("1,2", "1, 2", "(1,2)", "[1 , 2]"):
        page.fill("#search", query)
        assert concepts_listed(page) == ["(1, 2)"]
    page.fill("#search", "1,1")
    assert concepts_listed(page) == ["(1, 1)"]
    visit(groups).fill("#search", "dot,we")
    assert concepts_listed(page) == ["dot wee"]


def test_a_search_points_to_the_groups_that_have_the_word(visit, groups):
    page = visit(groups)
    pointers = {"ka": "Also found in west.", "to": "but found in <b>south</b>; west."}
    for query, pointer in pointers.items():
        page.fill("#search", query)
        assert page.inner_text("#elsewhere").endswith(pointer)
    page.click("#elsewhere button")
    assert page.input_value("#group") == "<b>south</b>" and concepts_listed(page) == ["dot wee"]
    for query in ("dot", "nowhere", ""):
        page.fill("#search", query)
        assert page.locator("#elsewhere").is_hidden()


def test_the_menus_agree_with_the_page_after_going_back(visit, groups, objects):
    page = visit(groups)
    page.select_option("#group", label="west")
    page.select_option("#picker", label="dot wee")
    page.fill("#search", "to")
    visit(objects).go_back()
    wait_for_layout(page)
    group, concept = page.locator("option:checked").all_inner_texts()
    rounds = "2 rounds" if concept == "all concepts together" else "1 round"
    assert page.locator("#sunburst .centre").all_text_contents() == [rounds]
    listed = 1 if page.input_value("#search") else 2
    assert page.inner_text("#found") == f"{listed} of 2 concepts in {group}."
    # A browser that keeps the page alive may still set a menu, with no event but this one.
    page.evaluate("picker.selectedIndex = 1; dispatchEvent(new Event('pageshow'))")
    assert page.locator("#sunburst .centre").all_text_contents() == ["1 round"]


def test_a_box_that_scrolls_shows_that_it_does(visit, objects):
    page = visit(objects)
    wait_for_layout(page)

    def shaded(box, edge):
        return page.eval_on_selector(box, f"e => getComputedStyle(e, '{edge}').content") != "none"

    assert page.inner_text(".tall + .hint") == "Scroll down for more rows."
    assert page.inner_text(".heat + .hint") == "Scroll sideways for more columns."
    assert shaded(".tall", "::after") and shaded(".heat", "::before")
    assert not shaded(".tall", "::before") and not shaded(".heat", "::after")
    page.eval_on_selector(".heat .scroll", "box => box.scrollLeft = box.scrollWidth")
    page.fill("#search", "1,2")
    wait_for_layout(page)
    assert not shaded(".heat", "::before") and not shaded(".tall", "::after")
    assert page.locator(".tall + .hint").is_hidden()


def test_row_names_stay_on_a_phone(visit, root, tmp_path, monkeypatch):
    names = [[size, "a_learner_with_a_long_name_" + kind] for size in ("8", "16") for kind in "ab"]
    rows = [[*name, *["0.500 [0.250, 0.750]"] * 8] for name in names]
    table = Table("Means", ["hidden", "learner", *"abcdefgh"], rows)
    monkeypatch.setattr(sweep_page, "overview", lambda *_, **__: table)
    monkeypatch.setattr(sweep_page, "axis_charts", lambda *_: [])
    sweep = root / "tests/stored/format-1/trained/sweep"
    page = visit(write_report(sweep, tmp_path, figures=tmp_path))
    wait_for_layout(page)
    page.eval_on_selector(".scroll", "box => box.scrollLeft = box.scrollWidth")
    in_view = """cells => cells.filter(cell => {
        const {left, right, top} = cell.getBoundingClientRect();
        const isOnTop = x => cell.contains(document.elementFromPoint(x, top + 9));
        return isOnTop(left + 2) && isOnTop(right - 2);
    }).map(cell => cell.cellIndex)"""
    seen = page.eval_on_selector_all(".broad tbody tr:last-child > *", in_view)
    assert seen[:2] == [0, 1] and seen[-1] == 9 and 2 not in seen


def test_a_printed_page_has_every_row_and_column(visit, objects):
    page = visit(objects)
    page.set_viewport_size(A4)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    cut_off = """cells => cells.filter(cell => {
        const own = cell.getBoundingClientRect();
        const box = cell.closest(".scroll").getBoundingClientRect();
        return !cell.checkVisibility() || own.bottom > box.bottom + 1 || own.right > innerWidth;
    }).length"""
    assert page.inner_text("#found") == "144 of 144 concepts."
    assert page.locator(".heat td").count() == 80 and page.locator("#further td").count() > 9
    assert page.eval_on_selector_all("td", cut_off) == 0
    assert not page.locator(".hint:visible, #search:visible, #theme:visible").count()
    page.evaluate("dispatchEvent(new Event('afterprint'))")

    def sheets():
        return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))

    every_concept = sheets()
    page.emulate_media(media="null")
    page.fill("#search", "1,2")
    assert every_concept >= sheets() + 4 and not page.locator("details[open], .wrapped").count()


def luminance(pixels):
    linear = np.where(pixels < 10.3, pixels / 255 / 12.92, ((pixels / 255 + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722] + 0.05


def test_charts_are_readable_in_the_dark_and_print_on_white(visit, run_page):
    page = visit(run_page)
    page.emulate_media(color_scheme="dark")
    chart = visit(run_page).get_by_alt_text("Validation accuracy")

    def pixels():
        return np.array(Image.open(io.BytesIO(chart.screenshot())).convert("RGB"), float)

    dark = pixels()
    assert np.median(dark, axis=(0, 1)) == pytest.approx([26] * 3, abs=2)  # As the page is.
    contrast, is_coloured = luminance(dark) / luminance(np.full(3, 26)), np.ptp(dark, axis=2) > 60
    assert (contrast[~is_coloured] > 7).sum() > 300, "the axes and their text"
    assert (contrast[is_coloured] > 4.5).sum() > 200, "the curve"
    assert np.argmax(dark[is_coloured].mean(axis=0)) == 2, "it is still blue"
    page.emulate_media(media="print")
    assert np.median(pixels()) == 255
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(28, 30, 33)"
