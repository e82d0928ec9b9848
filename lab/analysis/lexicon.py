"""What a log says each concept is called."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics import score_episodes
from emcom.metrics.scoring import MAX_GROUPS

MAX_CONCEPTS = MAX_GROUPS


@dataclass
class Entry:
    messages: Counter[tuple] = field(default_factory=Counter)
    splits: set[str] = field(default_factory=set)
    rows: list[int] = field(default_factory=list)
    accuracy: float | None = None


def lexicon(log: pd.DataFrame) -> dict[str, Entry]:
    """An entry for each of the commonest concepts, in the order of their names."""
    entries: dict[str, Entry] = defaultdict(Entry)
    splits = log["split"].fillna("").tolist() if "split" in log else [""] * len(log)
    rounds = zip(concept_names(log), log["message"].tolist(), splits, strict=True)
    for row, (concept, message, split) in enumerate(rounds):
        entry = entries[concept]
        entry.messages[tuple(_as_list(message))] += 1
        entry.splits.add(str(split))
        entry.rows.append(row)
    kept = sorted(sorted(entries, key=lambda name: -len(entries[name].rows))[:MAX_CONCEPTS])

    numbers = np.repeat(np.arange(len(kept)), [len(entries[name].rows) for name in kept])
    numbered = log.iloc[np.concatenate([entries[name].rows for name in kept])].assign(split=numbers)
    scores = score_episodes(numbered, only=["accuracy"])
    for number, name in enumerate(kept):
        entries[name].accuracy = scores.get("splits", {}).get(str(number), scores)["accuracy"]
    return {name: entries[name] for name in kept}


def concept_names(log: pd.DataFrame) -> list[str]:
    """Each round's concept, or else its meaning."""
    for column in ("concept", "meaning"):
        if column in log and log[column].notna().any():
            return [cell_text(cell) for cell in log[column].tolist()]
    return ["all rounds"] * len(log)


def cell_text(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return f"({', '.join(map(str, _as_list(cell)))})"
    return str(cell)


def message_text(message: Any) -> str:
    return " ".join(map(str, message)) or "(empty)"


def _as_list(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.ndarray) else cell
