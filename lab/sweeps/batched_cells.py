"""Train a job's cells with the batched engine, as many at a time as memory holds."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import torch

from emcom.agents.engines.batched.sizing import seeds_that_fit
from emcom.agents.engines.batched.support import has_users_parts
from emcom.agents.engines.batched.trial import cannot_map, why_not_mapped
from emcom.agents.tensors.devices import pick_device
from emcom.agents.tensors.generators import Stream, torch_threads
from emcom.metrics.errors import InputError

from ..runs.config import Config
from ..runs.training.loop import Together, train_all
from ..runs.training.memory import bytes_in_training, check_memory
from ..runs.training.players import build_learner
from ..runs.training.trainer import Trainer
from .cell_runs import Measure, open_trainer, record_of
from .grid import Cell
from .records import Record, explained, failed_record

# The rest is for the sweep's other work, and for an estimate that is too low.
_SHARE_OF_FREE_MEMORY = 0.5


class NotBatched(InputError):
    """The step cannot be mapped, though the settings did not show that."""


def train_batched(
    cells: list[Cell], runs: Path, measure: Measure | None, sharers: int, deadline: float
) -> Iterator[Record]:
    """Yield a record as each cell ends. Past the deadline, the rest are left to go on later.

    `sharers` is how many jobs may be using this machine's memory at once.
    """
    config = cells[0].config()
    in_training = bytes_in_training(config)
    check_memory(config, in_training)
    # A team's game is stepped outside the map, so a user's own needs no trial.
    needs_trial = has_users_parts(config.game, config.learner) and not config.has_turns
    if needs_trial and (reason := _try_mapping(config)):
        raise NotBatched(reason)
    free = _SHARE_OF_FREE_MEMORY * _free_bytes(pick_device(config.run.device)) / sharers
    batches = -(-len(cells) // seeds_that_fit(config.game, config.learner, free, in_training))
    width = -(-len(cells) // batches)
    for start in range(0, len(cells), width):
        yield from _train_batch(cells[start : start + width], runs, measure, deadline)
        if time.monotonic() > deadline:
            return


def _train_batch(
    cells: list[Cell], runs: Path, measure: Measure | None, deadline: float
) -> Iterator[Record]:
    alike: dict[str, list[Trainer]] = defaultdict(list)
    for cell in cells:
        try:
            planned = cell.config()
            trainer = open_trainer(cell, planned, runs / cell.id, "batched")
            trainer.begin()
            trainer.stream = Stream(trainer.learner.device)  # The generators are still this seed's.
            alike[_batch_key(trainer.config, planned)].append(trainer)
        except Exception as error:
            yield failed_record(cell, explained(error))
    by_id = {cell.id: cell for cell in cells}
    for trainers in alike.values():
        try:
            with torch_threads(trainers[0].config.run.threads):
                for trainer in train_all(trainers, Together, deadline=deadline):
                    yield _record(by_id[trainer.folder.path.name], trainer, measure)
        except RuntimeError as error:  # Torch's way to refuse a map, and to run out of memory.
            raise NotBatched(cannot_map(error)) from error


def _batch_key(own: Config, planned: Config) -> str:
    """A run that was begun goes on with its own settings, which may be of earlier presets.

    Those point at its own copies of a table or a partner, which set no seed apart.
    """
    run = own.run.model_copy(update={"speaker": planned.run.speaker, "init": planned.run.init})
    return replace(own, run=run, game=planned.game).batch_key()


def _record(cell: Cell, trainer: Trainer, measure: Measure | None) -> Record:
    try:
        if trainer.error:
            raise trainer.error
        return record_of(cell, trainer.folder.path, measure)
    except Exception as error:
        return failed_record(cell, explained(error))


def _try_mapping(config: Config) -> str | None:
    def build(seed: int) -> Any:
        return build_learner(replace(config, run=config.run.model_copy(update={"seed": seed})))

    return why_not_mapped(build)


def _free_bytes(device: str) -> int:
    on_host = psutil.virtual_memory().available
    return min(on_host, torch.cuda.mem_get_info()[0]) if device == "cuda" else on_host
