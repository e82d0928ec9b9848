"""The plan of `capacity-recipes`: its recipes, its test and its rules, fixed before it was run.

The rates and the steps were chosen from pilot runs on other seeds, by time and accuracy alone.
"""

from itertools import product
from typing import Any, NamedTuple

SMALL, LARGE = 16, 100
"""Hidden units. At V=10 the paper has a mean MIS of 0.8 up to 20 units, and of 0.7 at 100."""
PUBLISHED = {SMALL: 0.8, LARGE: 0.7}
VOCAB_SIZE = 10
SEEDS = 80

_NO_BONUS = {"speaker_entropy": 0.0, "listener_entropy": 0.0}
TRAINING_CHOICES: dict[str, dict[str, dict[str, Any]]] = {
    "weights": {
        "torch's rule": {"init_std": 0.0},
        "std 0.3": {"init_std": 0.3},
        "std 1": {"init_std": 1.0},
    },
    "network": {name: {"network": name} for name in ("mlp", "split-mlp")},
    "activation": {name: {"activation": name} for name in ("tanh", "relu")},
    # Each gets the steps after which few pairs still gain accuracy.
    "optimiser": {
        "Adam 0.001": {"optimizer": "adam", "learning_rate": 0.001, "steps": 10_000},
        "Adam 0.01": {"optimizer": "adam", "learning_rate": 0.01, "steps": 3_000},
        "SGD 0.3": {"optimizer": "sgd", "learning_rate": 0.3, "steps": 6_000},
    },
    # The paper's equations have neither. Without the bonus, few pairs converge in most recipes.
    "additions": {
        "no baseline": {"baseline": "none"} | _NO_BONUS,
        "baseline": {"baseline": "running"} | _NO_BONUS,
        "baseline, entropy": {"baseline": "running"} | dict.fromkeys(_NO_BONUS, 0.08),
    },
}
# A pair trains once for both rules, since the first only cuts the second one's run short.
AT_CONVERGENCE, AT_THE_END = "stop early", "all steps"
CHOICES = {name: list(levels) for name, levels in TRAINING_CHOICES.items()}
CHOICES["stopping"] = [AT_CONVERGENCE, AT_THE_END]

# The test is Welch's, two-sided, on the exact MIS of the small agents less that of the large.
POPULATIONS = ("all runs", "converged runs")
FEWEST_RUNS = 10
"""Of each size. With fewer there is no test."""
ALPHA = 0.05
"""A test shows the effect if small agents lead and p is below this, uncorrected. Its recipe then
trains on new seeds. There the effect is confirmed if they lead again, and p is below this after
Holm's correction over all the tests that were repeated."""

FIRST_NEW_SEED = 100_000


def new_seeds(first_seeds: int, trainings: int) -> list[int]:
    """With 80 seeds at first, the recipes share 6,000 new ones, and get at most 400 each."""
    count = min(5 * first_seeds, max(FEWEST_RUNS, 75 * first_seeds // trainings))
    return list(range(FIRST_NEW_SEED, FIRST_NEW_SEED + count))


class Recipe(NamedTuple):
    weights: str
    network: str
    activation: str
    optimiser: str
    additions: str
    stopping: str

    def settings(self) -> dict[str, Any]:
        levels = (
            choice[level]
            for choice, level in zip(TRAINING_CHOICES.values(), self[:-1], strict=True)
        )
        return {name: value for level in levels for name, value in level.items()}

    def text(self) -> str:
        return "; ".join(self)


RECIPES = [Recipe(*levels) for levels in product(*CHOICES.values())]
