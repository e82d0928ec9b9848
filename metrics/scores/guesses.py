"""Compare guesses with answers. `outcomes` holds every row's guess, and then every row's answer."""

import numpy as np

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
    wrong = (outcomes.table[guesses] != outcomes.table[answers]).sum(axis=1)
    return 1 - wrong / np.maximum(np.maximum(outcomes.lengths[answers], wrong), 1)


def require_same_form(outcomes: Messages, known_to_differ: bool) -> None:
    """A guess that could never equal an answer is not a wrong guess."""
    guesses, answers = _halves(outcomes)
    lengths, values = np.isin(guesses.lengths, answers.lengths), np.isin(guesses.flat, answers.flat)
    if known_to_differ or not (lengths.any() and values.any()):
        raise Undefined(
            f"the guesses are written in another form than the meanings ({_example(outcomes)}); "
            + _REMEDY
        )


def form_caution(outcomes: Messages) -> str | None:
    """For guesses that can equal an answer, but seem to count something else."""
    if not np.equal(*np.split(outcomes.index, 2)).any():
        return f"no guess is right ({_example(outcomes)}); if they are in another form, {_REMEDY}"
    guesses, answers = _halves(outcomes)
    count = len(guesses.lengths)
    if count > 1 and (guesses.lengths == 1).all() and len(answers.lengths) >= 2 * count:
        seen = {guesses.symbols[code - 1] for code in guesses.flat}
        if seen in (set(range(count)), set(range(1, count + 1))):
            return (
                f"the guesses take {count} values and the answers {len(answers.lengths):,}; if "
                "a guess is a candidate's place, give the right place in an answer column"
            )
    return None


def _halves(outcomes: Messages) -> list[Messages]:
    return [outcomes.take(rows).compact() for rows in np.split(np.arange(len(outcomes)), 2)]


def _example(outcomes: Messages) -> str:
    first = outcomes.index[[0, len(outcomes) // 2]]
    guess, answer = (" ".join(map(str, outcomes.spelled(item)))[:40] for item in first)
    return f"the first is {guess!r} for {answer!r}"
