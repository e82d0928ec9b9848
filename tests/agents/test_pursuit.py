import numpy as np
import pytest
import torch
from scipy.special import log_expit

from emcom.agents.networks.base import choose_likeliest
from emcom.lab import evaluate, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.tasks import playing
from emcom.lab.runs.tasks.validation import Validation
from emcom.lab.runs.training.players import build_learner
from emcom.metrics import InputError

CONCEPT = {"env": "ConceptGame-v1", "network": "pursuit"}


def test_each_word_is_the_one_that_best_labels_the_speakers_own_set():
    learner = build_learner(resolve(CONCEPT))
    speaker, rounds = learner.speaker, learner.game.deal(np.random.default_rng(0), 5)
    with torch.no_grad():
        speaker.weights.copy_(torch.tensor([2.0, -1, 0.5, -3, 1]))
        _, said = speaker(speaker.perceive(rounds.speaker), choose_likeliest)
        objects = torch.as_tensor(learner.game.observe(rounds.speaker)["objects"])
        embedded = speaker.sets.encoder(objects.flatten(0, 1)).view(5, 20, -1).numpy()
    words, weights = speaker.words.detach().numpy(), speaker.weights.detach().numpy()
    for message, own, labels in zip(said, embedded, rounds.speaker["labels"], strict=True):
        query = np.zeros(words.shape[1])
        for symbol, weight in zip(message.argmax(dim=1), weights, strict=True):
            fits = [log_expit((2 * labels - 1) * (own @ (query + weight * w))).sum() for w in words]
            assert symbol == 1 + np.argmax(fits)
            query += weight * words[symbol - 1]


def test_it_names_concepts_that_it_never_trained_on():
    learner = build_learner(resolve(CONCEPT | {"steps": 250, "learning_rate": 0.01}))
    for step in range(250):
        learner.step(step)
    game = learner.game
    played = playing.play(game, learner.pair, playing.deal_exam(game, "test", 1_000), sample=True)
    assert playing.accuracy_by_group(game, played)["unseen"] > 0.9


def test_it_refuses_a_game_without_sets():
    with pytest.raises(InputError, match="labelled set"):
        build_learner(resolve({"env": "RefGame-v0", "network": "pursuit"}))


def test_a_run_reports_sampled_messages_beside_the_likeliest(tmp_path):
    summary = train(tmp_path / "run", **CONCEPT, steps=20, eval_rounds=50, test_rounds=200)
    again = evaluate(tmp_path / "run", sample=True, controls=False, scores=False)
    assert summary["sampled_accuracy"] == again["accuracy"] != summary["accuracy"]


@pytest.mark.parametrize(("preset", "groups"), [("fast", ["seen"]), ("paper", ["seen", "unseen"])])
def test_only_paper_picks_its_checkpoint_on_the_tests_unseen_concepts(preset, groups):

    validation = Validation(resolve(CONCEPT | {"preset": preset}))
    better_on_unseen = validation.merit({"seen": 0.8, "unseen": 0.9}, None)
    better_on_seen = validation.merit({"seen": 0.81, "unseen": 0.5}, None)
    assert validation.selects_on == groups
    assert (better_on_seen > better_on_unseen) == (preset == "fast")
