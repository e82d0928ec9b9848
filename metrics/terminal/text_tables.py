"""Tables of text, and how a terminal draws them."""

from dataclasses import dataclass

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table as DrawnTable
from rich.text import Text

from .printing import printable


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[str]]


def plain_table(headings: list[str], rows: list[list[str]], title: str | None = None) -> DrawnTable:
    """Cells are shown as they are: a name in brackets is not markup, nor an escape code obeyed."""
    table = DrawnTable(
        box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, title_justify="left"
    )
    table.title = Text(printable(title), "bold") if title else None
    for heading in headings:
        table.add_column(Text(printable(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def with_notes(tables: list[Table], notes: list[str]) -> RenderableType:
    drawn = (plain_table(table.headings, table.rows, table.title) for table in tables)
    return Group(*drawn, *(Text(printable(note), "dim") for note in notes))
