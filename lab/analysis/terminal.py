"""Tables and progress bars for a terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from rich.text import Text

from emcom.metrics.terminal.text_tables import with_notes

if TYPE_CHECKING:
    from .results import Findings

_SECONDS_BETWEEN_LINES = 15


def findings_report(findings: "Findings") -> RenderableType:
    tables = [*findings.tables, *([findings.claims_table] if findings.claims else [])]
    return with_notes(tables, findings.notes)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Yield a function that takes the count done and a remark. Log files get lines, not a bar."""
    console = Console(stderr=True)
    name, *columns = Progress.get_default_columns()
    remarks = TextColumn("{task.fields[remark]}", markup=False)
    shown = (name, columns[0], MofNCompleteColumn(), columns[2], remarks)
    cannot_draw = console.is_jupyter and find_spec("ipywidgets") is None
    with Progress(*shown, console=console, disable=cannot_draw) as bar:
        task = bar.add_task(title, total=total, remark="")
        written = time.monotonic()

        def update(done: int, remark: str = "") -> None:
            nonlocal written
            bar.update(task, completed=done, remark=remark)
            if not console.is_terminal and time.monotonic() - written > _SECONDS_BETWEEN_LINES:
                console.print(Text(f"{title} {done}/{total} {remark}"))
                written = time.monotonic()

        try:
            yield update
        except Exception:
            bar.update(task, visible=False)  # So that the error stands alone.
            raise
        done = bar.tasks[0].completed
        bar.update(task, total=done, visible=done > 0)  # An early stop leaves no time to go.
