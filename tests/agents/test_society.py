"""Who plays, who learns, who is replaced and who imitates."""

import copy
from collections import Counter

import numpy as np
import pytest
import torch

from emcom.agents.learners.updating import play_batch
from emcom.agents.settings.society import SocietySettings
from emcom.agents.society.schedule import Schedule
from emcom.agents.society.steps import Society
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner
from emcom.lab.runs.training.society import build_roster
from emcom.metrics.errors import InputError

LEARNERS = ["gumbel", "reinforce", "ratio-pg"]
SMALL = {"env": "RefGame-v0", "learner": "gumbel", "hidden": 8, "batch_size": 16, "steps": 60}


def society_of(**settings):
    config = resolve(SMALL | settings)
    roster = build_roster(config, build_learner(config))
    return Society(roster.learner, [roster]), roster


def weights(network):
    return torch.cat([part.flatten().float() for part in network.state_dict().values()])


def everyone(roster):
    return {member: weights(agent.network) for member, agent in roster.everyone().items()}


def moved(roster, before):
    return {key for key, now in everyone(roster).items() if not torch.equal(now, before[key])}


def schedule(steps=100, **settings):
    return Schedule(SocietySettings(**settings), steps)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("audience", [False, True])
def test_only_those_who_play_and_take_their_update_move(learner, audience):
    """Weight decay and Adam's momentum would move anyone whose optimiser took a step."""
    both = {"turn_length": 0} if learner == "ratio-pg" else {}
    sizes = {"speakers": 3, "listeners": 2, "speaker_speed": 0.6, "listener_speed": (0.9, 0.5)}
    society, roster = society_of(
        learner=learner, weight_decay=0.5, audience=audience, **sizes, **both
    )
    plan, rested = Schedule(roster.settings, 60), 0
    for number in range(25):
        before, turn = everyone(roster), plan.turn(number)
        society.step(number)
        playing = {("speaker", turn.speaker), *(("listener", each) for each in turn.listeners)}
        assert moved(roster, before) == playing - turn.resting
        rested += len(turn.resting)
        for agent in roster.everyone().values():  # Nor is a gradient left for a later update.
            assert all(weight.grad is None for weight in agent.network.parameters())
    assert rested > 5


def test_a_resting_agent_keeps_its_batch_statistics():
    images = {"env": "ShapeWorldRef-v0", "encoder": "conv4", "targets": 1, "distractors": 1}
    society, roster = society_of(**images, batch_size=2, speaker_speed=0)
    before = everyone(roster)
    assert any("running_mean" in name for name in roster.learner.speaker.state_dict())
    society.step(0)
    assert moved(roster, before) == {("listener", 0)}


@pytest.mark.parametrize("reset", ["listener", "speaker", "both"])
@pytest.mark.parametrize("optimizers", ["replaced", "all"])
def test_a_reset_draws_new_weights_and_starts_a_new_optimiser(reset, optimizers):
    society, roster = society_of(
        reset_every=5,
        reset=reset,
        reset_optimizers=optimizers,
        learning_rate=1e-6,
        listeners=2,
        audience=True,
    )
    lives = []
    for number in range(11):
        society.step(number)
        if number % 5 == 0:
            lives.append(everyone(roster))
    for (role, index), agent in roster.everyone().items():
        is_replaced = reset in (role, "both")
        first, second, third = (life[role, index] for life in lives)
        for one, other in [(first, second), (second, third), (first, third)]:
            assert ((one - other).abs().mean() > 0.05) == is_replaced
        counts = {int(state["step"]) for state in agent.optimizer.state.values()}
        assert counts == {1 if is_replaced or optimizers == "all" else 11}


def test_staggered_resets_give_each_agent_the_same_lifetime():
    plan = schedule(25, listeners=3, reset_every=12, stagger_resets=True)
    due = {step: plan.replaced(step) for step in range(25) if plan.replaced(step)}
    assert due == {
        step: [("listener", index)]
        for step, index in [(4, 1), (8, 2), (12, 0), (16, 1), (20, 2), (24, 0)]
    }
    assert plan.resets() == list(due)
    assert schedule(24, listeners=3, reset_every=12).resets() == [12]


@pytest.mark.parametrize("seed", range(5))
def test_generations_share_the_steps_and_each_has_its_phases(seed):
    rng = np.random.default_rng(seed)
    count, steps = int(rng.integers(2, 8)), int(rng.integers(50, 90))
    plan = schedule(steps, generations=count, imitation_steps=3, listening_steps=2)
    ends = [done for done in range(1, steps + 1) if plan.ends_generation(done)]
    assert (len(ends), ends[-1]) == (count, steps)
    assert np.ptp(np.diff([0, *ends])) <= 1
    assert [step for step in range(steps) if plan.replaced(step)] == ends[:-1]
    expected = ["play"] * steps
    for start in ends[:-1]:
        expected[start : start + 5] = ["imitate"] * 3 + ["listen"] * 2
    assert [plan.phase(step) for step in range(steps)] == expected


