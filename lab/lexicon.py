"""What a log says each concept is called."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass
class Entry:
    messages: Counter[tuple] = field(default_factory=Counter)
    guesses: Counter[tuple] = field(default_factory=Counter)
    splits: set[str] = field(default_factory=set)
    rewards: list[float] = field(default_factory=list)

    @property
    def rounds(self) -> int:
        return self.messages.total()

    @property
    def accuracy(self) -> float | None:
        return (sum(self.rewards) / len(self.rewards) + 1) / 2 if self.rewards else None


def lexicon(log: pd.DataFrame) -> dict[str, Entry]:
    """An entry a concept, in the order of their names."""
    entries: dict[str, Entry] = defaultdict(Entry)
    for row in pd.DataFrame(log, copy=False).itertuples():
        entry = entries[row.concept]
        entry.messages[tuple(row.message)] += 1
        entry.guesses[tuple(row.guess)] += 1
        entry.splits.add(row.split)
        entry.rewards.append(row.reward)
    return dict(sorted(entries.items()))


def message_text(message: Any) -> str:
    return " ".join(map(str, message)) or "(empty)"
