"""A team's result and its dialogues, as tables for a terminal, a notebook or a page."""

from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics.shares import percent_text
from emcom.metrics.terminal.text_tables import Table

_CONDITIONS = {"mean": "As played", "shuffled": "Messages shuffled", "muted": "Messages muted"}
_MOST_AGENTS = 6


def returns_table(result: dict[str, Any]) -> Table:
    """The return and any accuracy, beside the same without the use of the channel."""
    returns, groups = result["return"], list(result["accuracy"])
    by_agent = returns["by_agent"]
    if all(own == next(iter(by_agent.values())) for own in by_agent.values()):
        by_agent = {}
    by_agent = dict(list(by_agent.items())[:_MOST_AGENTS])
    headings = ["", "Return", *by_agent, *(f"Won, {group}" for group in groups)]
    rows = []
    for key in (key for key in _CONDITIONS if key in returns):
        paid = (f"{each[key]:z.3f}" for each in (returns, *by_agent.values()))
        shares = result["accuracy" if key == "mean" else key]
        rows.append([_CONDITIONS[key], *paid, *(percent_text(shares[g]) for g in groups)])
    if "oracle" in returns:
        blanks = [""] * (len(headings) - 2)
        rows.append(["A team that sees everything", f"{returns['oracle']:.3f}", *blanks])
    return Table(f"{result['episodes']['played']:,} test episodes", headings, rows)


def dialogue_tables(log: pd.DataFrame, episodes: int, most_messages: int) -> list[Table]:
    """Some episodes of a log, evenly spread over it, turn by turn."""
    known = log["episode"].unique()
    shown = (
        known[np.unique(np.linspace(0, len(known) - 1, episodes).round().astype(int))]
        if len(known)
        else []
    )
    return [_dialogue(log[log["episode"] == episode], most_messages) for episode in shown]


def _dialogue(rows: pd.DataFrame, most_messages: int) -> Table:
    first, rows = rows.iloc[0], rows.sort_values("turn", kind="stable")
    facts = [f"Episode {first['episode']}"]
    facts += ["unseen"] * (first.get("split") == "unseen")
    if isinstance(won := first.get("won"), bool | np.bool_):
        facts.append("won" if won else "lost")
    if isinstance(paid := first.get("return"), float):
        facts.append(f"return {paid:z.3g}")
    if len(rows) > most_messages:
        facts.append(f"the first {most_messages} of {len(rows):,} messages")
    rows = rows.head(most_messages)
    replies = zip(rows["receivers"], rows["replies"], strict=True)
    columns = {
        "Turn": rows["turn"].map(str),
        "Sender": rows["sender"],
        "Sees": rows.get("concept", []),
        "Says": [" ".join(map(str, message)) for message in rows["message"]],
        "Does next": rows["action"].fillna(""),
        "Others do next": [", ".join(map(": ".join, zip(*each, strict=True))) for each in replies],
    }
    filled = {title: list(map(str, cells)) for title, cells in columns.items() if any(cells)}
    return Table(
        ", ".join(facts), list(filled), list(map(list, zip(*filled.values(), strict=True)))
    )