def test_each_generation_goes_through_the_whole_schedule_of_the_learning_rate():
    rates = resolve(SMALL | {"generations": 3, "decay_share": 0.5}).learner.learning_rates
    lone = resolve(SMALL | {"steps": 20, "decay_share": 0.5}).learner.learning_rates
    assert rates(np.arange(60)).tolist() == lone(np.arange(20)).tolist() * 3


@pytest.mark.parametrize(
    "game", [{"attributes": (6, 6), "vocab_size": 8}, {"env": "SetRefGame-v0"}]
)
def test_a_pupil_sees_only_its_sample_and_learns_it(game):
    phases = {"imitation_rounds": 6, "imitation_steps": 50, "listening_steps": 3}
    society, roster = society_of(
        **game,
        **phases,
        generations=2,
        steps=120,
        batch_size=4,
        hidden=32,
        learning_rate=0.02,
        decay_share=0,
    )
    learner, shown = roster.learner, []
    teacher = copy.copy(learner)
    prepare = learner.prepare_batch
    learner.prepare_batch = lambda rounds, *a, **k: shown.append(rounds) or prepare(rounds, *a, **k)
    society.step(60)
    before = everyone(roster)
    for number in range(61, 110):
        society.step(number)
    assert moved(roster, before) == {("speaker", 0)}

    def views(batches):
        return {tuple(row) for view in batches for row in next(iter(view.values())).tolist()}

    sample = [lesson["rounds"]["speaker"] for lesson in roster.lessons]
    assert sum(len(lesson["messages"]) for lesson in roster.lessons) == 6
    assert views(rounds.speaker for rounds in shown) == views(sample)
    for rounds in shown[:2]:
        assert np.array_equal(learner.speak(rounds), teacher.speak(rounds))
    assert learner.speaker is not teacher.speaker and learner.listener is not teacher.listener

    for number, learning in [
        (110, ["listener"]),
        (112, ["listener"]),
        (113, ["speaker", "listener"]),
    ]:
        before = everyone(roster)
        society.step(number)
        assert moved(roster, before) == {(role, 0) for role in learning}


def say_with(speaker, chances):
    """Make an MLP give every object these chances: a row for each position."""
    with torch.no_grad():
        speaker.layers[-1].weight.zero_()
        speaker.layers[-1].bias.copy_(torch.tensor(chances).log().flatten())


@pytest.mark.parametrize("kind, share", [("likeliest", 1.0), ("sampled", 0.7)])
def test_a_pupil_is_shown_the_likeliest_messages_or_sampled_ones(kind, share):
    sample = {"imitation_rounds": 2_000, "imitation_messages": kind, "batch_size": 500}
    society, roster = society_of(generations=2, vocab_size=2, **sample)
    say_with(roster.learner.speaker, [[0.7, 0.3]] * 2)
    society.step(30)
    said = np.concatenate([lesson["messages"] for lesson in roster.lessons])
    assert (said == 0).mean() == pytest.approx(share, abs=0.03)


def test_a_pupil_imitates_up_to_the_end_symbol_and_no_further():
    channel = {"variable_length": True, "vocab_size": 2, "message_length": 4}
    society, roster = society_of(generations=2, **channel)
    say_with(roster.learner.speaker, [[0.1, 0.8, 0.1]] + [[0.8, 0.1, 0.1]] * 3)  # "1", then the end
    society.step(30)
    say_with(roster.learner.speaker, [[0.2, 0.5, 0.3], [0.25, 0.5, 0.25]] + [[0.1, 0.8, 0.1]] * 2)
    assert float(society.step(31)["imitation_loss"]) == pytest.approx(-np.log(0.5 * 0.25))


@pytest.mark.parametrize("learner", ["gumbel", "reinforce"])
def test_with_an_audience_the_speaker_takes_the_mean_of_the_listeners_updates(learner):
    plain = {"learner": learner, "optimizer": "sgd", "learning_rate": 0.1, "max_grad_norm": 0}
    society, roster = society_of(**plain, listeners=3, audience=True)
    alone = []
    for index in range(3):
        _, twin = society_of(**plain, listeners=3, audience=True)
        pair = {"speaker": twin.member("speaker", 0), "listener": twin.member("listener", index)}
        play_batch(twin.learner, 0, [pair])
        alone.append(everyone(twin))
    society_of(**plain, listeners=3, audience=True)  # The generators start again.
    society.step(0)
    after = everyone(roster)
    mean = torch.stack([each["speaker", 0] for each in alone]).mean(dim=0)
    assert not torch.allclose(alone[0]["speaker", 0], mean, atol=1e-5)
    assert torch.allclose(after["speaker", 0], mean, atol=1e-6)
    for index in range(3):
        assert torch.allclose(after["listener", index], alone[index]["listener", index], atol=1e-6)


