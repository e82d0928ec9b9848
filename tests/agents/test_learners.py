import copy
import gc
import weakref

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from stable_baselines3 import A2C, PPO

from emcom.agents.learners import gumbel
from emcom.agents.learners.sb3.set_policy import SetPolicy
from emcom.agents.tensors.objectives import ratio_objective
from emcom.envs import GAMES, TeamGame
from emcom.lab import evaluate, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

ONE_MESSAGE = [game_id for game_id, spec in GAMES.items() if not issubclass(spec.rules, TeamGame)]

ROLES = ["speaker", "listener"]


def learner_for(settings):
    return build_learner(resolve(settings))


def networks(learner):
    if hasattr(learner, "models"):
        return {role: model.policy for role, model in learner.models.items()}
    return {role: getattr(learner, role) for role in ROLES}


def snapshot(network):
    tensors = [*network.state_dict().values(), *(p.grad for p in network.parameters())]
    return [None if tensor is None else tensor.tolist() for tensor in tensors]


@pytest.mark.parametrize("name", ["ratio-pg", "gumbel"])
@pytest.mark.parametrize("game_id", ONE_MESSAGE)
def test_a_batch_replayed_through_pettingzoo_earns_the_same(game_id, name, tiny, game_settings):
    traces = []

    def keep(trace):
        traces.append(trace)
        return torch.zeros(())

    learner = learner_for(tiny(game_id, learner=name, losses=keep))
    rounds = learner.deal(8, 0)
    learner.deal_batch = lambda number: rounds
    reported, trace = learner.step(0), traces[0]
    env, rewards = pettingzoo.make("parallel", game_id, **game_settings(game_id)), []
    for row, said in enumerate(trace.message.argmax(dim=2).numpy()):
        env.reset(options={"round": rounds[row]})
        heard = env.step({"speaker": said})[0]["listener"]["message"]
        assert np.array_equal(heard, trace.received[row])
        rewards.append(env.step({"listener": trace.guess[row].numpy()})[1]["listener"])
    assert rewards == pytest.approx(trace.reward.tolist(), abs=1e-6)
    assert reported["reward"] == pytest.approx(np.mean(rewards), abs=1e-6)


@pytest.mark.parametrize("name", ["ratio-pg", "sb3-ppo"])
@pytest.mark.parametrize("game_id", ["RefGame-v0", "SetRefGame-v0", "ShapeWorldConcept-v0"])
def test_one_agents_update_leaves_the_other_untouched(game_id, name, tiny):
    in_turns = {"turn_length": 1} if name == "ratio-pg" else {}
    learner = learner_for(tiny(game_id, learner=name, **in_turns))
    agents = networks(learner)
    speaker, listener = ({p.data_ptr() for p in agents[role].parameters()} for role in ROLES)
    assert not speaker & listener
    for step in range(4):
        before = {role: snapshot(agents[role]) for role in ROLES}
        learner.step(step)
        assert [role for role in ROLES if snapshot(agents[role]) != before[role]] == [
            ROLES[step % 2]
        ]


@pytest.mark.parametrize("name", ["ratio-pg", "gumbel", "sb3-ppo"])
def test_agents_see_pixels_labels_and_messages_alone(name, tiny):
    learner = learner_for(tiny("ShapeWorldConcept-v0", learner=name))
    rounds = learner.game.deal(np.random.default_rng(0), 8)
    messages, blinded = learner.speak(rounds), copy.deepcopy(rounds)
    blinded.concept[:], blinded.answer[:], blinded.group[:] = 0, 0, 0
    assert np.array_equal(learner.speak(blinded), messages)
    blinded.speaker["objects"][:] = 0
    assert np.array_equal(learner.guess(blinded, messages), learner.guess(rounds, messages))


def test_the_ratio_objective_and_its_clipping():
    log_probs, old = torch.tensor([0.6, 0.6, 0.2, 0.2]).log(), torch.tensor(0.4).log()
    gains = torch.tensor([1.0, -1.0, 1.0, -1.0])
    assert ratio_objective(log_probs, old, gains, 0).tolist() == pytest.approx(
        [1.5, -1.5, 0.5, -0.5]
    )
    assert ratio_objective(log_probs, old, gains, 0.2).tolist() == pytest.approx(
        [1.2, -1.5, 0.5, -0.8]
    )


def test_the_sampler_uses_the_decayed_temperature(monkeypatch, tiny):
    used, sampler = [], gumbel.straight_through

    def spy(*args, temperature, **kwargs):
        used.append(temperature)
        return sampler(*args, temperature=temperature, **kwargs)

    monkeypatch.setattr(gumbel, "straight_through", spy)
    schedule = {"temperature": 2, "temperature_decay": 0.5, "temperature_every": 1}
    learner = learner_for(tiny("RefGame-v0", learner="gumbel", **schedule))
    for step in range(3):
        learner.step(step)
    assert used == [2, 2, 1, 1, 0.5, 0.5]


