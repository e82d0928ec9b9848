"""A person's page, in Chromium and by plain requests."""

import base64
import json
import re
import signal
import socket
import urllib.error
import urllib.parse
import urllib.request
from contextlib import suppress
from http.client import HTTPException

import numpy as np
import psutil
import pytest

from emcom.lab import load
from emcom.metrics import read_episodes

SHAPES, COLOURS = ["circle", "square", "triangle"], ["red", "blue", "yellow"]
SYLLABLES = ["ka", "po", "mi", "nu"]
OBJECTS = [f"{shape}, {colour}" for shape in SHAPES for colour in COLOURS]
PLAY = ["play", "--env", "RefGame-v0", "--out", "out"]


def word_of(symbols):
    return " ".join(SYLLABLES[symbol] for symbol in symbols)


def fetch(url, **form):
    data = urllib.parse.urlencode(form, doseq=True).encode() if form else None
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data) as got:
            return got.status, got.read().decode(), got.headers
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode(), error.headers


def screen(url):
    """The key and the text of the page, once it is not the one for waiting."""
    for _ in range(100):
        page = fetch(url)[1]
        if (key := re.search(r'data-screen="(.*?)"', page)[1]) != "waiting":
            return key, page
    raise AssertionError("it waits for ever")


def question(url):
    key, page = screen(url)
    if key == "instructions" or key.startswith("after"):
        fetch(url, screen=key)
        return screen(url)
    return key, page


@pytest.fixture
def visit(browser):
    """Open a link. The page may raise no error or dialog, and ask no other address for anything."""
    pages, trouble = [], []

    def go(url, width=390):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith((url, "data:")) or trouble.append(r.url))
        page.goto(url)
        return page

    yield go
    for page in pages:
        page.close()
    assert trouble == []


def reach(page, key):
    page.wait_for_selector(f'main[data-screen="{key}"]')
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def press_enter_at(page, key):
    reach(page, key)
    page.keyboard.press("Enter")


def summary_of(process, tmp_path):
    assert process.wait(60) == 0, process.stderr.read()
    return json.loads((tmp_path / "out/summary.json").read_text())


def words_of(run):
    said = map(load(run).say, np.ndindex(3, 3))
    return dict(zip(OBJECTS, map(word_of, said), strict=True))


def test_a_person_learns_a_trained_speakers_words_by_keyboard(serve, visit, trained, tmp_path):
    seats = ["--speaker", trained, "--listener", "human", "--candidates", 4]
    process, links = serve(*PLAY, *seats, "--examples", 9, "--rounds", 3)
    page = visit(links["listener"])
    cards = page.locator(".examples li").all()
    taught = {card.locator("img").get_attribute("alt"): card.inner_text().strip() for card in cards}
    assert taught == words_of(trained)
    press_enter_at(page, "instructions")
    for number in (1, 2, 3):
        reach(page, f"0.{number}.listener")
        shown = [each.get_attribute("alt") for each in page.locator(".options img").all()]
        right = [taught[each] for each in shown].index(page.inner_text(".word"))
        page.keyboard.press(str(1 + (right + (number == 2)) % 4))
        reach(page, f"after 0.{number}.listener" if number < 3 else "finished")
        assert page.locator("h1").first.inner_text() == (
            "Not this time" if number == 2 else "Right"
        )
        assert page.get_attribute(".right img", "alt") == shown[right]
        page.keyboard.press("Enter")
    assert summary_of(process, tmp_path)["accuracy"] == {"seen": pytest.approx(2 / 3)}
    log = read_episodes(tmp_path / "out")
    assert log["reward"].tolist() == [1, -1, 1] and (log["listener_seconds"] > 0).all()


def test_a_person_speaks_to_a_trained_listener_and_typed_text_stays_text(
    serve, visit, trained, tmp_path
):
    process, links = serve(*PLAY, "--speaker", "human", "--listener", trained, "--rounds", 2)
    page, words = visit(links["speaker"]), words_of(trained)
    press_enter_at(page, "instructions")
    reach(page, "0.1.speaker")
    markup = '"><script>alert(1)</script><img src=x>{{7*7}}'
    page.fill("#word", markup)
    page.keyboard.press("Enter")
    assert "not a word" in page.inner_text("#mistake") and page.input_value("#word") == markup
    page.fill("#word", words[page.get_attribute(".targets img", "alt")].upper().replace(" ", "-"))
    page.keyboard.press("Enter")
    press_enter_at(page, "after 0.1.speaker")
    reach(page, "0.2.speaker")
    for syllable in [
        "ka",
        "Undo",
        *words[page.get_attribute(".targets img", "alt")].split(),
        "Send",
    ]:
        page.get_by_role("button", name=syllable, exact=True).click()
    reach(page, "finished")
    assert set(summary_of(process, tmp_path)["accuracy"].values()) == {1}
    stored = b"".join(file.read_bytes() for file in (tmp_path / "out").iterdir())
    assert b"alert" not in stored and b"127.0.0.1" not in stored and b"Chrome" not in stored


