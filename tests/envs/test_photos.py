import shutil

import numpy as np
import pytest
from PIL import Image

from emcom.envs import make_game
from emcom.envs.worlds.photos.captions import CaptionSpeaker
from emcom.envs.worlds.photos.class_attributes import read_class_attributes
from emcom.envs.worlds.photos.images import read_photo

SMALL = {"targets": 2, "distractors": 2}


@pytest.fixture
def folder(photos, tmp_path):
    return shutil.copytree(photos, tmp_path / "my photos")


@pytest.mark.parametrize(
    "name, mode, size, expected",
    [
        ("a.JPG", "RGB", (900, 300), (200, 40, 40)),
        ("a.jpeg", "CMYK", (50, 70), (200, 40, 40)),
        ("a.jpg", "L", (224, 224), (88, 88, 88)),
        ("a.webp", "RGB", (1, 1), (200, 40, 40)),
        ("a.png", "RGBA", (30, 30), (200, 40, 40)),
        ("a.gif", "P", (30, 30), (200, 40, 40)),
    ],
)
def test_any_mode_and_size_is_read_as_rgb(tmp_path, name, mode, size, expected):
    image = Image.new("RGB", size, (200, 40, 40))
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name)
    pixels = read_photo(tmp_path / name)
    assert pixels.shape == (3, 224, 224)
    assert pixels.mean(axis=(1, 2)) == pytest.approx(expected, abs=4)


def test_transparency_is_white_and_sixteen_bits_are_scaled(tmp_path):
    Image.new("RGBA", (9, 9), (200, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((9, 9), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    assert (read_photo(tmp_path / "clear.png") == 255).all()
    assert (read_photo(tmp_path / "deep.png") == 128).all()


def test_exif_rotation_is_undone(tmp_path):
    upright = Image.linear_gradient("L").convert("RGB")
    upright.save(tmp_path / "upright.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    gap = read_photo(tmp_path / "turned.jpg").astype(int) - read_photo(tmp_path / "upright.png")
    assert np.abs(gap).max() < 6


def test_a_damaged_or_huge_image_is_named(tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:2000])
    (tmp_path / "text.png").write_text("not an image")
    Image.new("1", (12_000, 12_000)).save(tmp_path / "huge.png")
    for name in ("cut.jpg", "text.png", "huge.png"):
        with pytest.raises(ValueError, match=name):
            read_photo(tmp_path / name)


def test_stray_files_change_nothing(folder, photos):
    for stray in [".DS_Store", "notes.txt", "crow/Thumbs.db", "crow/._0.png", "__MACOSX/x/0.png"]:
        (folder / stray).parent.mkdir(parents=True, exist_ok=True)
        (folder / stray).write_text("stray")
    (folder / "empty").mkdir()
    (folder / "Mésange bleue").rename(folder / "Me\u0301sange bleue")
    clean, messy = (make_game("BirdsRef-v0", data_dir=path).world for path in (photos, folder))
    assert messy.concept_names == clean.concept_names and len(messy.paths) == len(clean.paths)
    assert np.array_equal(messy.meanings, clean.meanings)


def test_too_little_data_says_how_much_is_needed(folder):
    with pytest.raises(ValueError, match="has 6 photographs, and this game needs 10"):
        make_game("BirdsConcept-v0", data_dir=folder).check_split("train")
    shutil.rmtree(folder / "crow")
    with pytest.raises(ValueError, match="at least 6 classes"):
        make_game("BirdsRef-v0", data_dir=folder).check_split("train")


def test_no_data_names_the_download(emcom):
    assert emcom("train", "--env", "BirdsRef-v0").refused("emcom data birds")


def test_splits_share_no_class_and_held_out_photographs_never_train(photos):
    game = make_game("BirdsSetRef-v0", data_dir=photos, held_out_photos=2, **SMALL)
    rng, classes = np.random.default_rng(0), game.world.classes
    train, val, test = (game.deal(rng, 600, split) for split in ("train", "val", "test"))
    trained_on = train.speaker["objects"]
    unseen = [
        set(classes[r.speaker["objects"][r.group_names == "unseen"]].flat) for r in (val, test)
    ]
    assert sorted([*set(classes[trained_on].flat), *unseen[0], *unseen[1]]) == list(range(6))
    held_out = test.listener["objects"][test.group_names == "held_out"]
    assert held_out.size and not np.isin(held_out, trained_on).any()
    assert np.array_equal(classes[test.listener["objects"]] == test.concept[:, None], test.answer)


def test_the_official_layout_is_read_from_either_folder(cub_sample):
    for folder in (cub_sample, cub_sample / "CUB_200_2011"):
        world = make_game("BirdsConcept-v0", data_dir=folder).world
        numbers = np.array([int(name[:3]) for name in world.concept_names])
        assert np.array_equal(world.class_splits, (numbers > 100) + 1 * (numbers > 150))
        table = cub_sample / "CUB_200_2011/attributes/class_attribute_labels_continuous.txt"
        assert np.array_equal(world.meanings, np.loadtxt(table)[numbers - 1] > 50)


def test_captions_become_messages_of_their_own_class(photos, tmp_path):
    game = make_game("BirdsSetRef-v0", data_dir=photos, **SMALL)
    for number, name in enumerate(game.concept_names):
        (tmp_path / name).mkdir()
        (tmp_path / name / "0.txt").write_text(f"A bird, kind{number}.\n\na BIRD kind{number}\n")
    rounds = game.deal(np.random.default_rng(0), 50, "test")
    messages = CaptionSpeaker(game, tmp_path).speak(rounds)
    assert messages.tolist() == [[1, 2, 3 + concept, 0, 0, 0, 0, 0] for concept in rounds.concept]


def test_an_attribute_table_as_a_spreadsheet_saves_it(tmp_path):
    path, classes = tmp_path / "traits.csv", ["crow", "mésange", "wren"]
    text = (
        "Traits\r\n\r\n Class ;size;eggs\r\nWren;Small;5.0\r\nMésange;small ;5\r\ncrow;large;4\r\n"
    )
    path.write_bytes(text.encode("cp1252"))
    assert read_class_attributes(path, classes, "cp1252").tolist() == [[0, 0], [1, 1], [1, 1]]
    path.write_bytes(text.replace("5.0", "#N/A").encode())
    with pytest.raises(ValueError, match="'eggs' has '#n/a' among numbers"):
        read_class_attributes(path, classes)
