"""The scores that `score_episodes` reports. To add one, add a line to `SCORES`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .scores import disentanglement, information
from .scores.encoded_log import Rounds
from .scores.mis_estimators import logged_matrix, similarity, speaker_matrix


@dataclass(frozen=True)
class Score:
    """`direction` is 1 if more beats chance, -1 if less does, 0 if shuffling changes nothing."""

    title: str
    compute: Callable[[Rounds], float]
    caution: Callable[[Rounds], str | None] = lambda rounds: None
    direction: int = 1
    needs_info: str | None = None


def _mis(rounds: Rounds) -> float:
    guesses = rounds.guesses()
    return similarity(logged_matrix(*rounds.language(), guesses))


def _one_hot(rounds: Rounds) -> str | None:
    return disentanglement.one_hot_caution(rounds.language()[0])


def _sampled(rounds: Rounds) -> str | None:
    limit, rows = rounds.log.max_rows, len(rounds.rows)
    if limit is None or rows <= limit:
        return None
    return f"from a sample of {limit:,} of {rows:,} rounds (seed {rounds.log.seed})"


def _unsplit_words(rounds: Rounds) -> str | None:
    messages, outside = rounds.log.messages, "env" not in rounds.log.info
    if outside and messages.table.shape[1] == 1 and any(len(str(s)) > 1 for s in messages.symbols):
        return "every message is a single symbol; if they are words, pass --chars"
    return None


SCORES = {
    "accuracy": Score("Accuracy", Rounds.accuracy),
    "mis": Score("MIS", _mis),
    "speaker_mis": Score("Speaker MIS", lambda r: similarity(speaker_matrix(*r.language()))),
    "ami": Score(
        "AMI",
        lambda r: information.adjusted_mutual_information(*r.codes()),
        caution=lambda r: information.ami_caution(*r.codes()),
    ),
    "mutual_information": Score("I(C; M)", lambda r: information.mutual_information(*r.codes())),
    "conditional_entropy": Score(
        "H(M | C)", lambda r: information.conditional_entropy(*r.codes()), direction=-1
    ),
    "message_entropy": Score(
        "H(M)",
        lambda r: information.entropy(np.bincount(r.log.messages.index[r.rows])),
        caution=_unsplit_words,
        direction=0,
    ),
    "topsim": Score("Topographic rho", lambda r: r.rho(r.log.meaning_side), _sampled),
    "topsim_edit": Score(
        "Formula rho", lambda r: r.rho(r.log.formula_side), _sampled, needs_info="formulas"
    ),
    "topsim_hausdorff": Score(
        "Hausdorff rho", lambda r: r.rho(r.log.extension_side), _sampled, needs_info="extensions"
    ),
    "posdis": Score("posdis", lambda r: disentanglement.positional(*r.language()), _one_hot),
    "bosdis": Score("bosdis", lambda r: disentanglement.bag_of_symbols(*r.language()), _one_hot),
    "context_independence": Score(
        "Context independence", lambda r: information.context_independence(*r.codes())
    ),
}
