import re
import runpy

import pytest


@pytest.mark.parametrize(
    "name, score, least",
    [
        ("own_loop", "accuracy", 0.8),
        ("stock_ppo", "accuracy", 1),
        ("new_learner", "accuracy", 1),
        ("score_csv", "topsim", 0.5),
    ],
)
def test_an_example_runs(name, score, least, root, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(root / "examples")
    runpy.run_path(str(root / "examples" / f"{name}.py"), run_name="__main__")
    assert float(re.search(rf"{score} ([\d.]+\d)", capsys.readouterr().out)[1]) >= least


def test_a_new_game_trains_from_the_command_line(start, root, tmp_path):
    """In a process of its own, since it adds to the registries."""
    (tmp_path / "new_game.py").write_text((root / "examples/new_game.py").read_text())
    process = start("train", "--env", "new_game:DiceGame-v0", "--learner", "gumbel", "--sides", 2)
    shown, errors = process.communicate()
    assert "Test accuracy: seen 100.0%" in shown and "sum 4" in shown, errors
