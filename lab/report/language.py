"""The data behind the lexicon and the sunbursts, cut to fit a page."""

from collections import Counter
from typing import Any

import pandas as pd

from ..analysis.lexicon import Entry, lexicon, message_text
from ..analysis.lexicon import shortened as shortened

# Shared evenly among the concepts, these keep a page under 15 MB whatever the log.
_MESSAGE_BYTES, _SEGMENTS = 2_500_000, 60_000
_MOST_SEGMENTS_A_CONCEPT, _DEEPEST = 400, 8
_LONGEST_SYMBOL = 12


def language_data(log: pd.DataFrame) -> list[dict[str, Any]]:
    entries = lexicon(log)
    segments = min(_SEGMENTS // len(entries), _MOST_SEGMENTS_A_CONCEPT)
    return [
        {
            "concept": shortened(name),
            "split": shortened(", ".join(sorted(entry.splits))),
            "rounds": len(entry.rows),
            "accuracy": entry.accuracy,
            "distinct": len(entry.messages),
            "messages": _commonest(entry, _MESSAGE_BYTES // len(entries)),
            "prefixes": prefix_tree(entry.messages, segments),
        }
        for name, entry in entries.items()
    ]


def prefix_tree(messages: Counter[tuple], most: int) -> list[tuple[int, str, int]]:
    """The commonest prefixes, each as its parent's number (0 is the root), symbol and count."""
    counts: Counter[tuple] = Counter()
    for message, count in messages.items():
        for length in range(1, min(len(message), _DEEPEST) + 1):
            counts[message[:length]] += count
    # A prefix is at least as common as any that extends it, so parents come first.
    kept = sorted(counts, key=lambda prefix: (-counts[prefix], len(prefix)))[:most]
    numbers = {(): 0} | {prefix: number for number, prefix in enumerate(kept, start=1)}
    return [
        (numbers[p[:-1]], shortened(message_text(p[-1:]), _LONGEST_SYMBOL), counts[p]) for p in kept
    ]


def _commonest(entry: Entry, budget: int) -> list[tuple[str, int]]:
    listed: list[tuple[str, int]] = []
    for message, count in entry.messages.most_common():
        text = shortened(message_text(message))
        # In the page's JSON, a character that is not a plain letter or digit can take 12 bytes.
        budget -= 10 + len(text) * (1 if text.isascii() and text.replace(" ", "").isalnum() else 12)
        if listed and budget < 0:
            break
        listed.append((text, count))
    return listed
