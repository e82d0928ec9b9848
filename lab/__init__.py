"""Training runs, sweeps, studies and reports. Each name loads its module when first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .acre_runs import acre, load_acre
    from .evaluation import evaluate
    from .players import load_pair
    from .report.pages import write_report
    from .studies.running import reproduce
    from .sweeps.running import sweep
    from .training import resume, train

__all__ = [
    "acre",
    "evaluate",
    "load_acre",
    "load_pair",
    "reproduce",
    "resume",
    "sweep",
    "train",
    "write_report",
]

_MODULES = {
    "acre": "acre_runs",
    "evaluate": "evaluation",
    "load_acre": "acre_runs",
    "load_pair": "players",
    "reproduce": "studies.running",
    "resume": "training",
    "sweep": "sweeps.running",
    "train": "training",
    "write_report": "report.pages",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
