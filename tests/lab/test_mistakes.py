import shutil
import sys

import pytest
import torch

from emcom import lab
from emcom.agents import SpeakerNetwork, check_learner
from emcom.lab import train
from emcom.metrics import InputError

REF = "train --env RefGame-v0"


@pytest.mark.parametrize(
    "command, cause",
    [
        ("trian", "train"),
        ("train", "--env"),
        ("train --env RefGam-v0", "RefGame-v0"),
        (f"{REF} --vocab-sise 4", "vocab_size"),
        (f"{REF} --vocab-size 0", "vocab_size"),
        (f"{REF} --noise 1.5", "noise"),
        (f"{REF} --learning-rate nan", "learning_rate"),
        (f"{REF} --steps", "steps"),
        (f"{REF} --seed -1", "seed"),
        (f"{REF} --attributes 1000 1000 1000", "memory"),
        (f"{REF} --vocab-size 100000 --message-length 1000", "memory"),
        (f"{REF} --learner gumble", "gumbel"),
        (f"{REF} --learner nowhere:Learner", "nowhere"),
        (f"{REF} --learner json:JSONDecoder", "subclass"),
        (f"{REF} --learner gumbel --listener scripted", "gradient"),
        (f"{REF} --learner sb3-ppo --preset paper", "no paper preset"),
        (f"{REF} --speaker scripted --listener scripted", "nobody would learn"),
        (f"{REF} --config absent.toml", "absent.toml"),
        ("train --env ShapeWorldRef-v0 --novelty 1", "novelty"),
        ("train --env SetRefGame-v0 --encoder conv4", "linear"),
        ("train --resume absent", "absent"),
        ("evaluate absent", "absent"),
        ("acre absent", "absent"),
        ("report absent", "absent"),
        ("reproduce capacty --out study", "capacity"),
        ("reproduce capacity --out study --seeds 0", "seeds"),
        ("reproduce capacity --out study --hidden 3", "sets hidden itself"),
        ("reproduce capacity --out study --backend local --address host:1", "--backend ray"),
        ("reproduce ideal-language --out study --data birds", "--captions"),
        ("reproduce generalization --out study --data birds", "emcom data birds"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(emcom, tmp_path, command, cause):
    assert emcom(*command.split()).refused(cause)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "content, cause",
    [
        (b'env = "RefGame-v0\n', "line 1"),
        (b'env = "RefGame-v0"\nhiden = 3', "hidden"),
        (b'env = "RefGame-v0"\nformat = 99', "upgrade"),
        (bytes(range(256)), "run.toml"),
    ],
)
def test_a_broken_config(emcom, tmp_path, content, cause):
    (tmp_path / "run.toml").write_bytes(content)
    assert emcom("train", "--config", "run.toml").refused(cause)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_an_editor_saves_it(emcom, tmp_path, encoding):
    text = '# résumé\r\nenv = "RefGame-v0"\r\nvocab-size = 7\r\nsteps = 1\r\n'
    (tmp_path / "run.toml").write_bytes(text.encode(encoding))
    assert emcom("train", "--config", "run.toml", "--out", "run").code == 0
    assert "vocab_size = 7" in (tmp_path / "run/config.toml").read_text("utf-8")


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b"", lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]]
)
def test_a_damaged_checkpoint(emcom, trained, tmp_path, damage):
    checkpoint = shutil.copytree(trained, tmp_path / "run") / "checkpoint.safetensors"
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    assert emcom("evaluate", "run").refused("damaged")
    assert emcom("train", "--resume", "run").refused("damaged")


def test_an_existing_folder_is_never_overwritten(emcom, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "runs/RefGame-v0_ratio-pg_seed0")
    before = {file.name: file.read_bytes() for file in run.iterdir()}
    assert emcom(*REF.split(), "--out", run).refused("never overwritten")
    assert emcom("train", "--resume", run, "--steps", 5).refused("own settings")
    assert emcom("reproduce", "teaching", "--out", run).refused("something other")
    assert emcom(*REF.split(), "--steps", 1, "--json").json["run"].endswith("seed0_2")
    assert {file.name: file.read_bytes() for file in run.iterdir()} == before


