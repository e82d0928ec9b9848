"""Run one pair's training in stretches of about a second, between which it can be saved."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from emcom.metrics.io.atomic import atomic_path

from . import loop
from .layout import STEPS, USED, Network
from .network import look_up

SECONDS_BETWEEN_SAVES = 30.0
# A save is only a shortcut, so one of another format is passed over and needs no migration.
_FORMAT = 1
_FIRST_STRETCH = 20


class Training:
    def __init__(
        self,
        networks: tuple[Network, Network],
        tables: loop.Tables,
        recipe: loop.Recipe,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.networks, self.steps, length = networks, len(recipe.learning_rates), networks[0].heads
        batch = loop.make_batch(batch_size, length)
        exam = loop.make_batch(len(tables.objects), length)
        exam.objects[:] = tables.objects
        self.counter = rng.integers(2**64, size=1, dtype=np.uint64)
        self.accuracies = np.zeros(-(-self.steps // recipe.eval_every))
        self.progress = loop.Progress()
        self._arguments = (*networks, tables, recipe, batch, exam, self.counter, self.accuracies)

    def run(self, file: Path | None = None, identity: str = "") -> None:
        """Go on from `file` if it is of the same `identity`, with the very same result."""
        identity = f"{_FORMAT} {identity}"
        if file and file.exists():
            self._load(file, identity)
        stretch, saved_at = _FIRST_STRETCH, time.monotonic()
        while not self.progress.has_ended:
            started, until = time.monotonic(), self.progress.steps + stretch
            self.progress = loop.advance(*self._arguments, self.progress, until)
            now = time.monotonic()
            stretch = max(1, int(stretch / max(now - started, 1e-3)))
            if file and now - saved_at >= SECONDS_BETWEEN_SAVES and not self.progress.has_ended:
                self._save(file, identity)
                saved_at = now

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {"counter": self.counter, "accuracies": self.accuracies}
        for seat, net in enumerate(self.networks):
            arrays |= {f"store.{seat}": net.store, f"updates.{seat}": net.counters[STEPS:]}
        return arrays

    def _save(self, file: Path, identity: str) -> None:
        # The order of the rows is that of the gradient's sums, and so decides their rounding.
        inputs = [net.input_of[: net.counters[USED]].tolist() for net in self.networks]
        notes = {"identity": identity, "state": json.dumps([self.progress, inputs])}
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(file) as scratch:
            scratch.write_bytes(save(self._arrays(), notes))

    def _load(self, file: Path, identity: str) -> None:
        try:
            opened: Any = safe_open(file, "np")
        except SafetensorError:
            return
        with opened as saved:
            if saved.metadata()["identity"] != identity:
                return
            progress, inputs = json.loads(saved.metadata()["state"])
            for name, array in self._arrays().items():
                array[:] = saved.get_tensor(name)
        self.progress = loop.Progress(*progress)
        for net, used in zip(self.networks, inputs, strict=True):
            look_up(net, np.array(used, dtype=np.int64), np.empty(len(used), dtype=np.int64))
