"""Languages that a list of messages shows badly: real-valued ones, and names for colours."""

import numpy as np
import pandas as pd

from emcom.envs import color_chips
from emcom.metrics.scores.encoded_log import Log

from ..analysis.chip_maps import chip_map, word_colors
from ..analysis.lexicon import concept_codes, concept_names, shortened
from ..analysis.results import Chart, Panel, Series

_MOST_POINTS, _MOST_KINDS, _MOST_ATTRIBUTES = 1_000, 8, 3


def language_maps(log: pd.DataFrame) -> list[Chart]:
    encoded = Log(pd.DataFrame(log, copy=False), log.attrs.get("emcom", {}))
    if encoded.has_vector_messages:
        return _message_map(log)
    return _naming_map(log, encoded) if encoded.info.get("color_chips") else []


def _message_map(log: pd.DataFrame) -> list[Chart]:
    rows = np.sort(np.random.default_rng(0).permutation(len(log))[:_MOST_POINTS])
    sample = log.iloc[rows]
    try:
        messages = np.array(sample["message"].tolist(), dtype=float).reshape(len(rows), -1)
    except ValueError:  # Scoring says what is wrong with them.
        return []
    points, labels = _on_a_plane(messages)
    panels = []
    for title, kinds in _colourings(sample).items():
        series = []
        for kind in sorted(set(kinds)):
            x, y = np.unique(points[np.array(kinds) == kind], axis=0).T.tolist()
            series.append(Series(kind, x, y, [None] * len(x), [None] * len(x)))
        panels.append(Panel(title, *labels, series, dots=True, x_scale="linear"))
    shown = f", in {len(rows):,} of {len(log):,} rounds" * (len(rows) < len(log))
    return [Chart("message-map", f"A map of the messages{shown}", panels)]


def _on_a_plane(messages: np.ndarray) -> tuple[np.ndarray, tuple[str, str]]:
    """Two numbers are drawn as they are, and more along their first two principal components."""
    if messages.shape[1] <= 2:
        plane = np.pad(messages, [(0, 0), (0, 2 - messages.shape[1])])
        return plane, ("first number", "second number" if messages.shape[1] == 2 else " ")
    centred = messages - messages.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    first, second = variances[:-3:-1] / max(variances.sum(), 1e-30)
    labels = f"component 1 ({first:.0%} of the variance)", f"component 2 ({second:.0%})"
    return centred @ axes[:, :-3:-1], labels


def _colourings(log: pd.DataFrame) -> dict[str, list[str]]:
    """By attributes or concepts that have few values, or else by the split."""
    encoded, found = Log(pd.DataFrame(log, copy=False), log.attrs.get("emcom", {})), {}
    if encoded.attributes and not encoded.has_vector_meanings:
        columns = encoded.attributes.values[encoded.attributes.index].T[:_MOST_ATTRIBUTES]
        names = encoded.info.get("meaning_columns", [])
        for number, values in enumerate(columns):
            if len(set(values)) <= _MOST_KINDS:
                is_named = len(names) == len(encoded.attributes.codes)
                title = f"by {names[number] if is_named else f'attribute {number}'}"
                found[title] = [shortened(str(value), 30) for value in values]
    if not found and concept_codes(log).max() < _MOST_KINDS:
        found["by concept"] = [shortened(name, 30) for name in concept_names(log)]
    if not found and "split" in log and log["split"].nunique(dropna=False) <= _MOST_KINDS:
        found["by split"] = [shortened(str(split), 30) for split in log["split"]]
    return found or {"messages": [""] * len(log)}


def _naming_map(log: pd.DataFrame, encoded: Log) -> list[Chart]:
    counts = pd.crosstab(log["concept"].to_numpy(), encoded.messages.index)
    counts = counts.reindex(color_chips().names, fill_value=0)
    if not counts.any(axis=None):
        return []
    panel = chip_map("", **word_colors(counts.to_numpy()))
    return [Chart("chips", "Each chip in the mean colour of its word", [panel])]