def test_an_unwritable_folder(emcom, tmp_path):
    (tmp_path / "file").write_text("")
    assert emcom(*REF.split(), "--out", "file/run").refused("cannot write to file/run")


@pytest.mark.parametrize("learner", ["ratio-pg", "gumbel", "sb3-ppo"])
def test_a_diverged_run_is_advised_only_of_settings_that_it_has(emcom, learner):
    result = emcom(*REF.split(), "--learner", learner, "--learning-rate", 1e38, "--steps", 20)
    assert result.refused("diverged", "learning_rate")
    assert learner != "sb3-ppo" or "max_grad_norm" not in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="such names cannot be made there")
def test_escape_codes_in_names_do_not_reach_the_terminal(emcom, photos, tiny, tmp_path):
    album = shutil.copytree(photos, tmp_path / "album", ignore=shutil.ignore_patterns("*.csv"))
    for number, folder in enumerate(list(album.iterdir())):
        folder.rename(album / f"\x1b[2J{number}")
    run = tmp_path / "run\x1b[31m"
    train(run, **tiny("BirdsRef-v0", data_dir=album))
    for command in (["train", "--resume", run], ["evaluate", run]):
        result = emcom(*command)
        assert "\\x1b[" in result.out and "\x1b" not in result.out + result.err


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: lab.sweep({"env": "RefGame-v0", "grid": {"hidden": [8, 8.0]}}, "out"), "twice"),
        (lambda: lab.train(env="RefGame-v0", speaker_speed=0, listener_speed=0), "every speed"),
        (lambda: lab.sweep({"env": "RefGame-v0", "grid": {"hidden": [8, "8"]}}, "out"), "twice"),
        (
            lambda: lab.sweep({"env": "RefGame-v0", "grid": {"speaker_speed": [1, [1]]}}, "out"),
            "twice",
        ),
        (lambda: lab.train(env="RefGame-v0", speaker="scripted", listener_speed=0), "every speed"),
        (lambda: lab.train(env="RefGame-v0", losses="math:sqrt"), "takes a Trace"),
        (lambda: lab.train(env="RefGame-v0", hooks="os:getcwd"), "takes the run"),
        (lambda: lab.train(7, env="RefGame-v0"), "not the path"),
        (lambda: lab.write_report(["a", "b"]), "not the path"),
        (lambda: lab.sweep(None, "out"), "not the path"),
        (lambda: lab.sweep({"env": "RefGame-v0"}, None), "not the path"),
        (lambda: lab.reproduce(None, "out"), "unknown study"),
        (lambda: lab.train(env="RefGame-v0", losses="os:getcwd"), "takes a Trace"),
        (lambda: lab.crossplay(["a", "b"]), "not the path of a run"),
        (lambda: lab.load(None), "not the path of a run"),
    ],
)
def test_a_slip_in_python_is_named(mistake, cause, emcom):
    with pytest.raises(InputError, match=cause):
        mistake()


def test_weights_with_a_name_that_no_hub_has(emcom, photos):
    flags = "--env", "BirdsRef-v1", "--data-dir", photos, "--targets", 1, "--distractors", 1
    assert emcom("train", *flags, "--resnet-weights", "a/b/c").refused("a/b/c", "resnet_weights")


def test_a_speaker_that_says_real_values_is_refused(emcom):
    class Murmuring(SpeakerNetwork):
        def build(self):
            self.head = torch.nn.Linear(self.view_size, self.length * self.symbol_count)

        def speak(self, seen, choose):
            logits = self.head(seen).unflatten(1, (self.length, -1))
            return logits, logits.tanh()

    settings = {"speaker_network": Murmuring, "steps": 2}
    with pytest.raises(InputError, match="Murmuring says real values"):
        lab.train(env="RefGame-v0", learner="gumbel", **settings)
    with pytest.raises(InputError, match="Murmuring says real values"):
        check_learner("gumbel", **settings)
