"""`emcom.lab.load`: what a loaded pair says and hears must be what the run's own log holds."""

import os
import subprocess
import sys
import textwrap
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from emcom.lab import crossplay, evaluate, load, sweep, train
from emcom.lab.runs.config import RunSettings
from emcom.lab.runs.tasks import playing
from emcom.metrics import InputError, score_episodes

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def run_of(tiny, tmp_path_factory):
    """Wide first weights, so that even a barely trained pair's messages follow what it sees."""
    made = {}

    def make(game_id, **changes):
        if (key := (game_id, repr(changes))) not in made:
            made[key] = tmp_path_factory.mktemp("run")
            train(made[key], **tiny(game_id, steps=2, init_std=1.0, hidden=16) | changes)
        return load(made[key])

    return make


def assert_agrees_with_its_log(run, as_given=None, count=8):
    """`as_given` turns a set game's ids into what a user would pass."""
    game, log = run.game, run.log.head(count)
    rounds = playing.deal_test(game, run.settings["test_rounds"])[0]
    assert log["message"].map(tuple).nunique() > 1
    for row, logged in enumerate(log.itertuples()):
        shown = {key: values[row] for key, values in rounds.speaker.items()}
        asked = [values[row] for values in rounds.listener.values()]
        if "labels" in shown:
            give = as_given or game.world.observe
            said = run.say(*(give(shown["objects"][shown["labels"] == side]) for side in (1, 0)))
            asked = [give(asked[0])]
        else:
            said = run.say(*shown.values())
        assert said == list(logged.message)
        assert np.ravel(run.hear(said, *asked)).tolist() == list(logged.guess)


@pytest.mark.parametrize(
    "game_id, changes",
    [
        ("RefGame-v0", {"learner": "gumbel", "holdout": 0.2}),
        ("RefGame-v0", {"learner": "ratio-pg", "speaker": "scripted"}),
        ("RefGame-v0", {"learner": "ratio-pg", "listener": "scripted", "candidates": 3}),
        ("RefGame-v0", {"learner": "reinforce", "network": "lstm", "variable_length": True}),
        ("RefGame-v0", {"learner": "sb3-ppo", "candidates": 3}),
        ("ConceptGame-v1", {"single_target": True}),
        ("SetRefGame-v0", {"learner": "sb3-ppo"}),
        ("ShapeWorldConcept-v1", {}),
        ("RefGame-v0", {"learner": "gumbel", "speakers": 2, "listeners": 2}),
        ("RefGame-v0", {"learner": "gumbel", "reset_every": 1}),
    ],
    ids=str,
)
def test_a_pair_agrees_with_its_log(game_id, changes, run_of):
    assert_agrees_with_its_log(run_of(game_id, **changes))


def test_each_pair_of_a_population_can_be_taken(run_of):
    whole = run_of("RefGame-v0", learner="gumbel", speakers=2, listeners=2)
    runs = [load(whole, speaker=one, listener=other) for one, other in np.ndindex(2, 2)]
    right = [[run.hear(run.say(each)) == each for each in np.ndindex(3, 3)] for run in runs]
    assert np.mean(right, axis=1) == pytest.approx(np.ravel(crossplay(whole)["accuracy"]))
    assert len({str([run.say(each) for each in np.ndindex(3, 3)]) for run in runs}) == 2
    with pytest.raises(InputError, match="no speaker 2; they are 0 to 1"):
        load(whole, speaker=2)


@pytest.mark.xdist_group("compiled")
@pytest.mark.parametrize("engine", ["batched", "compiled"])
def test_a_seed_of_any_engine_talks(engine, cells_in_process, tmp_path):
    settings = {"env": "RefGame-v0", "steps": 100, "test_rounds": 18, "engine": engine, "seeds": 2}
    table = sweep(settings, tmp_path)
    assert set(table["engine"]) == {engine}
    assert_agrees_with_its_log(load(tmp_path / table["run"][1]))


def test_a_trained_pair_understands_itself(trained):
    run = load(trained)
    for each in np.ndindex(3, 3):
        assert run.hear(run.say(each)) == each
    assert run.say(torch.tensor([1, 2])) == run.say(np.array([1.0, 2.0])) == run.say((1, 2))
    assert evaluate(run, scores=False)["accuracy"] == run.summary["accuracy"]


