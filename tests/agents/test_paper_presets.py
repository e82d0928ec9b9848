"""Each point in which `paper` follows Mu and Goodman's code, against an independent answer."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from emcom.agents import learner_class
from emcom.agents.networks.encoders import make_encoder
from emcom.envs.worlds.photos.augmentation import random_box, read_augmented, read_test_crop
from emcom.lab.runs.config import resolve, resolve_stored
from emcom.metrics import InputError

SMALL = {"preset": "paper", "hidden": 8, "embedding": 6, "base_games": 0}


def build(env, device="cpu", **settings):
    config = resolve({"env": env} | SMALL | settings)
    return learner_class("gumbel")(config.game, config.learner, 0, device)


def test_a_stored_config_that_lacks_the_settings_keeps_the_released_networks():
    stored = {"env": "BirdsRef-v0", "learner": "gumbel", "preset": "paper"}
    names = ["dropout_after_means", "listener_stops", "augment_photos", "listener_bias"]
    then, now = resolve_stored(stored).learner, resolve(stored).learner
    assert [getattr(then, name) for name in names] == [False, False, False, True]
    assert [getattr(now, name) for name in names] == [True, True, True, False]
    assert not (then.he_normal or then.micro_batch or then.invented_classes)
    assert now.resnet_weights == "timm/resnet18.tv_in1k" and not now.invented_classes


def test_the_speakers_dropout_is_on_its_means_and_the_listeners_on_each_object(monkeypatch):
    learner, seen = build("ConceptGame-v1", dropout=0.5), []
    speaker, listener, rounds = learner.speaker, learner.listener, learner.deal_batch(0)
    monkeypatch.setattr(speaker, "speak", lambda means, choose: seen.append(means))
    speaker(speaker.perceive(rounds.speaker), None)
    objects = speaker.sets.encoder(
        torch.as_tensor(learner.game.observe(rounds.speaker)["objects"]).flatten(0, 1)
    ).unflatten(0, (128, 20))
    is_target = torch.as_tensor(rounds.speaker["labels"]).bool()
    sides = [objects[side].view(128, 10, -1).mean(dim=1) for side in (is_target, ~is_target)]
    kept = seen[0] != 0
    assert kept.float().mean().item() == pytest.approx(0.5, abs=0.02)
    torch.testing.assert_close(seen[0][kept], 2 * torch.cat(sides, dim=1)[kept])
    table = listener.perceive(rounds.listener).table
    assert (table == 0).float().mean().item() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("network", ["gru", "lstm"])
def test_the_listener_reads_start_message_and_end_and_stops(network):
    listener = build("ConceptGame-v1", network=network).listener
    said = torch.tensor([[0, 0, 0, 0, 0], [7, 0, 0, 0, 0], [3, 1, 16, 0, 0], [2, 2, 9, 4, 5]])
    whole = torch.tensor([[1, *row, 0] for row in said.tolist()])
    reader = (nn.GRU if network == "gru" else nn.LSTM)(6, 8, batch_first=True)
    reader.load_state_dict(listener.reader.state_dict())
    packed = pack_padded_sequence(listener.symbols[whole], [2, 3, 5, 7], True, False)
    last = reader(packed)[1]
    expected = (last if network == "gru" else last[0])[0] @ listener.query.weight.T
    heard = nn.functional.one_hot(said, 17).float()
    torch.testing.assert_close(listener.listen(heard, torch.zeros(4, 0)), expected)


def test_conv4_starts_from_he_normal_weights():
    config = resolve({"env": "ShapeWorldRef-v1", "preset": "paper"})
    torch.manual_seed(0)
    encoder, _ = make_encoder(config.game.world.object_space, config.learner)
    for layer in (layer for layer in encoder if isinstance(layer, nn.Conv2d)):
        scaled = layer.weight / (2 / (3 * 3 * 64)) ** 0.5
        assert scaled.std().item() == pytest.approx(1, abs=0.05) and scaled.abs().max() > 2.5


def test_batch_normalisation_sees_32_games_four_times_a_step():
    """On the meta device, which is no CUDA, and where a step that needs values would raise."""
    learner, sizes = build("ShapeWorldConcept-v1", "meta", targets=1, distractors=1), []
    norm = next(m for m in learner.speaker.modules() if isinstance(m, nn.BatchNorm2d))
    norm.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    learner.speaker_optimizer.register_step_post_hook(lambda *_: sizes.append("update"))
    learner.step_on_device(0)
    assert sizes == [32 * 2] * 4 + ["update"]
    assert [learner.settings.rounds_at_once(device) for device in ("cpu", "cuda")] == [32, 32]


def test_the_test_crop_squeezes_to_257_and_takes_the_centre(tmp_path):
    down, across = np.indices((120, 250), dtype=np.uint8)
    Image.fromarray(np.stack([across, down, 0 * down], axis=2)).save(tmp_path / "ramps.png")
    crop, places = read_test_crop(tmp_path / "ramps.png"), (np.arange(16, 240) + 0.5) / 257
    assert np.abs(crop[0, 0] - (places * 250 - 0.5)).max() < 0.6
    assert np.abs(crop[1, :, 0] - (places * 120 - 0.5)).max() < 0.6


def test_random_crops_have_the_usual_areas_and_ratios():
    rng = np.random.default_rng(0)
    left, top, right, bottom = np.array([random_box(rng, 400, 400) for _ in range(2_000)]).T
    areas, ratios = (right - left) * (bottom - top) / 400**2, (right - left) / (bottom - top)
    assert min(*left, *top) == 0 and max(*right, *bottom) == 400
    assert (areas.min(), areas.max()) == pytest.approx((0.08, 1), rel=0.05)
    assert (ratios.min(), ratios.max()) == pytest.approx((3 / 4, 4 / 3), abs=0.01)
    # Every crop of under three quarters of a square fits, so those areas stay uniform.
    assert areas[areas < 0.75].mean() == pytest.approx((0.08 + 0.75) / 2, abs=0.015)
    assert random_box(rng, 3_000, 30) == (1_480, 0, 1_520, 30)


def test_training_photographs_are_jittered_by_four_tenths_and_flipped_half_the_time(tmp_path):
    Image.new("RGB", (8, 8), (100, 100, 100)).save(tmp_path / "gray.png")
    Image.new("RGB", (8, 8), (120, 90, 90)).save(tmp_path / "red.png")
    Image.fromarray(np.tile(np.arange(60, 140, dtype=np.uint8), (80, 1))).save(tmp_path / "x.png")
    rng = np.random.default_rng(0)
    gray, red, ramp = (
        np.array([read_augmented(tmp_path / name, rng)[:, 0] for _ in range(120)], dtype=float)
        for name in ("gray.png", "red.png", "x.png")
    )
    assert (gray.min(), gray.max()) == pytest.approx((60, 140), abs=3)
    # On one colour, each of the three factors scales the gap between the channels.
    gaps = (red[:, 0, 0] - red[:, 1, 0]) / 30
    assert gaps.std() == pytest.approx(((1 + 0.4**2 / 3) ** 3 - 1) ** 0.5, abs=0.05)
    assert (ramp[:, 0, 0] > ramp[:, 0, -1]).mean() == pytest.approx(0.5, abs=0.12)


def test_both_agents_get_the_same_varied_copies_and_tests_get_the_crop(game_settings):
    learner = build("BirdsRef-v1", **game_settings("Birds"), encoder="cnn", batch_size=1)
    rounds = learner.deal_batch(0)
    spoken, heard = (
        {image.numpy().tobytes() for image in agent.sets.prepare(view)[0][0]}
        for agent, view in [(learner.speaker, rounds.speaker), (learner.listener, rounds.listener)]
    )
    assert len(set(rounds.speaker["objects"][0])) == 3 and len(spoken) == 4 and spoken == heard
    (shown,), _ = learner.speaker.eval().sets.prepare({"objects": np.array([[5]])})
    assert np.array_equal(shown[0], read_test_crop(learner.world.paths[5]))


def test_weights_that_cannot_be_had_name_a_way_on(game_settings, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match=r"tv_in1k.*--resnet-weights.*a1_in1k"):
        build("BirdsRef-v1", **game_settings("Birds"))