def test_two_people_play_on_through_a_reload_and_a_killed_server(serve, visit, moves, tmp_path):
    command = [*PLAY, "--speaker", "human", "--listener", "human", "--rounds", 3, "--examples", 0]
    process, links = serve(*command)
    speaker, listener = visit(links["speaker"]), visit(links["listener"], width=1280)
    press_enter_at(listener, "instructions")
    press_enter_at(speaker, "instructions")
    for number in (1, 2, 3):
        reach(speaker, f"0.{number}.speaker")
        reach(listener, "waiting")
        meant = OBJECTS.index(speaker.get_attribute(".targets img", "alt"))
        speaker.reload()
        assert OBJECTS.index(speaker.get_attribute(".targets img", "alt")) == meant
        speaker.fill("#word", word_of(divmod(meant, 3)))
        speaker.keyboard.press("Enter")
        reach(listener, f"0.{number}.listener")
        if number == 2:  # The listener's form is then from a server that is gone.
            reach(speaker, "waiting")
            process.kill()
            process.wait()
            process, again = serve(*command)
            assert again == links
        shape, colour = map(SYLLABLES.index, listener.inner_text(".word").split())
        listener.get_by_alt_text(OBJECTS[3 * shape + colour]).click()
        for role, page in (("speaker", speaker), ("listener", listener)):
            press_enter_at(page, f"after 0.{number}.{role}" if number < 3 else "finished")
    assert summary_of(process, tmp_path)["accuracy"] == {"unseen": 1}
    for role in links:
        assert [each["key"] for each in moves(tmp_path / "out", role)] == [
            f"0.{number}.{role}" for number in (1, 2, 3)
        ]


def test_a_person_marks_the_images_of_a_set_game(serve, visit, moves, tmp_path):
    game = ["--env", "ShapeWorldConcept-v1", "--targets", 3, "--distractors", 3, "--examples", 2]
    seats = ["--speaker", "human", "--listener", "human", "--no-show-examples"]
    process, links = serve("play", *game, *seats, "--rounds", 1, "--out", "out")
    speaker, listener = visit(links["speaker"]), visit(links["listener"])
    for page in (speaker, listener):
        assert page.locator(".examples li").count() == 2
        press_enter_at(page, "instructions")
    reach(speaker, "0.1.speaker")
    assert speaker.locator(".targets img").count() == 3 and speaker.locator("img").count() == 6
    pictures = re.findall(r"base64,([^\"]+)", speaker.content())
    speaker.fill("#word", "kami")
    speaker.keyboard.press("Enter")
    reach(listener, "0.1.listener")
    sent = listener.content()
    assert listener.inner_text(".word") == "ka mi" and not any(each in sent for each in pictures)
    assert set(re.findall(r'alt="(.*?)"', sent)) == {"a picture"}
    for key in "25":
        listener.keyboard.press(key)
    listener.get_by_role("button", name="Send").click()
    reach(speaker, "finished")
    assert not set(re.findall(r"base64,([^\"]+)", speaker.content())) - set(pictures)
    reach(listener, "finished")
    summary_of(process, tmp_path)
    assert moves(tmp_path / "out", "listener")[0]["action"] == [0, 1, 0, 0, 1, 0]


def test_a_listeners_page_is_the_same_whatever_the_answer(serve, tmp_path):
    """Every object has one word here, so nothing that is sent may tell the rounds apart."""
    seats = ["--speaker", "language:" + " aa" * 9, "--listener", "human", "--no-feedback"]
    process, links = serve(*PLAY, *seats, "--examples", 0)
    url, pages, earlier = links["listener"], set(), ""
    for _ in range(9):
        key, page = question(url)
        assert fetch(f"{url}screen")[1] == key
        pages.add(re.sub(r'Round \d|progress value="\d"', "", page.replace(key, "")))
        fetch(url, screen=earlier, answer=1)  # A late form must not answer this round.
        fetch(url, screen=(earlier := key), answer=0)
    assert len(pages) == 1
    assert "last round" in screen(url)[1]
    assert summary_of(process, tmp_path)["accuracy"] == {"unseen": pytest.approx(1 / 9)}


