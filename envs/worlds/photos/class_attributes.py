"""Read a table that gives each class its attributes."""

from pathlib import Path
from unicodedata import normalize

import numpy as np

from emcom.metrics.errors import InputError

from .listing import normalized


def read_class_attributes(
    path: Path, classes: list[str], encoding: str | None = None
) -> np.ndarray:
    """A row of codes a class. The column `class`, or else the first, names the class's folder."""
    from emcom.metrics.encoding import parsing
    from emcom.metrics.io.doubts import NO_VALUE
    from emcom.metrics.io.names import fold
    from emcom.metrics.io.tables import read_table

    if not path.is_file():
        raise InputError(f"there is no file {path}; check class_attributes")
    # A row that is misread names no class, so it cannot pass unnoticed.
    table = read_table(path, ["class"], encoding, header=True, literal=True)
    headers = [fold(header) for header in table.columns]
    key = headers.index("class") if "class" in headers else 0
    # A nameless first column is the index that pandas writes.
    columns = [at for at, header in enumerate(headers) if at != key and (header or at)]
    if not columns:
        raise InputError(f"{path} has no attributes; add a column for each beside `class`")

    rows: dict[str, list] = {}
    for line, row in zip(table.index, table.to_numpy(), strict=True):
        name = fold(normalized(str(row[key])))
        if blank := [headers[at] for at in columns if parsing.is_blank(row[at])]:
            raise InputError(f"{path}, line {line}: {blank[0]!r} is empty; fill it in")
        values = [parsing.value(fold(normalize("NFKC", str(row[at])))) for at in columns]
        if rows.setdefault(name, values) != values:
            raise InputError(f"{path}, line {line}: class {row[key]!r} has two rows; keep one")
    if missing := [name for name in classes if fold(name) not in rows]:
        raise InputError(f"{path} has no row for class {missing[0]!r}; add one")

    def codes(at: int, values: tuple) -> list[int]:
        words = [value for value in values if isinstance(value, str) and not value.isdigit()]
        are_gaps = all(word in NO_VALUE or word.startswith("#") for word in words)
        if 0 < len(words) < len(values) and (are_gaps or (len(words) == 1 and len(values) > 4)):
            raise InputError(f"{path}: {headers[at]!r} has {words[0]!r} among numbers; mend it")
        known: dict[object, int] = {}
        return [known.setdefault(value, len(known)) for value in values]

    by_attribute = zip(*(rows[fold(name)] for name in classes), strict=True)
    return np.array(list(map(codes, columns, by_attribute))).T
