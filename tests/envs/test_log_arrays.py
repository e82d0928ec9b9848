"""A game's log scores the same as arrays as it does when it is saved and read again."""

import numpy as np
import pytest

from emcom.envs import make_game
from emcom.envs.log import Played, log_arrays
from emcom.metrics import read_episodes, score_episodes, write_episodes

VARIANTS = [
    ("RefGame-v0", {}),
    ("RefGame-v0", {"attributes": [4, 5], "holdout": 0.2, "noise": 0.2}),
    ("RefGame-v0", {"variable_length": True, "message_length": 4}),
    ("RefGame-v0", {"candidates": 3, "message_length": 1}),
    ("RefGame-v0", {"message_length": 40}),
    ("RefGame-v0", {"medium": "continuous"}),
    ("SetRefGame-v1", {}),
    ("ConceptGame-v1", {"single_target": True}),
    ("ShapeWorldConcept-v1", {}),
    ("BirdsSetRef-v1", {}),
    ("TableRef-v1", {}),
    ("TableReconstruct-v0", {}),
    ("ColorNaming-v0", {}),
]


@pytest.mark.parametrize(("game_id", "changes"), VARIANTS, ids=str)
def test_arrays_score_as_the_saved_log_does(game_id, changes, game_settings, tmp_path):
    game, rng = make_game(game_id, **game_settings(game_id) | changes), np.random.default_rng(0)
    rounds, space = game.deal(rng, 80, "test"), game.action_space("speaker")
    space.seed(0)
    words = np.stack([space.sample() for _ in range(7)])
    said = words[(rounds.concept + (rng.random(80) < 0.2)) % 7]
    guesses = rounds.answer[np.where(rng.random(80) < 0.3, rng.permutation(80), np.arange(80))]
    log = log_arrays(game, game_id, [Played(rounds, said, said, guesses)])
    write_episodes(tmp_path / "log.parquet", log.to_frame())

    scores = score_episodes(log)
    assert scores == score_episodes(read_episodes(tmp_path / "log.parquet"))
    assert scores["accuracy"] == pytest.approx(game.accuracy(rounds, guesses).mean())
