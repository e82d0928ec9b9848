import pytest

from emcom.lab.cli import main


@pytest.mark.parametrize(
    "text",
    [
        "attributes = " + "[" * 3_000 + "]" * 3_000,
        "attributes = " + "[" * 40 + "]" * 40,
        "attributes = " + "{a=" * 3_000 + "1" + "}" * 3_000,
        "attributes" + ".a" * 3_000 + " = 1",
        "[attributes" + ' . "a"' * 3_000 + "]",
    ],
    ids=["lists", "few lists", "inline tables", "dotted key", "header"],
)
def test_a_deeply_nested_config_gets_one_line(text, tmp_path, capsys):
    (tmp_path / "deep.toml").write_text(f'env = "RefGame-v0"\n{text}\n')
    assert main(["train", "--config", str(tmp_path / "deep.toml")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "limit of 32 levels" in line


def test_two_spellings_of_one_key_are_refused(emcom, tmp_path):
    (tmp_path / "run.toml").write_text('env = "RefGame-v0"\nvocab-size = 5\nvocab_size = 6\n')
    assert emcom("train", "--config", "run.toml").refused("vocab-size and vocab_size")
