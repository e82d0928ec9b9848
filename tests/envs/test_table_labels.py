"""Classes, and tables that hold more than features, in the forms that people have them."""

import numpy as np
import pandas as pd
import pytest

from emcom.envs import make_game
from emcom.metrics.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:not taken as features")
ROWS = np.random.default_rng(0).normal(size=(60, 3)).round(3)
CLASSES = np.arange(60) % 3
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"])


def world(data, **settings):
    return make_game("TableRef-v0", data=data, **settings).world


def test_a_copy_of_the_label_is_no_feature_unless_it_is_named():
    frame = FRAME.assign(kind=np.array(["oak", "ash", "elm"])[CLASSES], code=CLASSES * 2)
    for label in (frame["kind"], "kind", "code"):
        with pytest.warns(UserWarning, match="it repeats the label"):
            assert world(frame, label=label).features.shape == (60, 3)
    assert world(frame, label="kind", columns="a,code").features.shape == (60, 2)
    assert world(FRAME.assign(other=np.sort(CLASSES)), label=CLASSES).features.shape == (60, 4)


def test_labels_in_another_order_than_the_frame_are_refused():
    shuffled, labels = FRAME.sample(frac=1, random_state=0), pd.Series(CLASSES)
    with pytest.raises(InputError, match=r"another order.*label\.loc"):
        world(shuffled, label=labels)
    matched = world(shuffled, label=labels.loc[shuffled.index])
    assert (matched.classes == CLASSES[shuffled.index]).all()


def test_classes_can_be_in_a_file_of_their_own_which_a_run_does_not_need_later(tmp_path):
    np.save(rows := tmp_path / "X.npy", ROWS)
    np.save(labels := tmp_path / "y.npy", CLASSES)
    game = make_game("TableSetRef-v0", data=rows, label=labels)
    assert (game.world.classes == CLASSES).all()
    kept = game.self_contained(tmp_path).model_dump(mode="json")
    labels.unlink()
    assert make_game("TableSetRef-v0", **kept).fingerprint() == game.fingerprint()
    with pytest.raises(InputError, match=r"no file .*y\.npy"):
        world(rows, label=labels)


def test_one_table_can_be_picked_from_an_archive_of_several(tmp_path):
    path = tmp_path / "set.npz"
    np.savez(path, x_train=ROWS, y_train=CLASSES, x_test=ROWS[:9], y_test=CLASSES[:9])
    with pytest.raises(InputError, match="name the features in columns"):
        world(path)
    picked = world(path, columns="x_train", label="y_train")
    assert picked.features.shape == (60, 3)
    assert (picked.classes == CLASSES).all()


def test_unnamed_classes_beside_a_matrix_are_no_feature(tmp_path):
    np.savez(tmp_path / "set.npz", ROWS, CLASSES)
    assert world(tmp_path / "set.npz").features.shape == (60, 3)


@pytest.mark.parametrize("data", [(ROWS, CLASSES), {"data": ROWS, "target": CLASSES, "DESCR": ""}])
def test_a_whole_data_set_is_told_apart_from_its_table(data):
    with pytest.raises(InputError, match="rows as data, and classes as label"):
        world(data)


def test_a_pickled_table_is_told_how_to_be_saved(tmp_path):
    FRAME.to_pickle(tmp_path / "frame.pkl")
    with pytest.raises(InputError, match="a data frame as Parquet"):
        world(tmp_path / "frame.pkl")


def test_embeddings_in_half_precision_are_read():
    import torch

    rows = torch.tensor(ROWS).bfloat16()
    assert world(rows, scale=False).features == pytest.approx(ROWS, rel=0.01)
