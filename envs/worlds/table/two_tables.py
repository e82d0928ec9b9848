"""A table for the speaker, and another of the same objects for the listener."""

from dataclasses import replace

import numpy as np

from emcom.metrics.errors import InputError

from .table import Table, is_recoded


def matched(table: Table, listeners: Table) -> Table:
    """The listener's table, without any copy of the label. It must have the same rows."""
    if unknown := sorted(table.lacks & listeners.lacks):
        raise InputError(f"neither table has the column {unknown[0]!r}; check ignore")
    _check_same_rows(table, listeners)
    kept = [c for c in listeners.features if not (table.label and is_recoded(table.label, c))]
    # If that is all that it has, the user means the listener to see classes.
    return replace(listeners, features=kept or listeners.features)


def _check_same_rows(table: Table, listeners: Table) -> None:
    if len(table) != len(listeners):
        raise InputError(
            f"listener_data has {len(listeners):,} rows, and data has {len(table):,}; give both "
            "the same objects, in the same order"
        )
    ours, theirs = (
        each.row_names.texts() if each.row_names else np.arange(len(each)).astype(str)
        for each in (table, listeners)
    )
    # Tables that name their rows in different ways can only be matched by place.
    shared, are_named = set(ours) & set(theirs), table.row_names and listeners.row_names
    if len(shared) >= (1 if are_named else len(table)) and (unlike := ours != theirs).any():
        raise InputError(
            f"the rows do not match: data has '{ours[unlike][0]}' where listener_data has "
            f"'{theirs[unlike][0]}'; give both the same objects, in the same order"
        )