def test_straight_through_draws_hard_symbols_from_the_mixed_softmax():
    torch.manual_seed(0)
    logits = torch.tensor([0.7, 0.3, 1e-9]).log().repeat(20_000, 1).requires_grad_()
    symbols = gumbel.straight_through(logits, temperature=1.0, exploration=0.3)
    assert set(symbols.flatten().tolist()) == {0, 1} and symbols.requires_grad
    assert symbols.mean(dim=0).tolist() == pytest.approx([0.59, 0.31, 0.1], abs=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": "gumbel"},
        {"learner": "sb3-ppo", "listener_algorithm": "a2c"},
        {"learner": "sb3-ppo", "listener": "scripted"},
        {"clip": 0.2, "updates_per_batch": 2, "vocab_size": 10},
    ],
    ids=str,
)
def test_refgame_is_learned(settings, tmp_path):
    summary = train(tmp_path, env="RefGame-v0", patience=1, eval_every=50, **settings)
    assert summary["converged"] and summary["accuracy"] == {"seen": 1}


def test_a_set_game_is_learned_through_the_channel(tmp_path):
    summary = train(tmp_path, env="SetRefGame-v0", steps=400, eval_every=400, hidden=64)
    result = evaluate(tmp_path, scores=False)
    assert result["accuracy"] == summary["accuracy"] and summary["accuracy"]["seen"] > 0.75
    assert result["muted"]["all"] == pytest.approx(0.5, abs=0.02)
    assert result["shuffled"]["all"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("role", ROLES)
def test_stock_ppo_learns_either_seat(role):
    env = gymnasium.make("emcom.envs:RefGame-v0", role=role)
    model = PPO("MultiInputPolicy", env, learning_rate=3e-3, n_steps=256, ent_coef=0.1, seed=0)
    model.learn(3_000)
    for seed in range(60):
        assert env.step(model.predict(env.reset(seed=seed)[0], deterministic=True)[0])[1] == 1


def test_sb3_gets_one_transition_a_round_and_no_padding(tiny):
    learner = learner_for(
        tiny("SetRefGame-v0", learner="sb3-ppo", batch_size=100, speaker_algorithm="a2c")
    )
    assert [type(learner.models[role]) for role in ROLES] == [A2C, PPO]
    for step, (role, own) in enumerate(zip(ROLES, ["labels", "message"], strict=True)):
        learner.step(step)
        model = learner.models[role]
        assert set(model.observation_space) == {"objects", own, "turn"}
        assert model.num_timesteps == 100
        assert model.rollout_buffer.observations["turn"].ravel().tolist() == [1] * 100


def test_sb3_frees_old_rollouts_without_the_garbage_collector(tiny):
    learner = learner_for(tiny("ShapeWorldRef-v0", learner="sb3-ppo"))
    gc.disable()
    try:
        learner.step(0)
        images = weakref.ref(learner.models["speaker"]._last_obs["objects"])
        learner.step(2)
        assert images() is None
    finally:
        gc.enable()


def test_255_reaches_an_sb3_encoder_as_one():
    env = gymnasium.make("ShapeWorldRef-v0", role="listener")
    model, inputs = PPO(SetPolicy, env, n_steps=2, batch_size=2), []
    convolution = model.policy.features_extractor.encoder[1]
    convolution.register_forward_pre_hook(lambda _, args: inputs.append(args[0]))
    seen = env.reset(seed=0)[0]
    model.predict(seen | {"objects": np.full_like(seen["objects"], 255)})
    assert inputs[0].shape == (20, 3, 64, 64) and (inputs[0] == 1).all()


def test_the_paper_preset_is_appendix_a():
    config = resolve({"env": "ShapeWorldConcept-v0", "preset": "paper", "batch_size": 2})
    learner = build_learner(config)
    convolutions = [m for m in learner.listener.modules() if isinstance(m, torch.nn.Conv2d)]
    assert [(m.out_channels, m.kernel_size) for m in convolutions] == [(64, (3, 3))] * 4
    assert (learner.speaker.cell.input_size, learner.speaker.cell.hidden_size) == (500, 1024)
    assert learner.base_games.hand.targets.shape == (20_000, 40)
    before = convolutions[0].weight.detach().clone()
    learner.step(0)
    # Adam's first step moves a weight by the learning rate.
    assert (convolutions[0].weight - before).abs().max().item() == pytest.approx(1e-4, rel=0.01)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_cuda(preset, tiny, tmp_path):
    summary = train(tmp_path, **tiny("ShapeWorldConcept-v0", device="cuda", preset=preset))
    assert summary["device"] == "cuda"
    assert evaluate(tmp_path, device="cpu")["accuracy"] == pytest.approx(
        summary["accuracy"], abs=0.1
    )
