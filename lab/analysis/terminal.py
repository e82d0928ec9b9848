"""Tables and progress bars for a terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from .results import Findings

_SECONDS_BETWEEN_LINES = 15


def plain_table(headings: list[str], rows: list[list[str]], title: str | None = None) -> Table:
    """Cells are shown as they are: a name in brackets is not markup."""
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, title_justify="left")
    table.title = Text(title, "bold") if title else None
    for heading in headings:
        table.add_column(Text(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def findings_report(findings: "Findings") -> RenderableType:
    tables = [*findings.tables, *([findings.claims_table] if findings.claims else [])]
    drawn = (plain_table(table.headings, table.rows, table.title) for table in tables)
    return Group(*drawn, *(Text(note, "dim") for note in findings.notes))


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Yield a function that takes the count done and a remark. Log files get lines, not a bar."""
    console = Console(stderr=True)
    name, *columns = Progress.get_default_columns()
    remarks = TextColumn("{task.fields[remark]}", markup=False)
    with Progress(
        name, columns[0], MofNCompleteColumn(), columns[2], remarks, console=console
    ) as bar:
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
