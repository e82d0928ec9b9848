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


def one_hot_caution(meanings: Meanings) -> str | None:
    values = meanings.values[meanings.present()]
    ones = values == 1
    if len(values) > 1 and (ones | (values == 0)).all() and np.ptp(ones.sum(axis=1)) == 0:
        return (
            "the meanings look one-hot, which hides structure; give each attribute one column "
            "(for EGG, pass n_attributes to from_interaction)"
        )
    return None


def has_fractions(meanings: Meanings) -> bool:
    """Whether the first meanings hold a number that is not whole."""
    if meanings.values.dtype.kind in "biu":
        return False
    values = meanings.values[: 1 + 10_000 // max(len(meanings.codes), 1)].ravel().tolist()
    return any(isinstance(value, float | np.floating) and value % 1 for value in values)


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


def _mean_gap(meanings: Meanings, messages: Messages, features: Features, kind: str) -> float:
    """The mean, over features that vary, of (largest - second largest information) / entropy."""
    attributes = meanings.attributes_to_compare()
    gaps = np.full(len(features.distinct), np.nan)
    informations = information_by_feature(meanings, messages, attributes, features.distinct)
    for feature, (own, shared) in enumerate(informations):
        if own > 0:
            second, largest = np.sort(shared)[-2:]
            gaps[feature] = min((largest - second) / own, 1.0)
    if np.isnan(gaps).all():
        raise Undefined(f"no {kind} varies from one message to another")
    return float(np.nanmean(gaps[features.kinds]))
