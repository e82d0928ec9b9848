import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from emcom.agents.networks import features
from emcom.agents.networks.resnet import ResNet18, resnet_weights_file
from emcom.envs.worlds.photos.images import read_photo
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner
from emcom.metrics import InputError

CPU = torch.device("cpu")
IMAGENET_GOLDFINCH = 11


@pytest.fixture(scope="module")
def real_weights():
    try:
        return resnet_weights_file("timm/resnet18.a1_in1k")
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def paths(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("EMCOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(features, "_BATCH", 2)
    return sorted(shutil.copytree(photos / "crow", tmp_path / "crow").iterdir())[:4]


@pytest.fixture
def reads(monkeypatch):
    """The photographs that have been encoded."""
    seen = []
    monkeypatch.setattr(features, "read_photo", lambda path: seen.append(path) or read_photo(path))
    return seen


def test_the_real_weights_know_a_goldfinch(cub_sample, real_weights):
    (folder,) = (cub_sample / "CUB_200_2011/images").glob("*American_Goldfinch")
    images = np.stack([read_photo(path) for path in sorted(folder.iterdir())[:20]])
    network = ResNet18.pretrained(real_weights).eval()
    with torch.no_grad():
        names = network.fc(network(torch.from_numpy(images))).argmax(dim=1)
    assert (names == IMAGENET_GOLDFINCH).sum() >= 17


def test_the_paper_preset_fine_tunes_both_resnets(cub_sample, real_weights):
    settings = {"env": "BirdsSetRef-v0", "data_dir": cub_sample, "preset": "paper", "batch_size": 1}
    learner = build_learner(resolve(settings | {"resnet_weights": str(real_weights)}))
    learner.step(0)
    start = load_file(real_weights)["conv1.weight"]
    for agent in (learner.speaker, learner.listener):
        assert 0 < (agent.sets.encoder.conv1.weight - start).abs().max() < 2e-4


def test_the_cache_notices_changed_images_and_weights(paths, reads, resnet_weights, tmp_path):
    first = features.photo_features(paths, resnet_weights, CPU)
    assert np.array_equal(features.photo_features(paths, resnet_weights, CPU), first)
    Image.new("RGB", (8, 8), "red").save(paths[1])
    changed = (features.photo_features(paths, resnet_weights, CPU) != first).any(axis=1)
    assert changed.tolist() == [False, True, False, False] and reads == [*paths, paths[1]]

    weights = load_file(resnet_weights)
    save_file(weights | {"conv1.weight": -weights["conv1.weight"]}, tmp_path / "other.safetensors")
    assert not np.allclose(
        features.photo_features(paths, tmp_path / "other.safetensors", CPU), first
    )


def test_the_cache_keeps_its_work_when_stopped_and_mends_damage(
    paths, reads, resnet_weights, tmp_path
):
    content = paths[3].read_bytes()
    paths[3].write_text("damaged")
    with pytest.raises(InputError, match=paths[3].name):
        features.photo_features(paths, resnet_weights, CPU)
    paths[3].write_bytes(content)
    whole = features.photo_features(paths, resnet_weights, CPU)
    assert reads == paths + paths[2:]
    (database,) = (tmp_path / "cache").rglob("*.sqlite")
    database.write_bytes(b"damaged" * 1000)
    assert np.array_equal(features.photo_features(paths, resnet_weights, CPU), whole)


def test_two_runs_at_once_share_the_work(paths, reads, resnet_weights):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(
            lambda _: features.photo_features(paths, resnet_weights, CPU), "ab"
        )
    assert np.array_equal(first, second) and reads == paths


def test_a_pickle_is_never_loaded_as_weights(tmp_path):
    torch.save(ResNet18().fc.state_dict(), tmp_path / "weights.pth")
    with pytest.raises(InputError, match="safetensors"):
        ResNet18.pretrained(tmp_path / "weights.pth")
