"""Compare guesses with answers. `outcomes` holds every row's guess, and then every row's answer."""

import numpy as np

from ..encoding import parsing
from ..encoding.messages import Messages
from ..undefined import Undefined

_REMEDY = 'write them alike, add an answer column, or leave the guesses out with --guess ""'


def shares_right(
    outcomes: Messages, guessed: np.ndarray, answered: np.ndarray, by_label: bool
) -> np.ndarray:
    """1 or 0 for each pair of rows or, `by_label`, the share of the labels that agree."""
    guesses, answers = outcomes.index[guessed], outcomes.index[len(outcomes) // 2 + answered]
    if not by_label:
        return guesses == answers
    wrong = (outcomes.table[guesses] != outcomes.table[answers]).sum(axis=-1)
    return 1 - wrong / np.maximum(np.maximum(outcomes.lengths[answers], wrong), 1)


def variance_explained(
    guesses: np.ndarray,
    answers: np.ndarray,
    guessed: np.ndarray,
    answered: np.ndarray,
    whole: float,
) -> np.ndarray:
    """For real values: 1 less the mean squared error over the `whole` variance."""
    columns = zip(guesses.T.astype(float), answers.T, strict=True)
    errors = sum((guess[guessed] - answer[answered]) ** 2 for guess, answer in columns)
    return 1 - np.asarray(errors) / guesses.shape[1] / whole


def require_same_form(outcomes: Messages, known_to_differ: bool, is_vouched_for: bool) -> None:
    """A guess that could never equal an answer is not a wrong guess."""
    guesses, answers = _halves(outcomes)
    lengths, values = np.isin(guesses.lengths, answers.lengths), np.isin(guesses.flat, answers.flat)
    # Such as values that count from 1 where the meanings' count from 0.
    is_shifted = not (
        is_vouched_for or values.all() or np.equal(*np.split(outcomes.index, 2)).any()
    )
    if known_to_differ or is_shifted or not (lengths.any() and values.any()):
        raise Undefined(
            f"the guesses are written in another form than the meanings ({_example(outcomes)}); "
            + _REMEDY
        )
    count = len(guesses.lengths)
    if (
        not is_vouched_for
        and (guesses.lengths == 1).all()
        and len(answers.lengths) >= 2 * count > 2
    ):
        seen = {parsing.symbol(guesses.symbols[code - 1]) for code in guesses.flat}
        if seen in (set(range(count)), set(range(1, count + 1))):
            raise Undefined(
                f"the guesses take {count} values and the answers {len(answers.lengths):,}, so "
                "they may be places among candidates; give the right place in an answer column, "
                "name a column with --correct, or pass --literal if they are what they seem"
            )


def _halves(outcomes: Messages) -> list[Messages]:
    return [outcomes.take(rows).compact() for rows in np.split(np.arange(len(outcomes)), 2)]


def _example(outcomes: Messages) -> str:
    first = outcomes.index[[0, len(outcomes) // 2]]
    guess, answer = (" ".join(map(str, outcomes.spelled(item)))[:40] for item in first)
    return f"the first is {guess!r} for {answer!r}"
