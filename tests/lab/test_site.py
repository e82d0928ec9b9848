"""The built manual, in a browser that has no network."""

import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.xdist_group("site")
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    pytest.importorskip("sphinx")
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, root / "docs/site/build.py", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def server(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as serving:
        threading.Thread(target=serving.serve_forever).start()
        yield f"http://127.0.0.1:{serving.server_port}"
        serving.shutdown()


@pytest.fixture
def page(browser):
    page, outside = browser.new_page(viewport=LAPTOP), []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
    yield page
    page.close()
    assert outside == []


@pytest.mark.parametrize("place", ["server", "folder"])
@pytest.mark.parametrize(
    "query, target",
    [
        ("--length-cost", "reference/settings.html#cmdoption-RefGame-v0-length-cost"),
        ("lab.load", "reference/lab.html#emcom.lab.load"),
        ("topsim()", "reference/metrics.html#emcom.metrics.topsim"),
    ],
)
def test_search_finds_a_flag_and_a_function(page, site, server, place, query, target):
    home = server if place == "server" else site.as_uri()
    page.goto(f"{home}/results/zipf.html")
    box = page.locator("input[name=q]")
    assert 0 <= box.bounding_box()["y"] < LAPTOP["height"] / 2
    box.fill(query)
    box.press("Enter")
    page.get_by_text("Search finished").wait_for()
    links = page.locator("ul.search a").evaluate_all("links => links.map(link => link.href)")
    assert f"{home}/{target}" in links[:5]


def test_a_phone_shows_every_column_of_the_results(page, site):
    page.set_viewport_size(PHONE)
    too_wide = """() => [...document.querySelectorAll(".table-wrapper")]
        .filter(box => box.scrollWidth > box.clientWidth + 1)
        .map(box => box.querySelector("tr").innerText)"""
    found = {}
    for file in sorted(site.glob("results/*.html")):
        page.goto(file.as_uri())
        found[file.name] = page.evaluate(too_wide)
    assert len(found) > 5 and not {name: heads for name, heads in found.items() if heads}


def test_a_figure_keeps_its_shape_and_opens_at_its_full_size(page, site):
    page.set_viewport_size(PHONE)
    page.goto((site / "results/capacity.html").as_uri())
    figure = page.locator("article img").first
    shown, shape = figure.bounding_box(), figure.evaluate("i => i.naturalWidth / i.naturalHeight")
    assert shown["width"] / shown["height"] == pytest.approx(shape, rel=0.02)
    figure.click()
    page.wait_for_url("**/_images/*.png")


def test_a_command_is_copied_without_its_prompt(page, server):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{server}/index.html")
    page.locator("button.copybtn").first.click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("python3 -m venv")


def test_every_entry_of_the_reference_is_described(page, site):
    bare = """() => [...document.querySelectorAll("dl.py, dl.option")]
        .filter(entry => !entry.querySelector(":scope > dd > p"))
        .map(entry => entry.querySelector("dt").id)"""
    for name in ("lab", "agents", "envs", "metrics", "settings"):
        page.goto((site / f"reference/{name}.html").as_uri())
        assert page.locator("dt.sig").count() > 10 and page.evaluate(bare) == []


def test_the_reference_gives_the_values_that_a_default_run_gets(page, site, emcom):
    page.goto((site / "reference/settings.html").as_uri())
    values = emcom("train", "--env", "RefGame-v0", "--settings", "--json").json
    for name in ("learning_rate", "speaker_entropy", "steps"):
        said = page.locator("dd", has_text=re.compile(f"^\\s*{name}:")).all_inner_texts()
        assert re.search(rf"is {values[name]['value']}( for the default game|\.)", " ".join(said))
