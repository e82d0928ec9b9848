"""The data behind the lexicon and the sunbursts, cut to fit a page."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics.scores.encoded_log import Log
from emcom.metrics.shares import percent_text

from ..analysis.lexicon import MAX_CONCEPTS, Entry, lexicon, message_text, shortened, symbol_gap

# Shared evenly among the concepts, these keep a page under 15 MB whatever the log.
_MESSAGE_BYTES, _SEGMENTS, _ENTRIES = 2_500_000, 60_000, 10_000
_MOST_SEGMENTS_A_CONCEPT, _DEEPEST = 400, 8
_LONGEST_SYMBOL, _LONGEST_MESSAGE = 12, 200


def language_data(log: pd.DataFrame, among: int = 1) -> list[dict[str, Any]]:
    """`among` is the number of languages that share the page."""
    entries, gap = lexicon(log, min(MAX_CONCEPTS, _ENTRIES // among)), symbol_gap(log)
    segments = min(_SEGMENTS // (among * len(entries)), _MOST_SEGMENTS_A_CONCEPT)
    return [
        {
            "concept": shortened(name),
            "split": shortened(", ".join(sorted(entry.splits))),
            "rounds": len(entry.rows),
            "accuracy": None if entry.accuracy is None else percent_text(entry.accuracy, 0),
            "distinct": len(entry.messages),
            "messages": _commonest(entry, _MESSAGE_BYTES // (among * len(entries)), gap),
            "prefixes": prefix_tree(entry.messages, segments),
        }
        for name, entry in entries.items()
    ]


def whole_language(log: pd.DataFrame) -> dict[str, Any]:
    """The sunburst of all concepts together."""
    messages = Counter(tuple(np.asarray(said[:_DEEPEST], object)) for said in log["message"])
    return {"rounds": len(log), "prefixes": prefix_tree(messages, _MOST_SEGMENTS_A_CONCEPT)}


def what_is_left_out(entries: list[dict[str, Any]], log: pd.DataFrame, concepts: int) -> list[str]:
    """Sentences on what of a log is missing from its `language_data`."""
    said = []
    if len(entries) < concepts:
        said.append(
            f"The lexicon has the {len(entries):,} commonest of {concepts:,} concepts, with ties "
            f"drawn at random, and so {sum(e['rounds'] for e in entries):,} of {len(log):,} rounds."
        )
    texts = [text for entry in entries for text, _ in entry["messages"]]
    if len(texts) < (distinct := sum(entry["distinct"] for entry in entries)):
        said.append(
            f"It has each concept's commonest messages: {len(texts):,} of {distinct:,}. The search "
            "does not find the others."
        )
    if cut := sum(len(text) == _LONGEST_MESSAGE and text.endswith("…") for text in texts):
        said.append(f"Messages are cut at {_LONGEST_MESSAGE} characters, as {cut:,} of them were.")
    said = said or ["The lexicon has every concept and every message of these rounds."]
    if log["message"].map(len).max() > _DEEPEST and not _is_real_valued(log):
        said.append(f"The sunburst stops after {_DEEPEST} symbols.")
    return said


def _is_real_valued(log: pd.DataFrame) -> bool:
    """Then the page has a map in place of the sunburst."""
    return Log(pd.DataFrame(log, copy=False), log.attrs.get("emcom", {})).has_vector_messages


def prefix_tree(messages: Counter[tuple], most: int) -> list[tuple[int, str, int]]:
    """The commonest prefixes, each as its parent's number (0 is the root), symbol and count."""
    counts: Counter[tuple] = Counter()
    kept: list[tuple] = [()]
    open_ends = list(messages.items())
    for length in range(1, _DEEPEST + 1):
        # A prefix is at least as common as any that extends it, so parents come first.
        parents = set(kept)
        open_ends = [
            (m, n) for m, n in open_ends if len(m) >= length and m[: length - 1] in parents
        ]
        for message, count in open_ends:
            counts[message[:length]] += count
        counts = Counter(dict(counts.most_common(most)))
        kept = list(counts)
    numbers = {(): 0} | {prefix: number for number, prefix in enumerate(kept, start=1)}
    return [
        (numbers[p[:-1]], shortened(message_text(p[-1:]), _LONGEST_SYMBOL), counts[p]) for p in kept
    ]


def _commonest(entry: Entry, budget: int, gap: str) -> list[tuple[str, str]]:
    """Each message with its share of the concept's rounds."""
    listed: list[tuple[str, str]] = []
    for message, count in entry.messages.most_common():
        text = shortened(message_text(message, gap), _LONGEST_MESSAGE)
        # In the page's JSON, a character that is not a plain letter or digit can take 12 bytes.
        budget -= 15 + len(text) * (1 if text.isascii() and text.replace(" ", "").isalnum() else 12)
        if listed and budget < 0:
            break
        listed.append((text, percent_text(count / len(entry.rows), 0)))
    return listed
