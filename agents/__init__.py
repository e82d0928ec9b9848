"""Networks and learners. Torch loads only when a learner's class is first used."""

from typing import TYPE_CHECKING, Any

from .registry import LEARNERS, learner_class
from .settings import LearnerSettings

if TYPE_CHECKING:
    from .learner import Learner

__all__ = ["LEARNERS", "Learner", "LearnerSettings", "learner_class"]


def __getattr__(name: str) -> Any:
    if name == "Learner":
        from .learner import Learner

        return Learner
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
