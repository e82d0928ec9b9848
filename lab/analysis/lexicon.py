"""What a log says each concept is called."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from emcom.metrics.encoding.counting import first_rows
from emcom.metrics.encoding.inputs import distinct_items
from emcom.metrics.scores.encoded_log import Log
from emcom.metrics.scoring.whole_log import MAX_GROUPS
from emcom.metrics.shares import percent_text
from emcom.metrics.terminal.text_tables import Table
from emcom.metrics.undefined import Undefined

MAX_CONCEPTS = MAX_GROUPS
_NEIGHBOURS = 4
_LONGEST_CELL = 60


@dataclass
class Entry:
    messages: Counter[tuple] = field(default_factory=Counter)
    splits: set[str] = field(default_factory=set)
    rows: list[int] = field(default_factory=list)
    accuracy: float | None = None


def lexicon(log: pd.DataFrame, most: int = MAX_CONCEPTS) -> dict[str, Entry]:
    """An entry for each of the commonest concepts, in the order of their names."""
    concepts = concept_codes(log)
    entries = _entries(log, concepts, _commonest(concepts, most))
    return {name: entries[name] for name in sorted(entries, key=_in_reading_order)}


def language_table(log: pd.DataFrame, rows: int = 16) -> Table:
    """The language or, if it is large, a sample in which neighbours have similar meanings."""
    concepts = concept_codes(log)
    count = int(concepts.max()) + 1
    entries = _entries(log, concepts, _sample(log, concepts, rows))
    names_objects = log.attrs.get("emcom", {}).get("guess") == "meaning" and "guess" in log
    marked = "split" in log and log["split"].nunique(dropna=False) > 1
    lines = []
    for name, entry in entries.items():
        message, times = entry.messages.most_common(1)[0]
        said = shortened(message_text(message, symbol_gap(log)), _LONGEST_CELL)
        if names_objects:
            guess = Counter(map(cell_text, log["guess"].iloc[entry.rows])).most_common(1)[0][0]
        else:
            said += f" ({percent_text(times / len(entry.rows), 0)} of rounds)"
            guess = "" if entry.accuracy is None else f"{percent_text(entry.accuracy, 0)} right"
        split = [", ".join(sorted(entry.splits)).replace("_", "-")] if marked else []
        lines.append(
            [shortened(name, _LONGEST_CELL), said, shortened(guess, _LONGEST_CELL), *split]
        )
    shown = f": a sample of {len(lines)} from {count:,}" if len(lines) < count else ""
    headings = ["Object" if names_objects else "Concept", "Message", "Guess", *["Split"] * marked]
    return Table(f"The language{shown}", headings, lines)


def concept_codes(log: pd.DataFrame) -> np.ndarray:
    """A number for each round's concept, in order of first appearance."""
    column = _naming_column(log)
    return np.zeros(len(log), int) if column is None else distinct_items(column, "concepts")[1]


def concept_names(log: pd.DataFrame) -> list[str]:
    """Each round's concept, or else its meaning."""
    column = _naming_column(log)
    return ["all rounds"] * len(log) if column is None else list(map(cell_text, column.tolist()))


def cell_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, list | tuple | np.ndarray):
        return f"({', '.join(map(str, _as_list(cell)))})"
    return str(cell)


def message_text(message: Any, gap: str = " ") -> str:
    words = (
        f"{symbol:.3g}" if isinstance(symbol, float | np.floating) else str(symbol)
        for symbol in message
    )
    return gap.join(words) or "(empty)"


def symbol_gap(log: pd.DataFrame) -> str:
    """What stands between symbols: nothing, where they are the characters of a word."""
    return "" if log.attrs.get("emcom", {}).get("chars") else " "


def shortened(text: str, longest: int = 200) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _in_reading_order(name: str) -> str:
    """So that 9 comes before 10."""
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), name)


def _naming_column(log: pd.DataFrame) -> pd.Series | None:
    names = (name for name in ("concept", "meaning") if name in log and log[name].notna().any())
    return next((log[name] for name in names), None)


def _commonest(concepts: np.ndarray, most: int) -> np.ndarray:
    """Ties are drawn, since a log's first rounds may all come from one corner of its game."""
    counts = np.bincount(concepts)
    order = np.random.default_rng(0).permutation(len(counts))
    return order[np.argsort(-counts[order], kind="stable")[:most]]


def _sample(log: pd.DataFrame, concepts: np.ndarray, most: int) -> np.ndarray:
    """Runs of similar meanings, with another attribute changing fastest in each run."""
    examples = log.iloc[first_rows(concepts)]
    encoded = _encoded(examples)
    meanings = None if encoded.has_vector_meanings else encoded.attributes
    if meanings is None or not len(meanings.codes):
        chosen = _commonest(concepts, len(examples))
        if "split" in log:  # The splits take turns, since a small one repeats its concepts most.
            splits = examples["split"].iloc[chosen]
            turns = splits.groupby(splits.to_numpy(), dropna=False).cumcount()
            chosen = chosen[np.argsort(turns.to_numpy(), kind="stable")]
        chosen = chosen[:most]
        return chosen[np.argsort(concept_names(examples.iloc[chosen]))]
    values = meanings.values[meanings.index].T
    codes = values if values.dtype.kind in "biu" else meanings.codes[:, meanings.index]
    if len(examples) <= most:
        return np.lexsort(codes[::-1])
    runs, size, chosen = max(1, most // _NEIGHBOURS), min(most, _NEIGHBOURS), np.zeros(0, int)
    for run, part in enumerate(np.array_split(np.arange(len(examples)), runs)):
        order = np.lexsort(np.roll(codes, run, axis=0)[::-1])
        order = np.roll(order, -part[0])
        order = order[~np.isin(order, chosen)]
        steps = (codes[:, order[1:]] != codes[:, order[:-1]]).sum(axis=0)
        start = sliding_window_view(steps, size - 1).sum(axis=1).argmin()
        chosen = np.append(chosen, order[start : start + size])
    return chosen


def _entries(log: pd.DataFrame, concepts: np.ndarray, chosen: np.ndarray) -> dict[str, Entry]:
    rows = np.flatnonzero(np.isin(concepts, chosen))
    part = log.iloc[rows]
    entries = {concept: Entry() for concept in chosen.tolist()}
    splits = part["split"].fillna("").tolist() if "split" in log else [""] * len(rows)
    rounds = zip(rows.tolist(), concepts[rows].tolist(), part["message"], splits, strict=True)
    for row, concept, message, split in rounds:
        entry = entries[concept]
        entry.messages[tuple(_as_list(message))] += 1
        entry.splits.add(str(split))
        entry.rows.append(row)
    with suppress(Undefined):
        right = pd.Series(_encoded(part).credit).groupby(concepts[rows]).mean().dropna()
        for concept, share in right.items():
            entries[concept].accuracy = float(share)
    names = concept_names(log.iloc[[entry.rows[0] for entry in entries.values()]])
    return dict(zip(names, entries.values(), strict=True))


def _encoded(log: pd.DataFrame) -> Log:
    info = log.attrs.get("emcom", {})
    return Log(pd.DataFrame(log, copy=False), info)


def _as_list(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.ndarray) else cell
