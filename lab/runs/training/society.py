"""What a run with a population, resets or generations builds and records."""

from typing import Any

from emcom.agents.learners.estimator import Estimator
from emcom.agents.plugins.learner import LearnerBase
from emcom.agents.society.roster import Roster
from emcom.agents.society.schedule import Schedule
from emcom.agents.tensors.memory import check_parameters
from emcom.envs.parts import is_outside
from emcom.envs.rounds import ROLES
from emcom.metrics.errors import InputError

from ..config import Config


def build_roster(config: Config, learner: LearnerBase) -> Roster | None:
    """None for a run that is one pair from start to end."""
    settings = config.full_society
    if not settings.is_active:
        return None
    if not isinstance(learner, Estimator):
        raise InputError(
            f"{type(learner).__name__} is no subclass of gumbel, reinforce or ratio-pg, so it "
            "takes no populations, speeds, resets or generations"
        )
    sizes = {role: sum(w.numel() for w in getattr(learner, role).parameters()) for role in ROLES}
    check_parameters(sum(settings.size(role) * sizes[role] for role in ROLES))
    for role in ROLES if is_outside(type(learner)) else ():
        if repr(learner.spare_agent(role).network) != repr(getattr(learner, role)):
            raise InputError(
                f"{type(learner).__name__} builds another {role} than its new_agent does, so "
                "newcomers would differ from the first agents; make that change in new_agent"
            )
    return Roster(learner, settings)


def timeline(config: Config, history: list[dict[str, float]]) -> dict[str, Any]:
    """The summary's record of resets, and of each generation's last validation."""
    schedule = Schedule(config.full_society, config.learner.steps)
    if config.society.reset_every:
        return {"resets": schedule.resets()}
    if config.society.generations == 1:
        return {}

    def part(row: dict[str, float], prefix: str) -> dict[str, float]:
        return {k.removeprefix(prefix): v for k, v in row.items() if k.startswith(prefix)}

    ends = [row for row in history if schedule.ends_generation(int(row["step"]))]
    generations = [
        {"step": row["step"], "accuracy": part(row, "accuracy/"), "metrics": part(row, "language/")}
        for row in ends
    ]
    return {"generations": generations}
