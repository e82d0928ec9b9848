"""Run the code and the commands of the README and the manual, in their quick forms."""

import json
import re
import runpy
import shlex
import shutil
import textwrap
import tomllib
from pathlib import Path

import pytest

from emcom.agents import LEARNERS
from emcom.envs import GAMES
from emcom.lab.runs.config import resolve
from emcom.lab.sweeps.grid import read_sweep

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
NOTEBOOK = ROOT / "examples/tutorial.ipynb"
TINY = "--steps 2 --batch-size 16 --hidden 8 --eval-rounds 20 --test-rounds 20"


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def quick(line, photos, weights):
    words = shlex.split(line.replace("python train.py", "emcom train"), comments=True)
    assert words[0] == "emcom", f"mark the block as console if it is not to be run: {line}"
    words = [str(photos) if word == "CUB" else word for word in words[1:]]
    if words[0] == "train" and "--resume" not in words:
        words += TINY.split()
    if words[0] in ("acre", "reproduce"):
        words.append("--quick")
    if words[0] == "reproduce":
        words += ["--seeds", 1, "--steps", 6]
    if "--data-dir" in words:
        # The test's photographs are too few for a round of the usual size.
        words += ["--data", "shapeworld"] if "cross-entropy" in words else ["--targets", 2]
        words += ["--distractors", 2, "--resnet-weights", weights, "--held-out-photos", 0]
    return words


@pytest.mark.xdist_group("compiled")
@pytest.mark.usefixtures("cells_in_process")
@pytest.mark.parametrize("page", sorted({*PAGES} - {TUTORIAL}), ids=name_of)
def test_a_page_works_as_written(page, emcom, trained, photos, resnet_weights, tmp_path):
    text = page.read_text("utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if "--out runs/demo" not in text:
        shutil.copytree(trained, tmp_path / "runs/demo")
    names = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if "import supersuit" in block:
            pytest.importorskip("supersuit")
        if language == "python":
            exec(block, names)
        elif language == "toml":
            (tmp_path / "page.toml").write_text(block)
            assert read_sweep(tmp_path / "page.toml").grid == tomllib.loads(block)["grid"]
        for line in block.splitlines() if language == "bash" else ():
            outcome = emcom(*quick(line, photos, resnet_weights))
            assert outcome.code == 0 and "failed" not in outcome.err, (line, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, _, anchor in re.findall(
        r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text("utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            plain = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
            assert anchor in [heading.replace(" ", "-") for heading in plain]


def test_the_reference_has_every_setting(game_settings):
    page = runpy.run_path(str(ROOT / "docs/site/reference.py"))["pages"]()["reference/settings.md"]
    runs = [{"env": game_id, **game_settings(game_id)} for game_id in GAMES]
    for name, spec in LEARNERS.items():
        runs.append(
            {"env": "Guide-v0" if spec.settings.is_for_teams else "RefGame-v0", "learner": name}
        )
    runs.append({"env": "mpe2.simple_v3:parallel_env"})
    runs += [{"env": "RefGame-v0", "variable_length": True, "losses": ["lazy", "impatient"]}]
    flags = {flag for run in runs for part in resolve(run).flags.values() for flag in part.values()}
    assert not {flag for flag in flags if f"\n`{flag}`: " not in page}


def test_the_index_of_results_lists_every_page():
    index = (ROOT / "docs/results/index.md").read_text("utf-8")
    pages = {page.name for page in (ROOT / "docs/results").glob("*.md")} - {"index.md"}
    assert not {page for page in pages if f"]({page})" not in index}


def test_the_tutorial_and_its_notebook_are_one():
    notebook = json.loads(NOTEBOOK.read_text("utf-8"))
    made = runpy.run_path(str(ROOT / "docs/site/notebook.py"))["notebook"]()
    assert notebook == made, "run docs/site/notebook.py"
    cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert cells == re.findall(r"^```python\n(.*?)\n```", TUTORIAL.read_text("utf-8"), re.S | re.M)


def test_the_notebook_runs_at_full_size_in_a_kernel_and_finds_what_it_says(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(NOTEBOOK, 4)
    checks = """
        assert result.table["differs"].tolist() == [False, True, True]
        assert (result.table["difference"][1:] > 0).all()
        curve = run.history["language/topsim_distinct"].dropna()
        assert len(curve) > 20 and curve.iloc[-1] > curve.iloc[0] + 0.1
    """
    notebook.cells.append(nbformat.v4.new_code_cell(textwrap.dedent(checks)))
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [
        kind for c in notebook.cells for o in c.get("outputs", ()) for kind in o.get("data", ())
    ]
    assert shown.count("image/png") == 2 and "text/html" in shown
    assert (tmp_path / "rho.pdf").read_bytes().startswith(b"%PDF")
