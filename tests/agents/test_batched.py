"""The batched engine's step is the single one's."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from emcom.agents import ListenerNetwork, Network, SpeakerNetwork, learner_class
from emcom.agents.engines.batched.dealing import stacked
from emcom.agents.engines.batched.learners import StackedLearners
from emcom.agents.engines.batched.trial import why_not_mapped
from emcom.agents.learners.batch import as_numbers
from emcom.agents.learners.updating import Update
from emcom.agents.networks.alike import Alike
from emcom.agents.settings.network_names import ON_EVERY_GAME
from emcom.agents.tensors.generators import Stream
from emcom.agents.tensors.mapping import mapping
from emcom.envs import ScriptedPair
from emcom.lab.runs.config import resolve

# Torch warns where it can map an operation only by a loop.
pytestmark = pytest.mark.filterwarnings("error:There is a performance drop")

LEARNERS = ["gumbel", "ratio-pg", "reinforce"]
GAMES = {
    "attributes": {"attributes": (2, 3), "factored_guess": True},
    "lengths": {"variable_length": True, "length_cost": 0.1, "noise": 0.2, "message_length": 3},
    "candidates": {"candidates": 4, "vocab_size": 40},
    "pursuit": {"env": "ConceptGame-v1", "network": "pursuit", "targets": 2, "distractors": 2},
    "fixed speaker": {"speaker": "scripted"},
    "vector sets": {"env": "SetRefGame-v0", "targets": 2, "distractors": 2, "message_length": 2},
}


def build(seed, device="cpu", **settings):
    config = resolve({"env": "RefGame-v0", "batch_size": 32, "hidden": 8} | settings)
    partners = {}
    if settings.get("speaker"):
        partners["speaker"] = ScriptedPair(config.game)
    kind = learner_class(config.run.learner)
    return kind(config.game, config.learner, seed, device, partners), Stream(torch.device(device))


def stack_of(cells, seeds=None, device="cpu"):
    seeds = seeds or range(len(cells))
    built = [build(seed, device, **cell) for seed, cell in zip(seeds, cells, strict=True)]
    return StackedLearners(*zip(*built, strict=True))


def weights(learner):
    both = [*learner.speaker.parameters(), *learner.listener.parameters()]
    return torch.cat([weight.detach().flatten() for weight in both])


def assert_same_updates(cells, steps=2):
    stack, alone = stack_of(cells), stack_of(cells).learners
    start = weights(stack.learners[0])
    for number in range(steps):
        batches = [one.next_batches(number)[0] for one in alone]
        together = stack.apply_step(stacked(batches), Update(stack.seated(), number))
        stack.carry_over(together)
        for row, (one, batch) in enumerate(zip(alone, batches, strict=True)):
            seated = {role: one.trainee(role) for role in one.learning_roles}
            figures = one.apply_step(batch, Update(seated, number))
            one.carry_over(vars(one), as_numbers(figures))
            mine = {name: values[row].item() for name, values in together.items()}
            logged = [name for name in figures if number < 2 or not name.endswith("_kl")]
            assert mine == pytest.approx({name: figures[name].item() for name in logged}, abs=1e-5)
            assert (weights(stack.learners[row]) - weights(one)).abs().max() < 1e-5
    assert (weights(stack.learners[0]) - start).abs().max() > 1e-3


# Adam would blow up the rounding in a gradient that is 0 in theory, as that of a key's bias is.
SGD = {"optimizer": "sgd", "learning_rate": 0.1, "weight_decay": 0.1, "max_grad_norm": 1.0}


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("network", ON_EVERY_GAME)
@pytest.mark.parametrize("game", ["attributes", "lengths"])
def test_with_the_same_noise_an_update_is_the_single_one(learner, network, game):
    assert_same_updates([GAMES[game] | SGD | {"learner": learner, "network": network}] * 2)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("game", ["candidates", "fixed speaker", "vector sets", "pursuit", "table"])
def test_so_it_is_on_the_other_games(learner, game, table_file):
    settings = GAMES.get(game, {"env": "TableRef-v0", "data": table_file})
    assert_same_updates([{"learner": learner, "network": "lstm"} | settings | SGD] * 2)


@pytest.mark.parametrize(
    "learner, other",
    [
        ({"learner": "gumbel"}, {"temperature": 0.5, "temperature_decay": 0.5}),
        ({"learner": "reinforce"}, {"speaker_entropy": 0.7, "entropy_fade": 1.0}),
        (
            {"learner": "ratio-pg", "baseline": "running", "updates_per_batch": 2, "clip": 0.01},
            {"speaker_entropy": 0.7, "listener_entropy": 0.0},
        ),
    ],
)
def test_each_seed_has_its_own_numbers_and_moments(learner, other):
    first = learner | {"variable_length": True, "cost_delay": 0, "steps": 5, "max_grad_norm": 0}
    second = first | other | {"length_cost": 0.3, "max_grad_norm": 0.01, "weight_decay": 2.0}
    second |= {"learning_rate": 0.001, "speaker_learning_rate": 0.005, "decay_share": 1.0}
    assert_same_updates([first, second, second, first], steps=4)


class OwnSpeaker(SpeakerNetwork):
    def build(self):
        self.register_buffer("blur", torch.randn(self.view_size, self.hidden))
        self.unused = nn.Linear(1, 1)
        self.cell = nn.LSTMCell(self.hidden, self.hidden, bias=False)
        self.head = nn.Linear(self.hidden, self.symbol_count)

    def speak(self, seen, choose):
        state, logits = None, []
        for _ in range(self.length):
            state = self.cell(seen @ self.blur, state)
            logits.append(self.head(state[0]))
        said = [choose(each, position) for position, each in enumerate(logits)]
        return torch.stack(logits, dim=1), torch.stack(said, dim=1)


class OwnListener(ListenerNetwork):
    def build(self):
        self.reader = nn.GRU(self.symbol_count, self.hidden, num_layers=2)
        self.head = nn.Linear(self.hidden, self.answer_size)

    def listen(self, message, seen):
        states, last = self.reader(message.transpose(0, 1))
        # The mean ties the rounds together, so none of them may be left out as a copy.
        return self.head(states[0] + last[0] - last[1].mean(dim=0))


class Own(Network):
    speaker, listener = OwnSpeaker, OwnListener


def sharp_listener(trace):
    return trace.listener_logits.square().mean() + trace.message[:, :, 0].mean()


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_users_networks_and_loss_are_mapped(learner):
    cell = SGD | {"learner": learner, "network": Own, "losses": sharp_listener}
    assert_same_updates([cell] * 2)
    assert why_not_mapped(lambda seed: build(seed, **cell)[0]) is None


class Counting(OwnListener):
    calls = 0

    def listen(self, message, seen):
        self.calls += 1
        return super().listen(message, seen) / self.calls


class Secretive(OwnListener):
    def build(self):
        super().build()
        self.tilt = 3 * torch.randn(self.answer_size)

    def listen(self, message, seen):
        return super().listen(message, seen) + self.tilt


class RunningMean:
    mean = 0.0

    def __call__(self, trace):
        self.mean = 0.9 * self.mean + trace.reward.mean()
        return self.mean * trace.message.mean()


@pytest.mark.parametrize(
    "part, reason",
    [
        ({"network": Counting}, "listener.calls changes from step to step"),
        ({"network": Secretive}, "gets another"),
        ({"losses": RunningMean}, "the state of a loss changes"),
        ({"losses": lambda trace: trace.message.mean() * trace.reward.mean().item()}, ".item()"),
        ({"losses": lambda trace: nn.functional.dropout(trace.message).mean()}, "random"),
    ],
)
def test_a_part_that_cannot_be_mapped_gets_its_reason(part, reason):
    assert reason in why_not_mapped(lambda seed: build(seed, learner="gumbel", **part)[0])


@pytest.mark.parametrize("game", ["lengths", "vector sets"])
def test_a_seed_draws_the_same_whatever_its_neighbours(game):
    cell = GAMES[game] | {"learner": "ratio-pg", "eval_every": 2}
    few, more = stack_of([cell] * 2, [5, 6]), stack_of([cell] * 3, [9, 3, 5])
    drawn = []
    for number in range(4):
        one, other = few.next_batches(number)[0], more.next_batches(number)[0]
        for name in ("concept", "speaker_noise", "listener_noise", "channel_noise"):
            if (values := getattr(one, name)) is not None:
                assert torch.equal(values[0], getattr(other, name)[2])
                assert not torch.equal(values[0], values[1])
        drawn.append(one.speaker_noise[0].sum().item())
    assert len(set(drawn)) == 4


def test_rounds_that_are_dealt_ahead_stay_whole():
    stack = stack_of([{"learner": "reinforce", "attributes": (5, 7)}] * 2)
    for number in range(3):
        batch = stack.next_batches(number)[0]
        first, second = (column.argmax(dim=2) for column in batch.views["speaker"]["columns"])
        assert batch.answer.shape == (2, 32) and torch.equal(7 * first + second, batch.answer)
        repeats = batch.answer.unflatten(1, (-1, 4))
        assert (repeats == repeats[:, :, :1]).all()


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("game", ["lengths", "vector sets"])
def test_nothing_is_read_back_between_validations(learner, game):
    """On the meta device `.item()`, NumPy and a shape that depends on data all raise."""
    cell = GAMES[game] | {"learner": learner, "network": "gru", "eval_every": 2}
    stack = stack_of([cell, cell | {"learning_rate": 0.5, "length_cost": 0.5}], device="meta")
    for number in range(3):
        assert all(each.is_meta and each.shape == (2,) for each in stack.step(number).values())


def test_a_seeds_state_holds_none_of_its_neighbours():
    stack = stack_of([{"learner": "gumbel"}] * 3)
    stack.step(0)
    state = copy.deepcopy(stack.learners[1].state_dict())
    moment = state["speaker_optimizer"]["state"][0]["exp_avg"]
    for tensor in (moment, *state["speaker"].values()):
        assert tensor.any() and tensor.untyped_storage().nbytes() == tensor.nbytes


def grouped(one_hots):
    def work(own):
        alike = Alike.all_of(own).split(own, [3, 4])
        return alike.pick(own), alike.spread(alike.pick(own))

    with mapping():
        return torch.vmap(work)(one_hots)


def test_each_distinct_input_is_picked_once():
    values = np.random.default_rng(0).integers((3, 4), size=(5, 20, 2))
    one_hots = torch.tensor(np.dstack([np.eye(3)[values[..., 0]], np.eye(4)[values[..., 1]]]))
    picked, spread = grouped(one_hots)
    assert picked.shape[1] == max(len(np.unique(rows, axis=0)) for rows in values)
    assert torch.equal(spread, one_hots)

    one_hots[0, 0, :3], one_hots[0, 1] = torch.tensor([0.5, 0, 0.5]), one_hots[0, 0].clone()
    one_hots[0, 1, :3] = torch.tensor([0, 1, 0])
    assert torch.equal(grouped(one_hots)[1], one_hots)


@pytest.mark.parametrize("network", ON_EVERY_GAME)
def test_a_network_works_on_few_rows_where_a_game_has_few_inputs(network):
    stack = stack_of([{"learner": "reinforce", "network": network, "batch_size": 400}] * 2)
    rows = []
    for agent in (stack.learners[0].speaker, stack.learners[0].listener):
        for layer in agent.modules():
            if isinstance(layer, nn.Linear):
                layer.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    stack.step(0)
    assert rows and max(rows) <= 9 * 4  # Objects, by the first symbol.
