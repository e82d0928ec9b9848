"""Read the first sheet of a workbook, and Weka's ARFF."""

import io
import re
import zipfile
from pathlib import Path

import pandas as pd

from ..errors import InputError

MAX_UNPACKED_BYTES = 500_000_000
MAX_SHEET_CELLS = 50_000_000
_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LAST_CELL = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_ARFF = re.compile(r"(\s*%.*\n)*\s*@relation\s", re.IGNORECASE)


def is_workbook(path: Path) -> bool:
    """Many a program writes text, and calls it .xls."""
    with path.open("rb") as file:
        return path.suffix.lower() in _SUFFIXES and file.read(2) in (b"PK", b"\xd0\xcf")


def workbook_grid(path: Path) -> pd.DataFrame:
    """The cells as text, so that they read as those of a CSV file do."""
    from python_calamine import CalamineError

    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        with pd.ExcelFile(path, engine="calamine") as book:
            sheets = book.sheet_names
            grid = book.parse(0, header=None, dtype=str, na_filter=False).astype(object)
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, ValueError, OSError) as error:
        raise InputError(
            f"the workbook cannot be read ({error}); save it again, or as CSV"
        ) from None
    if len(sheets) > 1 and len(grid) < 2:
        raise InputError(f"the first sheet, {sheets[0]!r}, holds no table; put the table's first")
    notes = [f"of the workbook's {len(sheets)} sheets, the first was read: {sheets[0]!r}"]
    grid = grid.loc[:, (grid != "").any().cummax()]  # A table may start at any column.
    grid.index = pd.RangeIndex(1, len(grid) + 1, name="line")
    grid.attrs = {"notes": notes if len(sheets) > 1 else []}
    return grid


def _check_size(path: Path) -> None:
    """A small file can hold a huge sheet, or one cell so far out that the sheet is huge."""
    with zipfile.ZipFile(path) as archive:
        size, cells = sum(member.file_size for member in archive.infolist()), 0
        for name in {"xl/worksheets/sheet1.xml"} & set(archive.namelist()):
            with archive.open(name) as sheet:
                if last := _LAST_CELL.search(sheet.read(4_000)):
                    letters = enumerate(reversed(last[1]))
                    cells = int(last[2]) * sum((letter - 64) * 26**n for n, letter in letters)
    if size > MAX_UNPACKED_BYTES or cells > MAX_SHEET_CELLS:
        raise InputError(
            f"a workbook is read up to {MAX_UNPACKED_BYTES:,} bytes unpacked and "
            f"{MAX_SHEET_CELLS:,} cells, empty ones included; save the table as CSV or Parquet"
        )


def is_arff(text: str) -> bool:
    return bool(_ARFF.match(text))


def arff_table(text: str) -> pd.DataFrame:
    from scipy.io import arff

    try:
        records, header = arff.loadarff(io.StringIO(text, newline=None))
    except (OSError, ValueError, NotImplementedError, IndexError, StopIteration) as error:
        raise InputError(f"SciPy cannot read this ARFF file ({error}); save it as CSV") from None
    table = pd.DataFrame(records, pd.RangeIndex(1, len(records) + 1, name="record"))
    for name, kind in zip(header.names(), header.types(), strict=True):
        if kind == "nominal":
            texts = table[name].str.decode("ascii")
            table[name] = texts.where(texts != "?").astype("category")
    return table
