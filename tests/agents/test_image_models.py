"""An image model in Hugging Face's layout as the frozen encoder."""

import json
import shutil
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from emcom.agents.networks import features
from emcom.agents.networks.image_model import model_folder
from emcom.envs.worlds.photos.images import read_photo
from emcom.lab import evaluate, load, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.tasks.playing import deal_test
from emcom.lab.runs.training.players import build_learner
from emcom.metrics import InputError

CPU = torch.device("cpu")
SIZES = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 16}
SIZES |= {"patch_size": 8, "intermediate_size": 8}


def saved(model, folder):
    from transformers import ViTImageProcessorPil

    model.eval().save_pretrained(folder)
    ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture
def folder(transformers, tmp_path):
    torch.manual_seed(0)
    return saved(transformers.Dinov2Model(transformers.Dinov2Config(**SIZES)), tmp_path / "model")


@pytest.fixture
def paths(photos):
    return sorted(photos.glob("*/0.png"))


def one_tower(transformers):
    config = transformers.CLIPVisionConfig(**SIZES, projection_dim=5)
    return transformers.CLIPVisionModelWithProjection(config)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("kind", ["pooled", "classifier", "one tower", "two towers"])
def test_features_are_the_models_own(kind, transformers, paths, tmp_path):
    squares = (Image.fromarray(read_photo(path).transpose(1, 2, 0)) for path in paths)
    small = np.stack([square.resize((16, 16), Image.Resampling.BILINEAR) for square in squares])
    pixels = torch.as_tensor(small).permute(0, 3, 1, 2) / 127.5 - 1
    if kind == "pooled":
        model = transformers.Dinov2Model(transformers.Dinov2Config(**SIZES))
        expected = model(pixels).last_hidden_state[:, 0]
    elif kind == "classifier":
        model = transformers.ViTForImageClassification(transformers.ViTConfig(**SIZES))
        expected = model.vit(pixels).last_hidden_state[:, 0]
    elif kind == "one tower":
        model = one_tower(transformers)
        expected = model.visual_projection(model.vision_model(pixels).pooler_output)
    else:
        text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        model = transformers.CLIPModel(
            transformers.CLIPConfig(text_config=text, vision_config=SIZES, projection_dim=5)
        )
        expected = model.visual_projection(model.vision_model(pixels).pooler_output)
    found = features.photo_features(paths, saved(model, tmp_path), CPU)
    assert found == pytest.approx(expected.detach().numpy(), abs=1e-4)


def test_the_cache_follows_the_weights_and_the_processor_not_the_place(folder, paths, monkeypatch):
    first = features.photo_features(paths, folder, CPU)
    moved = shutil.move(folder, folder.with_name("moved"))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "transformers", None)
        assert np.array_equal(features.photo_features(paths, moved, CPU), first)
        edit(moved / "preprocessor_config.json", do_normalize=False)
        with pytest.raises(InputError, match="needs transformers; pip install"):
            features.photo_features(paths, moved, CPU)
    second = features.photo_features(paths, moved, CPU)
    weights = load_file(moved / "model.safetensors")
    save_file({name: -weight for name, weight in weights.items()}, moved / "model.safetensors")
    third = features.photo_features(paths, moved, CPU)
    assert not np.allclose(first, second) and not np.allclose(second, third)


def test_a_run_follows_its_moved_model_and_notices_a_changed_one(folder, tiny, tmp_path):
    summary = train(tmp_path / "run", **tiny("BirdsSetRef-v1", encoder=folder))
    moved = shutil.move(folder, tmp_path / "moved")
    quick = {"controls": False, "scores": False}
    with pytest.raises(InputError, match="there is no folder"):
        evaluate(tmp_path / "run", **quick)
    assert evaluate(tmp_path / "run", encoder=moved, **quick)["accuracy"] == summary["accuracy"]
    run = load(tmp_path / "run", encoder=moved)
    rounds, paths = deal_test(run.game, 18)[0], np.array(run.game.world.photographs)
    for row, logged in enumerate(run.log[:3].itertuples()):  # Given by path, they skip the cache.
        shown, labels = paths[rounds.speaker["objects"][row]], rounds.speaker["labels"][row]
        said = run.say(shown[labels == 1], shown[labels == 0])
        assert said == list(logged.message)
        assert run.hear(said, paths[rounds.listener["objects"][row]]) == list(logged.guess)
    edit(moved / "config.json", layer_norm_eps=0.5)
    with pytest.raises(InputError, match=r"have changed.*--encoder"):
        evaluate(tmp_path / "run", encoder=moved, **quick)


def test_sb3_and_objects_without_an_id_get_the_same_features(folder, tiny):
    learner = build_learner(resolve(tiny("BirdsRef-v1", encoder=folder, learner="sb3-ppo")))
    learner.step(0)
    store, ids = learner.features, np.array([[3, 20]])
    (inputs,), rows = store.fetch_in_chunks(store.world.observe(ids))
    torch.testing.assert_close(inputs[rows[0]], store.fetch(ids)[0], atol=1e-4, rtol=0)


def test_a_pickle_is_never_loaded(folder, paths, monkeypatch):
    torch.save(load_file(folder / "model.safetensors"), folder / "adapter_model.bin")
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("unpickled"))
    edit(folder / "config.json", transformers_weights="adapter_model.bin")
    assert features.photo_features(paths, folder, CPU).shape == (6, 12)
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        model_folder(str(folder))


def test_a_models_own_code_is_never_run(folder, paths):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    edit(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(InputError, match="custom code"):
        features.photo_features(paths, folder, CPU)
    assert not (folder / "ran").exists()


def test_missing_weights_are_not_filled_in_at_random(folder, paths):
    weights = load_file(folder / "model.safetensors")
    del weights["embeddings.cls_token"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match=r"no weights for embeddings\.cls_token"):
        features.photo_features(paths, folder, CPU)


def test_mistaken_encoders_are_refused():
    with pytest.raises(InputError, match="did you mean 'conv4'"):
        resolve({"env": "ShapeWorldRef-v1", "encoder": "conv5"})
    with pytest.raises(InputError, match="is for photographs"):
        build_learner(resolve({"env": "ShapeWorldRef-v1", "encoder": "facebook/dinov2-small"}))


def test_a_run_stored_without_the_projection_goes_on_without_it(transformers, tiny, tmp_path):
    settings = tiny("BirdsSetRef-v1", encoder=saved(one_tower(transformers), tmp_path / "model"))
    assert build_learner(resolve(settings | {"learner": "sb3-ppo"})).features.input_space.shape == (
        5,
    )
    summary = train(tmp_path / "run", **settings, encoder_projection=False)
    config = tmp_path / "run/config.toml"
    older = config.read_text().replace("encoder_projection = false\n", "")
    assert older != config.read_text()
    config.write_text(older)
    again = evaluate(tmp_path / "run", controls=False, scores=False)
    assert again["accuracy"] == summary["accuracy"]


@pytest.mark.skipif(find_spec("torchvision") is not None, reason="torchvision is installed")
def test_a_processor_that_needs_torchvision_says_so(folder, paths):
    edit(folder / "preprocessor_config.json", image_processor_type="DINOv3ViTImageProcessorFast")
    with pytest.raises(InputError, match="needs torchvision; install"):
        features.photo_features(paths, folder, CPU)
