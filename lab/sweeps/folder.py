"""The files of a sweep."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import atomic_path, writing_to

from ..runs.folder.run_folder import is_free
from ..storage.formats import SWEEP_FORMAT
from ..storage.json_files import read_json, write_json
from ..storage.spreadsheets import write_csv
from .grid import Sweep
from .records import Record, engine_of

_LAST_COLUMNS = ["engine", "error", "cell"]


@dataclass(frozen=True)
class SweepFolder:
    path: Path

    @property
    def sweep_file(self) -> Path:
        return self.path / "sweep.json"

    @property
    def journal_file(self) -> Path:
        """A line a finished cell, appended as each ends. The tables are made from it."""
        return self.path / "cells.jsonl"

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    def check_usable(self) -> None:
        if self.sweep_file.exists():
            self.sweep()
        elif not is_free(self.path):
            raise InputError(f"{self.path} holds something other than a sweep; choose a new --out")

    def sweep(self) -> Sweep:
        stored = read_json(self.sweep_file, SWEEP_FORMAT)
        return Sweep(stored["settings"], stored["grid"], stored["seeds"])

    def unused(self) -> list[str]:
        """The sweep's settings and axes that no cell reads. The first release noted none."""
        return read_json(self.sweep_file, SWEEP_FORMAT).get("unused", [])

    def write_sweep(self, sweep: Sweep, unused: Iterable[str] = ()) -> None:
        write_json(self.sweep_file, asdict(sweep) | {"unused": list(unused)}, SWEEP_FORMAT)

    def records(self) -> dict[str, Record]:
        """The latest record of each cell. A line that a kill cut short is passed over."""
        records = {}
        lines = self.journal_file.read_bytes().splitlines() if self.journal_file.exists() else []
        for line in lines:
            try:
                record = json.loads(line)
                records[record["cell"]] = record
            except (ValueError, KeyError, TypeError):
                continue
        return records

    def finished(self) -> set[str]:
        return {cell for cell, record in self.records().items() if "error" not in record}

    def append(self, records: list[Record]) -> None:
        with writing_to(self.journal_file), self.journal_file.open("ab+") as journal:
            if journal.tell():
                journal.seek(-1, os.SEEK_END)
                if journal.read() != b"\n":
                    journal.write(b"\n")
            journal.write("".join(json.dumps(record) + "\n" for record in records).encode())
            journal.flush()
            os.fsync(journal.fileno())

    def table(self, details: bool = False, of: Sweep | None = None) -> pd.DataFrame:
        """A row for each cell that has ended, in the order of the folder's grid or of `of`."""
        sweep, records = of or self.sweep(), self.records()
        varied = sweep.varied
        rows = []
        for cell in (cell for case in sweep.cells() for cell in case):
            if record := records.get(cell.id):
                row = {name: _plain(cell.settings.get(name)) for name in [*varied, "seed"]}
                row |= record.get("results", {}) | (record.get("details", {}) if details else {})
                last = (engine_of(record), record.get("error"), cell.id)
                rows.append(row | dict(zip(_LAST_COLUMNS, last, strict=True)))
        columns = list(dict.fromkeys([*varied, "seed", *_LAST_COLUMNS]))
        table = pd.DataFrame(rows, columns=None if rows else columns)
        for name in varied:
            if table[name].dtype == object:  # Parquet wants one type in a column.
                table[name] = table[name].map(str, na_action="ignore")
        return table[[*table.columns.drop(_LAST_COLUMNS), *_LAST_COLUMNS]]

    def write_tables(self) -> pd.DataFrame:
        table = self.table()
        with atomic_path(self.path / "results.parquet") as scratch:
            table.attrs = {"format": SWEEP_FORMAT}
            table.to_parquet(scratch, index=False)
        write_csv(self.path / "results.csv", table)
        return table


def _plain(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list) else value