def test_the_server_is_safe_by_default(serve, moves, tmp_path):
    seats = ["--speaker", "human", "--listener", "human", "--candidates", 4, "--examples", 0]
    process, links = serve(*PLAY, *seats)
    speaker, listener = links["speaker"], links["listener"]
    root, token = speaker.rstrip("/").rsplit("/", 1)
    listening = [c for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
    assert len(base64.urlsafe_b64decode(token)) >= 16 and token not in listener
    assert (tmp_path / "out/.replies.jsonl.links").stat().st_mode & 0o077 == 0

    key, page = question(speaker)
    assert page.count("<img") == 1  # The listener's candidates are not among them.
    wrong = ["/", f"/{token[:-1]}/", f"/{token.swapcase()}/", "/%C3%A9/", "/x/page.js", "/x/screen"]
    for path in [*wrong, f"/{token}/replies.jsonl", f"/{token}/..%2Fplay.json"]:
        assert fetch(root + path)[:2] == (404, "")
    assert fetch(f"{root}/x/", screen=key, answer="kaka")[:2] == (404, "")
    fetch(listener, screen=key, answer="kaka")
    assert fetch(speaker, screen=key, answer="ka" * 5_000)[0] == 413
    assert fetch(speaker, screen=key, answer="ka")[0] == 422
    assert not (tmp_path / "out/replies.jsonl").exists()

    for word in ("popo", "mimi"):  # A form that is sent twice.
        fetch(speaker, screen=key, answer=word)
    assert [each["action"] for each in moves(tmp_path / "out", "speaker")] == [[1, 1]]
    key, _ = question(listener)
    for answer in (4, -1, "x", [0, 1], "٣"):
        assert fetch(listener, screen=key, answer=answer)[0] == 422
    headers = fetch(listener)[2]
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert headers["Referrer-Policy"] == "no-referrer" and "Set-Cookie" not in headers

    # Neither strangers nor the other seat can use up a person's allowance.
    assert 429 in {fetch(f"{root}/x/")[0] for _ in range(120)}
    assert 429 in {fetch(f"{speaker}page.css")[0] for _ in range(450)}
    assert fetch(listener, screen=key, answer=2)[0] == 200

    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130 and len(read_episodes(tmp_path / "out")) == 1


def test_each_generation_of_people_has_its_own_link(serve, tmp_path):
    chain = ["--attributes", 2, 2, "--generations", 2, "--examples", 4]
    process, links = serve(*PLAY, "--speaker", "human", *chain)
    first, second = links["speaker of generation 1"], links["speaker of generation 2"]
    assert "Waiting" in fetch(second)[1]
    for url, word in ((first, "nu mi"), (second, "po po")):
        taught = re.findall(r"</span><b>(.*?)</b>", screen(url)[1])
        assert len(set(taught)) == 4 if url == first else taught == ["nu mi"] * 4
        for _ in range(4):
            fetch(url, screen=question(url)[0], answer=word)
        assert screen(url)[0] == "finished"
    generations = summary_of(process, tmp_path)["generations"]
    assert [each["words"] for each in generations] == [4, 1, 1]


def test_a_person_names_each_object_once_for_a_network_to_learn(serve, tmp_path):
    game = ["--env", "RefGame-v0", "--attributes", 2, 2, "--examples", 0]
    process, links = serve("train", *game, "--speaker", "human", "--out", "out")
    for number in range(4):
        fetch(links["speaker"], screen=question(links["speaker"])[0], answer=word_of([number, 0]))
    assert screen(links["speaker"])[0] == "finished"
    assert summary_of(process, tmp_path)["accuracy"] == {"seen": 1}
    assert len((tmp_path / "out/inputs/replies.jsonl").read_text().splitlines()) == 4
    assert not list(tmp_path.rglob("*.links"))


def test_a_person_keeps_their_link_when_training_is_interrupted(serve, tmp_path):
    game = ["--env", "RefGame-v0", "--attributes", 2, 2, "--examples", 0]
    process, links = serve("train", *game, "--speaker", "human", "--out", "out")
    fetch(url := links["speaker"], screen=question(url)[0], answer="ka ka")
    waiting = question(url)[0]
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert serve("train", "--resume", "out")[1] == links
    assert question(url)[0] == waiting


def test_a_person_keeps_their_link_when_training_stops_between_questions(serve, tmp_path):
    (tmp_path / "stopping.py").write_text("def at_once(run):\n    raise KeyboardInterrupt\n")
    game = ["--env", "RefGame-v0", "--attributes", 2, 2, "--examples", 0]
    stopping = ["--hooks", "stopping:at_once", "--out", "out"]
    process, links = serve("train", *game, "--speaker", "human", *stopping)
    for number in range(3):
        fetch(url := links["speaker"], screen=question(url)[0], answer=word_of([number, 0]))
    last = question(url)[0]
    with suppress(OSError, HTTPException):  # This answer stops the server at once.
        fetch(url, screen=last, answer=word_of([3, 0]))
    assert process.wait(60) == 130
    (kept,) = tmp_path.rglob("*.links")
    assert json.loads(kept.read_text())["seats"]["speaker"] in url


@pytest.mark.parametrize("command", ["evaluate", "crossplay"])
def test_a_person_who_visits_a_run_is_told_when_it_is_over(command, serve, trained, tmp_path):
    guest = ["--speaker", "human", "--replies", "replies.jsonl", "--examples", 0, "--rounds", 1]
    process, links = serve(command, trained, *guest)
    fetch(url := links["speaker"], screen=question(url)[0], answer="ka ka")
    assert screen(url)[0] == "finished"
    assert process.wait(60) == 0 and not list(tmp_path.rglob("*.links"))


def test_a_port_that_is_taken_is_refused(emcom):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = ["--port", taken.getsockname()[1]]
        outcome = emcom(*PLAY, "--speaker", "scripted", "--listener", "human", *port)
    assert outcome.refused("choose another --port")
