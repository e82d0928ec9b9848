"""Positional and bag-of-symbols disentanglement (Chaabouni et al., 2020)."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..encoding.counting import count_pairs
from ..encoding.features import Crossing, Feature, Features
from ..encoding.meanings import Meanings
from ..encoding.messages import Messages
from ..undefined import Undefined
from .information import entropy, shared_entropy


def positional(meanings: Meanings, messages: Messages) -> float:
    messages = messages.compact()
    return _mean_gap(meanings, messages, messages.by_position, "position")


def bag_of_symbols(meanings: Meanings, messages: Messages) -> float:
    messages = messages.compact()
    return _mean_gap(meanings, messages, messages.by_symbol, "symbol's count")


def attribute_entropies(meanings: Meanings, attributes: np.ndarray) -> np.ndarray:
    counts = np.bincount(meanings.index, minlength=len(meanings.values))
    return np.array([entropy(np.bincount(meanings.codes[i], counts)) for i in attributes])


def information_by_feature(
    meanings: Meanings, messages: Messages, attributes: np.ndarray, features: Iterable[Feature]
) -> Iterator[tuple[float, np.ndarray]]:
    """For each feature (a code for each distinct message): H(feature), I(feature; attribute)."""
    crossing = Crossing(meanings.codes[attributes], *count_pairs(meanings.index, messages.index))
    entropies = attribute_entropies(meanings, attributes)
    for feature in features:
        own, shared = 0.0, list[float]()
        for whole, (value, code, weight) in zip(entropies, crossing.by(feature), strict=True):
            own = own if shared else entropy(np.bincount(code, weight))
            shared.append(shared_entropy(own, whole, entropy(count_pairs(value, code, weight)[2])))
        yield own, np.array(shared)


def mean_gap(own: np.ndarray, shared: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """The mean, over features that vary, of (largest - second largest information) / entropy.

    `own` is each feature's entropy, and `shared` is (attribute, feature) and any further axes.
    """
    second, largest = np.sort(shared, axis=0)[-2:, kinds[own[kinds] > 0]]
    entropies = own[kinds[own[kinds] > 0]].reshape(-1, *[1] * (shared.ndim - 2))
    return np.minimum((largest - second) / entropies, 1.0).mean(axis=0)


def _mean_gap(meanings: Meanings, messages: Messages, features: Features, kind: str) -> float:
    attributes = meanings.attributes_to_compare()
    found = list(information_by_feature(meanings, messages, attributes, features.distinct))
    if not any(own > 0 for own, _ in found):
        raise Undefined(f"no {kind} varies from one message to another")
    own, shared = map(np.array, zip(*found, strict=True))
    return float(mean_gap(own, shared.T, features.kinds))
