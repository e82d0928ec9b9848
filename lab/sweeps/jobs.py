"""The work that a sweep hands to a worker, on this machine or another."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from emcom.metrics.io.atomic import writing_to

from .cell_runs import Measure, train_cell
from .compiled_cells import train_compiled
from .grid import Cell
from .parts import Parts
from .records import Record, explained, failed_record


@dataclass(frozen=True)
class Job:
    cells: list[Cell]
    compiled: bool = False
    measure: Measure | None = None
    parts: Parts = field(default_factory=Parts)
    batched: bool = False
    sharers: int = 1
    """How many jobs may be using the machine's memory at once."""
    seconds: float = math.inf
    """After this long a batch saves its unfinished cells, and gives no record for them."""
    scores: tuple[str, ...] | None = None
    """What compiled cells get beside `policy_mis`. All scores take as long as their training."""

    @property
    def is_on_gpu(self) -> bool:
        return not self.compiled and self.cells[0].settings.get("device") == "cuda"

    def run(self, runs: Path, report: Callable[[Record], None] | None = None) -> list[Record]:
        """Train the cells, with their folders in `runs`. `report` gets each record as it comes."""
        records: list[Record] = []
        try:
            with warnings.catch_warnings(action="ignore"), writing_to(runs):
                for record in self._train(runs):
                    records.append(record)
                    if report:
                        report(record)
        except Exception as error:  # Whatever fails, the other cells go on.
            records += self.without(records).failed(explained(error))
        return records

    def failed(self, reason: str) -> list[Record]:
        return [failed_record(cell, reason) for cell in self.cells]

    def without(self, records: list[Record]) -> "Job":
        ended = {record["cell"] for record in records}
        return replace(self, cells=[cell for cell in self.cells if cell.id not in ended])

    def _train(self, runs: Path) -> Iterator[Record]:
        self.parts.install()
        if self.compiled:
            yield from train_compiled(self.cells, runs, self.scores)
        elif self.batched:
            yield from self._train_batched(runs)
        else:
            yield from (train_cell(cell, runs / cell.id, self.measure) for cell in self.cells)

    def _train_batched(self, runs: Path) -> Iterator[Record]:
        from .batched_cells import NotBatched, train_batched

        records, deadline = [], time.monotonic() + self.seconds
        try:
            for record in train_batched(self.cells, runs, self.measure, self.sharers, deadline):
                records.append(record)
                yield record
            return
        except NotBatched as error:
            reason = str(error)
        left = self.without(records)
        if self.cells[0].config().run.engine == "batched":
            yield from left.failed(f"{reason}; set engine to auto or single")
            return
        for cell in left.cells:
            (record,) = replace(self, cells=[cell], batched=False).run(runs)
            yield record | {"not_batched": reason}
