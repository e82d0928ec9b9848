"""Scores of what agents do when they are taught, forced or compared. They need more than a log."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from ..encoding.counting import row_codes
from ..encoding.inputs import plain, require_equal_lengths
from ..encoding.meanings import encode_concepts
from ..encoding.messages import encode_messages
from ..errors import InputError
from .information import entropy, shared_entropy


def ease_of_teaching(curves: Any) -> float:
    """The mean accuracy over the training of new listeners on a frozen speaker.

    `curves` has a row for each listener, and its accuracy at evenly spaced steps (Li and Bowling,
    2019). Chance is the same figure for the same messages, dealt to the concepts at random.
    """
    try:
        accuracies = np.array(plain(curves), float)
    except (TypeError, ValueError):
        raise InputError("give every listener's accuracy at the same steps") from None
    if not accuracies.size or not ((accuracies >= 0) & (accuracies <= 1)).all():
        raise InputError("the curves must hold one or more accuracies, each from 0 to 1")
    return float(accuracies.mean())


def positive_listening(messages: Any, guesses: Any, contexts: Any = None, eos: Any = None) -> float:
    """I(message; guess | context) in nats, for messages that were forced (Lowe et al., 2019).

    A context is all else that the listener sees. Force every message in every context, and a
    listener that ignores them gets 0. The most is the logarithm of the number of messages.
    """
    said, guessed = encode_messages(messages, eos).index, encode_concepts(guesses)
    seen = np.zeros(len(said), int) if contexts is None else encode_concepts(contexts)
    require_equal_lengths(messages=said, guesses=guessed, contexts=seen)

    def given_context(*columns: np.ndarray) -> float:
        joint = row_codes(np.stack([seen, *columns], axis=1))
        return entropy(np.bincount(joint)) - entropy(np.bincount(seen))

    return shared_entropy(given_context(said), given_context(guessed), given_context(said, guessed))


def synchronisation(speakers: Sequence[Any], eos: Any = None) -> float:
    """1 less the `edit_max` distance of two speakers' messages for an object (Rita et al., 2022).

    `speakers` holds each one's messages for the same objects. The mean is over objects and pairs.
    """
    return float(np.mean([_likeness(a, b) for a, b in combinations(_spoken(speakers, eos), 2)]))


def synchronisation_chance(
    speakers: Sequence[Any], eos: Any = None, *, permutations: int = 20, seed: int = 0
) -> float:
    """`synchronisation` with one of each two speakers' messages dealt to the objects at random."""
    if permutations < 1:
        raise InputError(f"permutations is {permutations}; give 1 or more")
    rng, pairs = np.random.default_rng(seed), combinations(_spoken(speakers, eos), 2)
    dealt = ((a, rng.permutation(b)) for a, b in pairs for _ in range(permutations))
    return float(np.mean([_likeness(a, b) for a, b in dealt]))


def _spoken(speakers: Sequence[Any], eos: Any) -> list[np.ndarray]:
    """Each speaker's messages as strings, in which a symbol is the same character for all."""
    if len(speakers) < 2:
        raise InputError("synchronisation compares speakers; give the messages of two or more")
    if len({len(messages) for messages in speakers}) > 1:
        raise InputError("the speakers differ in their number of messages; give one an object")
    everyone = encode_messages([said for messages in speakers for said in plain(messages)], eos)
    return np.split(everyone.texts()[everyone.index], len(speakers))


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    scorer = Levenshtein.normalized_similarity
    return float(cpdist(first.tolist(), second.tolist(), scorer=scorer, dtype=np.float64).mean())
