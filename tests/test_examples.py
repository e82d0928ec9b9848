import re
import runpy
import sys

import pytest

LEAST = {
    "own_loop": ("accuracy", 0.8),
    "stock_ppo": ("accuracy", 1),
    "new_learner": ("accuracy", 1),
    "score_csv": ("topsim", 0.5),
    "new_network": ("accuracy", 1),
    "new_loss": ("accuracy", 1),
    "new_medium": ("accuracy", 0.95),
    "new_hook": ("accuracy", 1),
    "new_world": ("accuracy", 0.85),
    "new_team_game": ("accuracy", 0.45),
    "any_env": ("return", 0.7),
}


@pytest.mark.parametrize("name", LEAST)
def test_an_example_runs(name, root, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(root / "examples")
    monkeypatch.delitem(sys.modules, name, raising=False)
    runpy.run_path(str(root / "examples" / f"{name}.py"), run_name="__main__")
    score, least = LEAST[name]
    assert float(re.search(rf"{score}\w* ([\d.]+\d)", capsys.readouterr().out)[1]) >= least


def test_the_example_game_trains_from_the_command_line(start, root, tmp_path):
    """In a process of its own, since it adds to the registries."""
    (tmp_path / "new_game.py").write_text((root / "examples/new_game.py").read_text())
    process = start("train", "--env", "new_game:DiceGame-v0", "--learner", "gumbel", "--sides", 2)
    shown, errors = process.communicate()
    assert "Test accuracy: seen 100.0%" in shown and "sum 4" in shown, errors
