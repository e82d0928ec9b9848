"""What makes a score of a log easy to misread. Each check gives a clause, or None."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..encoding import parsing
from ..encoding.meanings import Meanings
from ..undefined import Undefined
from . import disentanglement, information
from .disentanglement import has_fractions
from .encoded_log import Log, Rounds
from .guesses import form_caution

Caution = Callable[[Rounds], str | None]

ALSO = ". Also, "
"""Joins the cautions of one score."""


def every(*cautions: Caution) -> Caution:
    def check(rounds: Rounds) -> str | None:
        found = []
        for caution in cautions:
            try:
                found.append(rounds.kept(caution, partial(caution, rounds)))
            except Undefined:
                continue
        return ALSO.join(filter(None, found)) or None

    return check


def about_the_log(log: Log) -> list[str]:
    """The reader's notes, and what bears on every score."""
    notes, messages = list(log.info.get("notes", [])), log.messages
    if empty := int(messages.counts[messages.lengths == 0].sum()):
        remedy = "; if nobody spoke in those rows, leave them out with --where COL=VALUE"
        notes.append(
            f"{empty:,} of {len(messages):,} messages ({100 * empty / len(messages):.3g}%) are "
            f"empty, and are scored as one more message{remedy if log.is_outside else ''}"
        )
    values = [parsing.value(symbol) for symbol in messages.symbols[:100]]
    fractions = sum(isinstance(value, float) for value in values)
    if 2 * fractions > len(values) and not log.has_vector_messages:
        notes.append(
            "the messages hold real numbers, and each is scored as a symbol; if they are "
            "vectors, pass --message-distance euclidean"
        )
    return notes


def hamming_on_fractions(meanings: Meanings) -> str | None:
    if not has_fractions(meanings):
        return None
    return (
        "the meanings are real-valued, and Hamming distance only asks whether two values are "
        "equal; pass --meaning-distance euclidean (or cosine)"
    )


def _attributes(rounds: Rounds) -> Meanings:
    return rounds.log.meanings.take(rounds.rows)


def _one_hot(rounds: Rounds) -> str | None:
    return disentanglement.one_hot_caution(_attributes(rounds))


def _one_hot_objects(rounds: Rounds) -> str | None:
    """One-hot attributes only double a Hamming distance, but one-hot objects erase it."""
    caution, meanings = _one_hot(rounds), _attributes(rounds)
    whole_objects = caution and (meanings.values[meanings.index[0]] == 1).sum() == 1
    return caution if whole_objects or rounds.log.meaning_distance == "edit" else None


def _real_as_categories(rounds: Rounds) -> str | None:
    if rounds.log.has_vector_meanings or not has_fractions(rounds.log.meanings):
        return None
    return "the meanings are real-valued, and each value counts as a category; bin them first"


def _real_under_hamming(rounds: Rounds) -> str | None:
    log = rounds.log
    return hamming_on_fractions(log.meanings) if log.meaning_distance == "hamming" else None


def _single_attribute(rounds: Rounds) -> str | None:
    log = rounds.log
    if log.meaning_distance != "hamming" or len(_attributes(rounds).varying()) != 1:
        return None
    remedy = (
        "; if a cell joins several, pass --meaning-separator, and if it is a magnitude, "
        "--meaning-distance euclidean"
    )
    return (
        "a single attribute varies, so Hamming distance only tells the same meaning from another"
        + (remedy if log.is_outside and len(log.meanings.codes) == 1 else "")
    )


def _sampled(rounds: Rounds) -> str | None:
    limit, rows = rounds.log.rows_for_rho, len(rounds.rows)
    if limit is None or rows <= limit:
        return None
    return f"from a sample of {limit:,} of {rows:,} rounds (seed {rounds.log.seed})"


def _rare_positions(rounds: Rounds) -> str | None:
    """Every position counts alike, so a few long messages can decide the score."""
    said = rounds.said()
    lengths = np.sort(said.lengths[said.index])
    usual, longest = lengths[-1 - max(1, len(lengths) // 100) :][0], lengths[-1]
    if longest <= max(2 * usual, usual + 4):
        return None
    return (
        f"{longest - usual:,} of {longest:,} positions are reached only by the few longest "
        "messages, yet each position counts alike"
    )


def _unsplit_words(rounds: Rounds) -> str | None:
    log = rounds.log
    words = log.messages.lengths.max() == 1 and any(len(str(s)) > 1 for s in log.messages.symbols)
    if log.is_outside and words and not log.has_vector_messages:
        return "every message is a single symbol; if they are words, pass --chars"
    return None


def _guess_form(rounds: Rounds) -> str | None:
    log = rounds.log
    if not log.is_outside or len(rounds.rows) < len(log.frame):
        return None
    return form_caution(log.outcomes)


def _ami(rounds: Rounds) -> str | None:
    codes = rounds.codes()
    return None if information.ami_has_no_value(*codes) else information.ami_caution(*codes)


def _played_once(rounds: Rounds) -> str | None:
    if np.bincount(rounds.codes()[0]).max() > 1:
        return None
    return "each concept has a single round, so no language could look inconsistent"


CONSISTENCY = every(_played_once)
ACCURACY = every(_guess_form)
AMI = every(_ami)
ENTROPY = every(_unsplit_words)
CONCEPT_RHO = every(_sampled)
RHO = every(_sampled, _single_attribute, _real_under_hamming, _one_hot_objects)
BY_SYMBOL = every(_one_hot, _real_as_categories)
BY_POSITION = every(_one_hot, _real_as_categories, _rare_positions)
# One-hot attributes span what the attributes do, so they leave a least-squares fit as it is.
FIT = every(_one_hot_objects, _real_as_categories)
