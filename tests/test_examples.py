import re
import runpy
import sys

import pytest

RELEASED = [
    ("own_loop", "accuracy", 0.8),
    ("stock_ppo", "accuracy", 1),
    ("new_learner", "accuracy", 1),
    ("score_csv", "topsim", 0.5),
]
NEWER = [("new_network", "accuracy", 1), ("new_loss", "accuracy", 1), ("new_hook", "accuracy", 1)]
NEWER += [("new_world", "accuracy", 0.85)]


def differs_from_its_release(root, name):
    folders = (root / "examples", root / "tests/released/examples-1")
    return len({(folder / f"{name}.py").read_bytes() for folder in folders}) > 1


@pytest.mark.parametrize("name, score, least", RELEASED + NEWER)
def test_an_example_runs_and_so_does_its_released_form(
    name, score, least, root, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    has_changed = (name, score, least) in RELEASED and differs_from_its_release(root, name)
    for folder in ["examples", *["tests/released/examples-1"] * has_changed]:
        monkeypatch.syspath_prepend(root / folder)
        monkeypatch.delitem(sys.modules, name, raising=False)
        runpy.run_path(str(root / folder / f"{name}.py"), run_name="__main__")
        assert float(re.search(rf"{score}\w* ([\d.]+\d)", capsys.readouterr().out)[1]) >= least


def test_a_released_game_trains_from_the_command_line(start, root, tmp_path):
    """In a process of its own, since it adds to the registries."""
    assert not differs_from_its_release(root, "new_game"), "run today's form here too"
    (tmp_path / "new_game.py").write_text((root / "examples/new_game.py").read_text())
    process = start("train", "--env", "new_game:DiceGame-v0", "--learner", "gumbel", "--sides", 2)
    shown, errors = process.communicate()
    assert "Test accuracy: seen 100.0%" in shown and "sum 4" in shown, errors
