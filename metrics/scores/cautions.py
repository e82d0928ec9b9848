"""What it takes to read a score rightly. Each check gives a clause, or None.

None of them excuses a wrong value: a score that could be wrong is undefined.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..shares import percent_text
from ..undefined import Undefined
from . import information
from .encoded_log import Log
from .rounds import Rounds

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
        notes.append(
            f"{empty:,} of {len(messages):,} messages ({percent_text(empty / len(messages), 0)}) "
            "are empty, which is scored as one more message"
        )
    return notes


def _chosen_distance(rounds: Rounds) -> str | None:
    log = rounds.log
    if log.asked_meaning_distance or log.has_vector_meanings or log.meaning_distance == "hamming":
        return None
    return f"the meanings hold real numbers, so their distance is {log.meaning_distance}"


def _without_listener(rounds: Rounds) -> str | None:
    judged, count = int(np.isfinite(rounds.log.credit[rounds.rows]).sum()), len(rounds.rows)
    return f"over the {judged:,} of {count:,} rounds with a guess" if 0 < judged < count else None


def _single_attribute(rounds: Rounds) -> str | None:
    log = rounds.log
    if log.meaning_distance != "hamming" or log.periods:
        return None
    if len(log.categories.take(rounds.rows).varying()) != 1:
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


def _ami(rounds: Rounds) -> str | None:
    codes = rounds.codes()
    return None if information.ami_has_no_value(*codes) else information.ami_caution(*codes)


def _played_once(rounds: Rounds) -> str | None:
    if np.bincount(rounds.codes()[0]).max() > 1:
        return None
    return "each concept has a single round, so no language could look inconsistent"


CONSISTENCY = every(_played_once)
ACCURACY = every(_without_listener)
AMI = every(_ami)
CONCEPT_RHO = every(_sampled)
RHO = every(_sampled, _single_attribute, _chosen_distance)
MANTEL = every(_chosen_distance)
BY_POSITION = every(_rare_positions)