@pytest.mark.parametrize("form", ["frame", "dicts", "lists", "names"])
def test_raw_rows_are_encoded_as_the_table_was(form, run_of, table_file):
    run, frame = run_of("TableConcept-v0"), pd.read_csv(table_file)
    give = {
        "frame": lambda ids: frame.iloc[ids, ::-1],
        "dicts": lambda ids: frame.iloc[ids].to_dict("records"),
        "lists": lambda ids: frame.iloc[ids, :3].values.tolist(),
        "names": lambda ids: [run.game.world.describe(each) for each in ids],
    }
    assert_agrees_with_its_log(run, give[form], count=4)
    for one in (frame.iloc[7], frame.iloc[7].to_dict(), list(frame.iloc[7, :3])):
        assert np.array_equal(run.game.encode_objects(one), run.game.world.features[[7]])


def test_a_table_from_an_array_takes_arrays(run_of):
    data = np.random.default_rng(0).normal(100, 30, size=(80, 2, 3))
    run = run_of("TableRef-v0", data=data, ignore="1")
    assert_agrees_with_its_log(run, lambda ids: data[ids], count=4)
    assert run.say(data[0].ravel(), data[1:3]) == run.say(data[:1], data[1:3])


def test_images_may_be_files_or_have_their_channels_last(run_of, tmp_path):
    run = run_of("ShapeWorldConcept-v1")

    def saved(ids):
        for each, pixels in zip(ids, run.game.world.observe(ids), strict=True):
            Image.fromarray(pixels.transpose(1, 2, 0)).save(tmp_path / f"{each}.png")
        return [tmp_path / f"{each}.png" for each in ids]

    assert_agrees_with_its_log(run, saved, count=3)
    assert_agrees_with_its_log(run, lambda ids: run.game.world.observe(ids).transpose(0, 2, 3, 1))
    said = run.say(["red circle", "red square"], "blue triangle")
    assert len(run.hear(said, ["red circle", "blue circle", "green square"])) == 3


@pytest.mark.parametrize("changes", [{}, {"encoder": "cnn", "augment_photos": True}], ids=str)
def test_photographs_are_read_as_the_runs_own_were(changes, run_of):
    small = {"batch_size": 2, "eval_rounds": 2, "test_rounds": 4, "network": "mlp"}
    run = run_of("BirdsConcept-v1", **small, **changes, learning_rate=1e-9)
    forms = cycle([str, Image.open, lambda path: np.asarray(Image.open(path))])
    paths = run.game.world.photographs
    assert_agrees_with_its_log(run, lambda ids: [next(forms)(paths[each]) for each in ids])


def test_a_scripted_partner_takes_the_names_of_objects(run_of):
    run = run_of("ConceptGame-v1", learner="ratio-pg", listener="scripted")
    assert_agrees_with_its_log(run, lambda ids: list(map(run.game.world.describe, ids)), count=4)
    with pytest.raises(InputError, match=r"listener is a script.* names"):
        run.hear([1], np.eye(11))


IMAGE = np.zeros((3, 64, 64), np.uint8)
ROW = {"beak": 1, "wing": 0, "site": "a"}
MISTAKES = [
    ("RefGame-v0", lambda run: run.say((1, 2, 0)), r"shape \(3,\), and this game's has \(2,\)"),
    ("RefGame-v0", lambda run: run.say((1, 3)), "whole numbers from 0 to 2"),
    ("RefGame-v0", lambda run: run.say((0.5, 1)), "whole numbers"),
    ("RefGame-v0", lambda run: run.say("red"), "made of numbers"),
    ("RefGame-v0", lambda run: run.say((1, 2), [(0, 0)]), "no distractors"),
    ("RefGame-v0", lambda run: run.hear([1]), "has 1 symbols, and the channel takes 2"),
    ("RefGame-v0", lambda run: run.hear([1, 4]), "no symbol 4: they are 0 to 3"),
    ("RefGame-v0", lambda run: run.hear([[1, 2]]), "one list of whole numbers"),
    ("RefGame-v0", lambda run: run.hear([1, 2], [(0, 0)]), "sees no objects"),
    ("RefGame-v0", lambda run: run.corpus(0), "give 1 to"),
    ("RefGame-v0", lambda run: run.corpus(split="tset"), "did you mean 'test'"),
    ("RefGame-v0", lambda run: load(run, step=3), "has no snapshots"),
    ("RefGame-v0", lambda run: load(run, hidden=3), "hidden cannot change"),
    ("ShapeWorldConcept-v1", lambda run: run.say(IMAGE), r"say\(targets, distractors\)"),
    ("ShapeWorldConcept-v1", lambda run: run.say(IMAGE, []), "0 distractors"),
    ("ShapeWorldConcept-v1", lambda run: run.say(IMAGE + 0.5, IMAGE), "from 0 to 255"),
    ("ShapeWorldConcept-v1", lambda run: run.say(IMAGE[:, :32], IMAGE), r"shape \(3, 32, 64\)"),
    ("ShapeWorldConcept-v1", lambda run: run.say("red cirle", IMAGE), "mean 'red circle'"),
    ("ShapeWorldConcept-v1", lambda run: run.say("gone.png", IMAGE), "cannot read the image"),
    ("ShapeWorldConcept-v1", lambda run: run.hear([1, 0, 2], IMAGE), "0 only ends a message"),
    ("ShapeWorldConcept-v1", lambda run: run.hear([1]), r"hear\(message, objects\)"),
    ("TableConcept-v0", lambda run: run.hear([1], {"beak": 1}), "lack the column 'wing'"),
    ("TableConcept-v0", lambda run: run.hear([1], ROW | {"site": "z"}), "category of column"),
    ("TableConcept-v0", lambda run: run.hear([1], ROW | {"beak": None}), "has no value"),
    ("TableConcept-v0", lambda run: run.hear([1], ROW | {"beak": "long"}), "takes numbers"),
    ("TableConcept-v0", lambda run: run.hear([1], np.ones((3, 1))), "each needs 3 raw values"),
]


