"""Find out whether a user's networks and losses can be mapped over seeds, by trying it."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ...learners.batch import as_numbers
from ...learners.estimator import Estimator
from ...learners.updating import Update
from ...tensors.generators import Stream
from .dealing import stacked
from .learners import StackedLearners

_STEPS = 2
_TOLERANCE = 1e-3


def why_not_mapped(build: Callable[[int], Estimator]) -> str | None:
    """`build` makes a learner from a seed. A fault that the single engine has too is raised."""
    alone = build(1)
    batches = [
        alone.prepare_batch(alone.deal_batch(number), number) for number in range(_STEPS + 1)
    ]
    expected, memories = [], []
    for batch in batches:
        seated = {role: alone.trainee(role) for role in alone.learning_roles}
        expected.append(as_numbers(alone.apply_step(batch, Update(seated, batch.number))))
        alone.carry_over(vars(alone), expected[-1])
        memories.append(_memory(alone))
    first, last = memories[0], memories[-1]
    if changed := [name for name in first if not _equal(first[name], last.get(name))]:
        return (
            f"{changed[0]} changes from step to step, and the batched engine has one copy of it "
            "for all seeds"
        )

    # The first seed lends its modules, so only the second shows what they keep to themselves.
    learners = [build(0), build(1)]
    stack = StackedLearners(learners, [Stream(each.device) for each in learners])
    for batch, single in zip(batches[:_STEPS], expected, strict=False):
        try:
            figures = stack.apply_step(
                stacked([batch, batch]), Update(stack.seated(), batch.number)
            )
        except Exception as error:  # A user's code can fail in any way.
            return cannot_map(error)
        stack.carry_over(figures)
        for name, value in single.items():
            if abs(figures[name][1].item() - value) > _TOLERANCE * max(1, abs(value)):
                return (
                    f"the batched engine gets another {name} than the single one does; keep what a "
                    "network draws as it is built in a parameter or a buffer"
                )
    return None


def cannot_map(error: Exception) -> str:
    cause = " ".join(str(error).split()).partition(". ")[0]
    return f"the batched engine cannot map this step over seeds ({cause})"


def _memory(learner: Estimator) -> dict[str, Any]:
    """All that the networks and losses hold, apart from weights."""
    memory: dict[str, Any] = {"the state of a loss": learner.make_step().loss_terms.saved()}
    for role in learner.learning_roles:
        for path, module in getattr(learner, role).named_modules(prefix=role):
            numbers = {k: v for k, v in vars(module).items() if isinstance(v, int | float | Tensor)}
            for name, value in (numbers | dict(module.named_buffers(recurse=False))).items():
                kept = value.detach() if isinstance(value, Tensor) else value
                memory[f"{path}.{name}"] = kept
    return copy.deepcopy(memory)


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return one.keys() == other.keys() and _equal([*one.values()], [*other.values()])
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_equal, one, other))
    if hasattr(one, "shape"):
        return torch.equal(torch.as_tensor(one), torch.as_tensor(other))
    return bool(one == other)
