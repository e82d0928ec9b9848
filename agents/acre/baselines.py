"""The languages that ACRe is compared with."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from emcom.envs import Channel
from emcom.envs.worlds.shapeworld.concepts import all_concepts

from .fitting import TEST


def baseline_messages(
    rng: np.random.Generator,
    channel: Channel,
    concepts: np.ndarray,
    corpus: tuple[np.ndarray, np.ndarray],
    parts: np.ndarray,
) -> dict[str, np.ndarray]:
    """A message for each of `concepts` from each baseline.

    `corpus` holds concepts and the speaker's messages for them. Like ACRe, the closest-concept
    baseline may not use a test concept's messages.
    """
    order = np.argsort(corpus[0], kind="stable")
    counts = np.bincount(corpus[0])
    starts = counts.cumsum() - counts

    def said_about(chosen: np.ndarray) -> np.ndarray:
        return corpus[1][order[starts[chosen] + rng.integers(counts[chosen])]]

    return {
        "same_concept": said_about(concepts),
        "closest_concept": said_about(closest_concepts(rng, concepts, parts != TEST)),
        "any_concept": said_about(rng.integers(len(counts), size=len(concepts))),
        "random": channel.trim(rng.integers(channel.symbols, size=(len(concepts), channel.length))),
    }


def closest_concepts(
    rng: np.random.Generator, concepts: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """For each, another concept at the least edit distance between formulas. Ties go by lot."""
    words = [formula.words for formula in all_concepts()]
    distances = cdist(words, words, scorer=Levenshtein.distance).astype(float)
    distances[:, ~allowed] = np.inf
    np.fill_diagonal(distances, np.inf)
    is_closest = distances == distances.min(axis=1, keepdims=True)
    closest_first = np.argsort(~is_closest, axis=1, kind="stable")
    return closest_first[concepts, rng.integers(is_closest.sum(axis=1)[concepts])]