@pytest.mark.parametrize("game_id, mistake, told", MISTAKES, ids=[told for *_, told in MISTAKES])
def test_a_mistake_is_named(game_id, mistake, told, run_of):
    with pytest.raises(InputError, match=told):
        mistake(run_of(game_id))


def test_a_learner_with_sets_of_one_size_says_so(run_of):
    with pytest.raises(InputError, match="exactly 20 objects in all, not 2"):
        run_of("SetRefGame-v0", learner="sb3-ppo").say("red circle", "blue circle")


def test_a_corpus_is_a_log_of_what_the_pair_says(run_of):
    run = run_of("RefGame-v0", learner="gumbel", holdout=0.2)
    before = torch.get_rng_state()
    corpus = run.corpus(100)
    assert len(corpus) == 100 and set(corpus["split"]) == {"seen"}
    assert all(run.say(row.meaning) == list(row.message) for row in corpus[:10].itertuples())
    assert set(run.corpus(50, "test")["split"]) == {"seen", "unseen"}
    assert score_episodes(corpus)["conditional_entropy"] == 0
    drawn = [run.corpus(99, sample=True, seed=seed)["message"].map(tuple) for seed in (0, 0, 1)]
    assert drawn[0].equals(drawn[1]) and not drawn[0].equals(drawn[2]) and drawn[0].nunique() > 7
    assert torch.equal(before, torch.get_rng_state())


def test_a_snapshot_speaks_as_it_did_then(run_of):
    whole = run_of("RefGame-v0", learner="gumbel", snapshot_every=2, learning_rate=1.0)
    languages = []
    for step in whole.snapshots:
        run = load(whole, step)
        languages.append([run.say(meaning) for meaning in run.log["meaning"]])
        assert run.step == step and languages[-1] == run.log["message"].map(list).tolist()
    assert len(languages) == 2 and languages[0] != languages[1]


def test_a_run_stands_in_for_its_path(trained, run_of):
    run = load(trained)
    assert run_of("RefGame-v0", speaker=run).say((1, 2)) == run.say((1, 2))
    assert RunSettings(env="", init=run).init == str(trained)


def test_a_run_shows_itself(trained, run_of):
    run = load(trained)
    assert run.history["step"].iloc[-1] == run.summary["steps"]
    assert "Test accuracy" in run._repr_html_() and "(2, 2)" in run._repr_html_()
    assert "<script>" not in run_of("TableConcept-v0")._repr_html_()
    (axes,) = run.plot("accuracy/seen").axes
    assert list(axes.lines[0].get_ydata()) == list(run.history["accuracy/seen"])
    assert len(run.plot().axes) > 3 and run.plot("mis").axes
    with pytest.raises(InputError, match="did you mean 'curves'"):
        run.plot("curve")


def test_a_released_run_talks(root):
    run = load(root / "tests/stored/format-1/trained/ref-gumbel")
    for row in run.log.head(9).itertuples():
        assert run.say(row.meaning) == list(row.message)
        assert run.hear(row.message) == tuple(row.guess)


def test_a_plot_shows_in_plain_python(trained, tmp_path):
    backend = """
        from matplotlib.backend_bases import FigureManagerBase
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        class Window(FigureManagerBase):
            def show(self):
                self.canvas.draw()
                print(self.canvas.figure.axes[0].get_xlabel())

        class FigureCanvas(FigureCanvasAgg):
            manager_class = Window
    """
    (tmp_path / "window.py").write_text(textwrap.dedent(backend))
    code = f"from emcom import lab; lab.load({str(trained)!r}).plot('accuracy/seen').show()"
    environment = os.environ | {"MPLBACKEND": "module://window"}
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment).split() == [b"step"]
