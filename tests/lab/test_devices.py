"""What differs on a GPU, as far as a CPU can stand in for one."""

import numpy as np
import pytest
import torch

from emcom.agents.engines.batched.agents import AgentStack
from emcom.agents.learners.optimizers import Trainee
from emcom.agents.tensors.devices import to_device
from emcom.lab import resolve, sweep, train
from emcom.lab.runs.training.players import build_learner
from emcom.lab.sweeps import runner
from emcom.metrics.terminal.shell import exit_code

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def in_bfloat16(monkeypatch):
    def cast(device):
        return torch.autocast("cpu", torch.bfloat16)

    for module in ("learners.step", "learners.ratio_pg", "networks.base"):
        monkeypatch.setattr(f"emcom.agents.{module}.mixed_precision", cast)


def test_a_sweep_is_planned_for_the_device_that_it_gets(monkeypatch, tmp_path):
    def look(jobs, runs, workers):
        planned.extend((len(job.cells), job.cells[0].config().run.device, workers) for job in jobs)
        raise KeyboardInterrupt

    planned = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(runner, "usable_cores", lambda: 12)
    monkeypatch.setattr(runner, "run_locally", look)
    with pytest.raises(KeyboardInterrupt):
        sweep(
            {"env": "RefGame-v0", "learner": "reinforce", "network": "gru", "seeds": 128}, tmp_path
        )
    assert planned == [(128, "cuda", 2)]


@pytest.mark.parametrize(("device", "is_in_order"), [("cpu", False), ("cuda", True)])
def test_weights_that_cudnn_reads_are_not_transposed(device, is_in_order):
    given = {"env": "RefGame-v0", "learner": "reinforce", "network": "gru", "max_grad_norm": 0}
    learners = [build_learner(resolve(given | {"seed": seed})) for seed in range(2)]
    trainees = [Trainee(e.listener, e.listener_optimizer, e.settings) for e in learners]
    AgentStack(trainees, [0, 0], torch.device(device))
    assert all(w.is_contiguous() for w in learners[1].listener.parameters()) == is_in_order


def test_a_fixed_partner_of_stable_baselines_answers_under_autocast(in_bfloat16, tiny, tmp_path):
    train(tmp_path / "partner", **tiny("RefGame-v0", learner="sb3-ppo"))
    settings = tiny("RefGame-v0", learner="reinforce", listener=str(tmp_path / "partner"))
    assert train(tmp_path / "run", **settings)["steps"] == 4


@pytest.mark.parametrize("network", ["gru", "lstm"])
def test_no_layer_of_cudnn_runs_under_autocast(network, in_bfloat16, tiny, tmp_path):
    def note(module, inputs):
        if isinstance(module, torch.nn.RNNBase):
            seen.add((torch.is_autocast_enabled("cpu"), inputs[0].dtype))

    seen = set()
    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        train(tmp_path, **tiny("SetRefGame-v1", learner="gumbel", network=network))
    assert seen == {(False, torch.float32)}


def test_doubles_do_not_reach_the_device():
    assert to_device(np.zeros(2), torch.device("meta")).dtype == torch.float32
    assert to_device(np.zeros(2, int), torch.device("meta")).dtype == torch.int64


def test_a_lack_of_memory_in_torch_is_one_line(capsys):
    def on_a_gpu():
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    for action in (on_a_gpu, lambda: torch.empty(2**60, dtype=torch.uint8)):
        assert exit_code(action) == 2 and "out of memory" in capsys.readouterr().err
    with pytest.raises(RuntimeError):
        exit_code(lambda: torch.ones(2) @ torch.ones(3))
