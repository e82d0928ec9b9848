"""Positional and bag-of-symbols disentanglement (Chaabouni et al., 2020)."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..encoding.counting import count_pairs
from ..encoding.meanings import Meanings
from ..encoding.messages import NOTHING, Messages
from ..undefined import Undefined
from .information import entropy, shared_entropy


def positional(meanings: Meanings, messages: Messages) -> float:
    return _mean_gap(meanings, messages, messages.positions(), "position")


def bag_of_symbols(meanings: Meanings, messages: Messages) -> float:
    positions = messages.positions()
    said = np.flatnonzero(np.bincount(positions[:, np.bincount(messages.index).nonzero()[0]].flat))
    counts = ((positions == code).sum(axis=0, dtype=np.int32) for code in said if code != NOTHING)
    return _mean_gap(meanings, messages, counts, "symbol's count")


def one_hot_caution(meanings: Meanings) -> str | None:
    values = meanings.values[meanings.present()]
    ones = values == 1
    if len(values) > 1 and (ones | (values == 0)).all() and np.ptp(ones.sum(axis=1)) == 0:
        return "the meaning columns look one-hot, which hides structure; give a column an attribute"
    return None


def attribute_entropies(meanings: Meanings, attributes: np.ndarray) -> np.ndarray:
    counts = np.bincount(meanings.index, minlength=len(meanings.values))
    return np.array([entropy(np.bincount(meanings.codes[i], counts)) for i in attributes])


def information_by_feature(
    meanings: Meanings, messages: Messages, attributes: np.ndarray, features: Iterable[np.ndarray]
) -> Iterator[tuple[float, np.ndarray]]:
    """For each feature (a code for each distinct message): H(feature), I(feature; attribute)."""
    meaning, message, counts = count_pairs(meanings.index, messages.index)
    weights = counts.astype(float)
    entropies = attribute_entropies(meanings, attributes)
    for feature in features:
        item, code, totals = meaning, feature[message], weights
        if 4 * len(meanings.values) < len(meaning):
            item, code, totals = count_pairs(item, code, totals)
        own = entropy(np.bincount(code, totals))
        joint = (entropy(count_pairs(meanings.codes[i][item], code, totals)[2]) for i in attributes)
        shared = [shared_entropy(own, *pair) for pair in zip(entropies, joint, strict=True)]
        yield own, np.array(shared)


def _mean_gap(
    meanings: Meanings, messages: Messages, features: Iterable[np.ndarray], kind: str
) -> float:
    """The mean, over features that vary, of (largest - second largest information) / entropy."""
    attributes = meanings.attributes_to_compare()
    gaps = []
    for own, shared in information_by_feature(meanings, messages, attributes, features):
        if own > 0:
            second, largest = np.sort(shared)[-2:]
            gaps.append(min((largest - second) / own, 1.0))
    if not gaps:
        raise Undefined(f"no {kind} varies from one message to another")
    return float(np.mean(gaps))
