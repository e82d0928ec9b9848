"""Deal many steps ahead for each seed, and join the seeds' batches into one."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

import torch
from torch import Tensor

from emcom.envs.parts import is_outside
from emcom.metrics.errors import InputError

from ...learners.batch import Batch
from ...learners.estimator import Estimator
from .sizing import steps_ahead

_ON_THE_HOST = ("number", "rounds", "coefficients")


def next_pause(learner: Estimator, number: int) -> int:
    """The step up to which batches are dealt from `number` on, and at which a run can be saved.

    It follows from the settings alone, so a seed's rounds depend on no neighbour and on no kill.
    """
    settings, ahead = learner.settings, steps_ahead(learner.game, learner.settings)
    done = number % settings.eval_every
    pause = number - done + min(done - done % ahead + ahead, settings.eval_every)
    before, length = settings.place(number)  # The run, or a generation, may end sooner.
    return min(pause, number - before + length) if number < settings.steps else pause


def deal_ahead(learner: Estimator, numbers: range) -> list[Batch]:
    """One seed's batches: one for each step, or where that is the same one long batch for all."""
    if learner.world or is_outside(type(learner.game)):
        return [learner.prepare_batch(learner.deal_batch(number), number) for number in numbers]
    return [learner.prepare_batch(learner.deal_batch(numbers[0], len(numbers)), numbers[0])]


def by_step(dealt: list[list[Batch]], numbers: range) -> dict[int, Batch]:
    """Each step's batch for all seeds, from each seed's `deal_ahead`."""
    batches = [stacked(parts) for parts in zip(*dealt, strict=True)]
    if len(batches) == len(numbers):
        return dict(zip(numbers, batches, strict=True))
    (long,) = batches
    size = long.answer.shape[1] // len(numbers)
    return {number: _cut(long, number, index * size, size) for index, number in enumerate(numbers)}


def stacked(parts: Sequence[Any]) -> Any:
    """One tensor or `Batch` with an axis of seeds, from that of each seed."""
    if isinstance(parts[0], Batch):
        return replace(parts[0], **_combined(_padded_stack, *map(tensor_fields, parts)))
    return _combined(_padded_stack, *parts)


def tensor_fields(batch: Batch) -> dict[str, Any]:
    values = {each.name: getattr(batch, each.name) for each in fields(batch)}
    return {k: value for k, value in values.items() if value is not None and k not in _ON_THE_HOST}


def _cut(batch: Batch, number: int, start: int, size: int) -> Batch:
    def rounds_of(name: str, tensors: Any) -> Any:
        axis = 2 if name == "speaker_noise" else 1
        return _combined(lambda tensor: tensor.narrow(axis, start, size), tensors)

    parts = {name: rounds_of(name, tensors) for name, tensors in tensor_fields(batch).items()}
    return replace(batch, number=number, **parts)


def _combined(combine: Callable[..., Tensor], *trees: Any) -> Any:
    first = trees[0]
    if isinstance(first, Tensor):
        return combine(*trees)
    if isinstance(first, dict):
        return {key: _combined(combine, *(tree[key] for tree in trees)) for key in first}
    if isinstance(first, list | tuple):
        return type(first)(_combined(combine, *items) for items in zip(*trees, strict=True))
    raise InputError(
        f"a network's view holds a {type(first).__name__}, which cannot be stacked; in place of "
        "`perceive`, define `prepare_view` to give tensors and `encode_prepared` to take them"
    )


def _padded_stack(*tensors: Tensor) -> Tensor:
    """A set game's table of distinct objects has a length of its own. No round shows a pad."""
    if len({tensor.shape for tensor in tensors}) == 1:
        return torch.stack(tensors)
    return torch.nn.utils.rnn.pad_sequence(list(tensors), batch_first=True)