def test_an_audience_hears_a_batch_in_parts_and_learns_as_from_the_whole(monkeypatch):
    monkeypatch.setattr(
        "emcom.agents.learners.media.draw_gumbel", lambda shape, _: torch.zeros(shape)
    )
    plain = {"optimizer": "sgd", "learning_rate": 0.1, "listeners": 2, "audience": True}
    ends, sizes = [], []
    for micro_batch in (0, 6):
        society, roster = society_of(**plain, micro_batch=micro_batch)
        roster.learner.speaker.layers.register_forward_pre_hook(
            lambda _, x: sizes.append(len(x[0]))
        )
        start = everyone(roster)
        society.step(0)
        assert len(moved(roster, start)) == 3
        ends.append(everyone(roster))
    assert sizes == [16, 16] + [6, 6, 4] * 2
    torch.testing.assert_close(*ends)


def test_pairs_follow_the_graph_and_updates_the_speeds():
    plan = schedule(speakers=3, listeners=3, graph="ring", speaker_speed=(1, 0.5, 0.1))
    turns = [plan.turn(step) for step in range(3_000)]
    met = Counter((turn.speaker, *turn.listeners) for turn in turns)
    assert set(met) == {(0, 0), (0, 1), (1, 1), (1, 2), (2, 2), (2, 0)}
    assert min(met.values()) > 420
    taken = [np.mean([not turn.resting for turn in turns if turn.speaker == i]) for i in range(3)]
    assert taken == pytest.approx([1, 0.5, 0.1], abs=0.05)
    heard = schedule(speakers=2, listeners=3, graph="0-0, 0-2 1-1", audience=True)
    assert {(t.speaker, *t.listeners) for t in map(heard.turn, range(20))} == {(0, 0, 2), (1, 1)}


def test_spread_speeds_are_quantiles_of_a_log_normal():
    from scipy import stats

    speeds = SocietySettings(speakers=5, speaker_speed=0.4, speed_spread=1).speeds("speaker")
    expected = stats.lognorm(1, scale=0.4).ppf([0.9, 0.7, 0.5, 0.3, 0.1]).clip(max=1)
    assert speeds == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"generations": 2, "speakers": 2}, "combined with a population"),
        ({"generations": 2, "reset_every": 5}, "already replace both"),
        ({"generations": 2, "speaker": "scripted"}, "speaker is a fixed partner"),
        ({"generations": 3, "imitation_steps": 20}, "none is left to play"),
        ({"speakers": 2, "speaker": "scripted"}, "speaker is a fixed partner"),
        ({"reset_every": 5, "listener": "scripted", "learner": "reinforce"}, "fixed partner"),
        ({"speakers": 2, "learner": "sb3-ppo"}, "use gumbel, reinforce or ratio-pg"),
        ({"speakers": 2, "init": "somewhere"}, "one pair"),
        ({"speakers": 3, "speaker_speed": "0.5,1"}, "one for all, or one for each"),
        ({"speakers": 2, "graph": "star"}, "give all, ring, or pairs"),
        ({"speakers": 2, "graph": "0-0 2-0"}, "names speaker 2"),
        ({"speakers": 2, "graph": "0-0"}, "speaker 1 meets nobody"),
        ({"speakers": 2, "listeners": 2, "graph": "0-1 1-0"}, "must have the pair 0-0"),
        ({"listeners": 9, "reset_every": 5, "stagger_resets": True}, "at least 9"),
        ({"listeners": 2, "audience": True, "learner": "ratio-pg", "updates_per_batch": 2}, "be 1"),
    ],
)
def test_what_cannot_be_combined_is_refused_with_the_reason(settings, words):
    with pytest.raises(InputError, match=words):
        resolve(SMALL | settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"reset": "both"},
        {"reset_every": 60},
        {"imitation_rounds": 5},
        {"audience": True},
        {"graph": "ring"},
        {"patience": 2, "speakers": 2},
    ],
)
def test_a_setting_without_effect_is_named(settings):
    assert list(resolve(SMALL | settings).unused) == list(settings)[:1]


def test_the_baseline_of_a_failure_leaves_only_successes_to_learn_from():
    plain = {"learner": "ratio-pg", "preset": "paper", "baseline": "failure", "batch_size": 1}
    learner = build_learner(resolve(SMALL | plain | {"optimizer": "sgd", "turn_length": 0}))
    outcomes = set()
    for number in range(40):
        before = weights(learner.speaker)
        outcomes.add(
            (learner.step(number)["reward"], torch.equal(before, weights(learner.speaker)))
        )
    assert outcomes == {(-1, True), (1, False)}
