"""team-ppo and dial."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from emcom.agents.engines.batched.teams import StackedTeams
from emcom.agents.teams import objectives
from emcom.agents.teams.experience import experience_of, lambda_returns
from emcom.envs import GAMES, EpisodicGame, Seat, rollout
from emcom.envs.registry import GameSpec
from emcom.lab import resolve
from emcom.lab.runs.training.players import build_learner
from emcom.metrics import InputError

SMALL = {"hidden": 8, "batch_size": 16, "steps": 10, "device": "cpu"}


class Pointing(EpisodicGame):
    """One agent sees a side, and the other must go there, with the kind of action asked for."""

    kind: str = "choice"

    @property
    def seats(self):
        action = {
            "choice": spaces.Discrete(3, start=-1),
            "parts": spaces.MultiDiscrete([3, 2]),
            "reals": spaces.Box(0, 2, (1,)),
        }[self.kind]
        view = spaces.Dict(side=spaces.Discrete(2), noise=spaces.Box(0, 1_000, (1,)))
        return {
            "eye": Seat(view, vocabulary=3),
            "hand": Seat(spaces.Discrete(1), action, hears=("eye",)),
        }

    @property
    def turns(self):
        return 2

    def start(self, rng, count, split):
        return {"side": rng.integers(2, size=count), "noise": 1_000 * rng.random((count, 1), "f")}

    def is_present(self, state, turn, agent):
        return agent == ("eye", "hand")[turn]

    def view(self, state, turn, agent):
        return state if agent == "eye" else 0 * state["side"]

    def allowed(self, state, turn, agent):
        masks = {"choice": [1, 0, 1], "parts": [1, 0, 1, 1, 1]}
        return np.tile(masks[self.kind], (len(state["side"]), 1)) if self.kind in masks else None

    def advance(self, state, turn, actions):
        if not turn:
            return state, 0.0, False
        place = actions["hand"].reshape(len(state["side"]), -1)[:, 0] + (self.kind == "choice")
        assert self.kind == "reals" or (place != 1).all()
        assert ((place >= 0) & (place <= 2)).all()
        return state, 1 - np.abs(place / 2 - state["side"]), True


@pytest.fixture(autouse=True)
def pointing(monkeypatch):
    monkeypatch.setitem(GAMES, "Pointing-v0", GameSpec(Pointing, "", {}))


def build(env, **settings):
    return build_learner(resolve({"env": env} | SMALL | settings))


def weights(learner):
    return torch.cat([weight.detach().flatten() for weight in learner.team.parameters()])


CASES = {
    "supervised": {"env": "TaskTalk-v0"},
    "memory": {"env": "TaskTalk-v0", "answerer_memory": True, "learner": "dial"},
    "riddle": {"env": "SwitchRiddle-v0", "learner": "dial", "epochs": 2, "minibatches": 2},
    "shared": {"env": "SwitchRiddle-v0", "share_weights": True, "central_critic": False},
    "eccles": {"env": "Guide-v0", "size": 3, "signalling_weight": 0.1, "listening_weight": 0.1},
    "parts": {"env": "Pointing-v0", "kind": "parts", "exploration": 0.2},
    "reals": {"env": "Pointing-v0", "kind": "reals", "learner": "dial", "listening_weight": 0.1},
}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@every_case
def test_an_update_replays_the_very_policy_that_played(case):
    learner = build(**case)
    seen = experience_of(learner.game, learner._play(learner), supervised=False)
    batch = learner._tensors(seen, dict.fromkeys(seen.agents, np.zeros(seen.live.shape)))
    for name, policy in learner.replay(learner.team, batch, seen.turns).items():
        present = seen.agents[name]["present"] > 0
        for key, values in policy.items():
            played = seen.agents[name][key][present]
            assert np.allclose(values.detach().numpy()[present], played, atol=1e-5), (name, key)


@every_case
def test_a_seed_learns_the_same_alone_and_in_a_stack(case):
    own = [{"seed": 1}, {"seed": 2, "learning_rate": 0.05, "message_entropy": 0.3}]
    alone, together = ([build(**case, optimizer="sgd", **each) for each in own] for _ in range(2))
    stack, first = StackedTeams(together), weights(alone[0])
    for number in range(3):
        figures = stack.step(number)
        assert [each.step(number)["loss"] for each in alone] == pytest.approx(
            figures["loss"], abs=1e-4
        )
    assert not torch.equal(first, weights(alone[0]))
    for one, other in zip(alone, together, strict=True):
        assert torch.allclose(weights(one), weights(other), atol=1e-5)


@pytest.mark.parametrize("learner", ["team-ppo", "dial"])
@pytest.mark.parametrize("kind", ["choice", "parts", "reals"])
def test_a_team_learns_to_use_its_channel(learner, kind):
    settings = {"network": "mlp", "hidden": 16, "batch_size": 128, "learning_rate": 0.01}
    settings |= {"message_entropy": 0.0}
    team = build("Pointing-v0", learner=learner, kind=kind, steps=120, **settings)
    for number in range(120):
        team.step(number)
    assert rollout(team.game, team.players()).mean_return > 0.9
    assert rollout(team.game, team.players(), messages="shuffled").mean_return < 0.6


@pytest.mark.parametrize("learner, crosses", [("team-ppo", False), ("dial", True)])
def test_a_receivers_gradient_reaches_the_sender_only_under_dial(learner, crosses):
    def of_the_hand(trace):
        logits, eye = trace.agents["hand"].action_logits, trace.agents["eye"].network
        found = torch.autograd.grad(
            logits[..., 0].sum(), eye.head.weight, retain_graph=True, allow_unused=True
        )
        return torch.tensor(float(found[0] is not None and found[0].any()))

    assert (
        build("Pointing-v0", learner=learner, losses=of_the_hand).step(0)["loss/of_the_hand"]
        == crosses
    )


def test_agents_share_weights_only_when_asked_and_only_with_their_like():
    def networks(env, **settings):
        return len(set(build(env, **settings).agents.values()))

    assert networks("SwitchRiddle-v0") == 3 and networks("SwitchRiddle-v0", share_weights=True) == 1
    assert networks("Guide-v0", share_weights=True) == 2


def test_an_answerer_without_memory_gives_one_answer_to_one_question_whatever_its_network():
    from emcom.agents.teams.networks import GRU

    learner = build("TaskTalk-v0", network=type("Own", (GRU,), {}))
    played = learner._play(learner)
    first, second = (played.turns[turn].parts["answerer"] for turn in (1, 3))
    same = (first.heard == second.heard).ravel()
    policies = [part.move.memory.noted["message"] for part in (first, second)]
    assert same.any() and np.array_equal(policies[0][same], policies[1][same])
    assert not np.allclose(policies[0][~same], policies[1][~same])


def test_each_agent_has_its_own_rate():
    learner = build("TaskTalk-v0", relative_rates=[1, 0.01], learning_rate=0.1)
    before = [agent.head.weight.detach().clone() for agent in learner.agents.values()]
    learner.step(0)
    moved = [
        (a.head.weight - old).abs().max().item()
        for a, old in zip(learner.agents.values(), before, strict=True)
    ]
    assert moved == pytest.approx([0.1, 0.001], rel=0.01)  # Adam's first step is its rate.


@pytest.mark.parametrize("seed", range(3))
def test_lambda_returns_are_the_sums_of_gae(seed):
    rewards, values = np.random.default_rng(seed).normal(size=(2, 1, 6))
    errors = rewards[0] + 0.9 * np.append(values[0, 1:], 0) - values[0]
    advantages = [sum(0.63**k * error for k, error in enumerate(errors[t:])) for t in range(6)]
    found = lambda_returns(rewards, values, np.ones((1, 6)), 0.9, 0.7)
    assert np.allclose(found - values, advantages)
    unjudged = lambda_returns(rewards, values, np.zeros((1, 6)), 1.0, 0.7)
    assert np.allclose(unjudged, rewards[0, ::-1].cumsum()[::-1])


def test_the_losses_for_signalling_and_listening_have_their_worked_values():
    def policy(*rows):
        return torch.tensor(rows).log()[:, None, None]

    both, ln2 = torch.ones(2, 1), np.log(2)
    sure, alike = policy([1 - 1e-7, 1e-7], [1e-7, 1 - 1e-7]), policy([0.5, 0.5], [0.5, 0.5])
    assert objectives.signalling_loss(sure, both) == pytest.approx(ln2**2 / 4 - ln2, abs=1e-4)
    one_word = policy([1 - 1e-7, 1e-7], [1 - 1e-7, 1e-7])
    assert objectives.signalling_loss(one_word, both) == pytest.approx(ln2**2 / 4, abs=1e-4)
    for hearing, gap in ((sure, 1), (alike, 0)):
        loss = objectives.listening_loss({"action": hearing}, {"action": alike}, both)
        assert loss == pytest.approx(ln2 - gap, abs=1e-4)


def test_opponents_learn_from_their_own_rewards_or_not_at_all(monkeypatch):
    class Opposed(Pointing):
        def advance(self, state, turn, actions):
            state, paid, over = super().advance(state, turn, actions)
            return state, {"hand": paid, "eye": -paid}, over

    monkeypatch.setitem(GAMES, "Opposed-v0", GameSpec(Opposed, "", {}))
    with pytest.raises(InputError, match="--no-team-reward --select-on last"):
        build("Opposed-v0")

    def opposition(trace):
        return (trace.agents["eye"].advantages * trace.agents["hand"].advantages).mean()

    own = {"team_reward": False, "select_on": "last", "repeats": 4, "losses": opposition}
    assert build("Opposed-v0", **own).step(0)["loss/opposition"] < 0
