"""What would not fit is refused before it is built. `benchmarks/memory_estimate.py` has peaks."""

import pytest
import torch

from emcom.agents.tensors.memory import kept_for_gradients
from emcom.lab import evaluate, resolve, sweep, train
from emcom.lab.runs.training import memory
from emcom.metrics import InputError

GRUS = {"env": "RefGame-v0", "learner": "gumbel", "network": "gru"}


@pytest.mark.parametrize(
    "settings, words",
    [
        (GRUS | {"hidden": 500, "speakers": 100, "listeners": 100}, "GB of memory"),
        (GRUS | {"hidden": 1_024, "batch_size": 20_000, "message_length": 20}, "GB of memory"),
        (GRUS | {"vocab_size": 100_000, "message_length": 30}, "GB of memory"),
        ({"env": "ShapeWorldRef-v1", "encoder": "conv4", "image_pool": 100}, "GB of memory"),
        (GRUS | {"hidden": 65_536, "max_memory_gb": 0}, "parameters or more"),
    ],
    ids=str,
)
def test_a_run_that_would_not_fit_is_refused_and_leaves_no_folder(settings, words, tmp_path):
    with pytest.raises(InputError, match=words):
        train(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("cells_in_process")
def test_so_is_a_batched_cell(tmp_path):
    with pytest.raises(InputError, match="GB of memory"):
        sweep(
            GRUS | {"hidden": 500, "speakers": 100, "listeners": 100, "engine": "batched"}, tmp_path
        )


def test_what_autograd_keeps_is_counted_once_and_without_weights():
    weight = torch.nn.Parameter(torch.ones(100, 100))

    def work():
        for _ in range(3):
            inputs = torch.ones(7, 100, requires_grad=True)
            hidden = (inputs @ weight.T).tanh()
            (hidden * hidden).sum().backward()

    assert kept_for_gradients(work) == 2 * 7 * 100 * 4  # The inputs, and the hidden units.


def test_a_large_batch_is_drawn_out_from_small_ones(monkeypatch):
    config = resolve(GRUS | {"batch_size": 2_000})
    measured = memory.bytes_in_training(config)
    monkeypatch.setattr(memory, "_BYTES_TO_TRY", 1e5)
    assert memory.bytes_in_training(config) == pytest.approx(measured, rel=0.02)


def test_the_limit_is_for_training_and_not_for_opening_a_run(tiny, tmp_path):
    summary = train(tmp_path, **tiny("RefGame-v0"))
    file = tmp_path / "config.toml"
    file.write_text(file.read_text().replace("max_memory_gb = 4.0", "max_memory_gb = 0.001"))
    assert evaluate(tmp_path, scores=False)["accuracy"] == summary["accuracy"]


@pytest.mark.parametrize("env", ["ShapeWorldConcept-v1", "BirdsConcept-v1"])
def test_the_paper_preset_fits_under_its_own_limit(env, game_settings, resnet_weights):
    weights = {"resnet_weights": str(resnet_weights)} if "Birds" in env else {}
    config = resolve(game_settings(env) | weights | {"env": env, "preset": "paper"})
    assert 4e9 < memory.peak_bytes(config) < 1e9 * config.learner.max_memory_gb
