"""How a score says that it has no value, or a value that means little."""

import warnings
from collections.abc import Callable


class Undefined(Exception):
    """The input is sound, but the score has no value for it. The message gives the reason."""


class ScoreWarning(RuntimeWarning):
    """A score is undefined, or is easy to misread for this input."""


def value_or_nan(name: str, compute: Callable[[], float], caution: str | None = None) -> float:
    """Run a score for a public function, whose caller is the one that gets any warning."""
    try:
        score = float(compute())
    except Undefined as reason:
        warnings.warn(f"{name} is undefined: {reason}", ScoreWarning, stacklevel=3)
        return float("nan")
    if caution:
        warnings.warn(f"{name}: {caution}", ScoreWarning, stacklevel=3)
    return score
