"""Episode logs and the scores of a language.

Names load on first use, so that importing `emcom.metrics.errors` does not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .bleu import bleu1 as bleu1
    from .egg import from_interaction as from_interaction
    from .episodes import EPISODES_FILE as EPISODES_FILE
    from .episodes import read_episodes as read_episodes
    from .episodes import write_episodes as write_episodes
    from .errors import InputError as InputError
    from .intervals import bootstrap_interval as bootstrap_interval
    from .intervals import summarize_runs as summarize_runs
    from .mis_estimators import MIS_CAUTIONS as MIS_CAUTIONS
    from .policies import policy_mis as policy_mis
    from .policies import policy_mis_matrix as policy_mis_matrix
    from .scores import ami as ami
    from .scores import bosdis as bosdis
    from .scores import conditional_entropy as conditional_entropy
    from .scores import context_independence as context_independence
    from .scores import message_entropy as message_entropy
    from .scores import mis as mis
    from .scores import mis_matrix as mis_matrix
    from .scores import mutual_information as mutual_information
    from .scores import posdis as posdis
    from .scores import speaker_mis as speaker_mis
    from .scores import topsim as topsim
    from .scoring import score_episodes as score_episodes
    from .undefined import ScoreWarning as ScoreWarning

_EXPORTS = {
    "bleu": ["bleu1"],
    "egg": ["from_interaction"],
    "episodes": ["EPISODES_FILE", "read_episodes", "write_episodes"],
    "errors": ["InputError"],
    "intervals": ["bootstrap_interval", "summarize_runs"],
    "mis_estimators": ["MIS_CAUTIONS"],
    "policies": ["policy_mis", "policy_mis_matrix"],
    "scores": [
        "ami",
        "bosdis",
        "conditional_entropy",
        "context_independence",
        "message_entropy",
        "mis",
        "mis_matrix",
        "mutual_information",
        "posdis",
        "speaker_mis",
        "topsim",
    ],
    "scoring": ["score_episodes"],
    "undefined": ["ScoreWarning"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
