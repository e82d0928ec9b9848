"""Make an ordinary run folder for a pair that an engine trained outside of any learner."""

import copy
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from emcom.envs.rounds import Role
from emcom.metrics.io.atomic import writing_to

from ..config.resolving import Config
from ..folder.keeping import create_run
from ..folder.run_folder import RunFolder
from ..tasks.summary import score_functions
from ..tasks.validation import Validation
from .trainer import Progress, Trainer

Weights = Mapping[Role, Mapping[str, Any]]
"""For each agent that learned, its `state_dict`, as arrays or tensors."""


def store_trained(
    config: Config,
    path: Path,
    progress: Progress,
    best: Weights,
    last: Weights | None = None,
    engine: str = "compiled",
    test: bool = True,
    validation: Validation | None = None,
) -> dict[str, Any]:
    """Write the run, and return its summary. If it trains further, its optimisers start anew.

    Args:
        best: the weights at `progress.best_step`; `last` are those at the end, if they differ.
        test: play and score the test. Without it there is no summary until the run is resumed.
        validation: that of the config, which many seeds can share.
    """
    trainer = _Stored(config, RunFolder(path))
    trainer.engine, trainer.progress = engine, progress
    with writing_to(path):
        trainer.write(best, last)
        return trainer.test(validation) if test else {}


class _Stored(Trainer):
    def write(self, best: Weights, last: Weights | None) -> None:
        self._started = time.monotonic() - self.progress.seconds
        if not self.folder.config_file.exists():  # A killed sweep may have begun the folder.
            run = self.config.run.model_copy(update={"device": self.learner.device.type})
            self.config = create_run(self.folder, replace(self.config, run=run))
        self._take(best)
        self.best = copy.deepcopy(self.learner.state_dict())
        self._take(last or {})
        self._save()

    def test(self, validation: Validation | None) -> dict[str, Any]:
        self._scores = score_functions(self.config)
        self._validation = validation or Validation(self.config, self._scores)
        self._finish()
        return self.folder.summary()

    def _take(self, weights: Weights) -> None:
        for role, named in weights.items():
            tensors = {name: torch.as_tensor(values) for name, values in named.items()}
            getattr(self.learner, role).load_state_dict(tensors)
