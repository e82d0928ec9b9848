"""A naming of the colour chips, drawn as the World Color Survey draws one."""

import numpy as np

from emcom.envs import color_chips
from emcom.envs.worlds.colors.chips import COLUMNS, ROWS, as_rgb

from .results import HeatMap


def word_colors(naming: np.ndarray) -> dict[str, list]:
    """Each chip's likeliest word, or None if it has none, and each such word's mean colour."""
    is_named = naming.any(axis=1)
    chances = naming[is_named] / naming[is_named].sum(axis=1, keepdims=True)
    used, likeliest = np.unique(chances.argmax(axis=1), return_inverse=True)
    means = chances[:, used].T @ color_chips().lab[is_named] / chances[:, used].sum(axis=0)[:, None]
    words = np.full(len(naming), None)
    words[is_named] = likeliest.tolist()
    colors = [f"#{bytes(rgb).hex()}" for rgb in as_rgb(means)]
    return {"chip_words": words.tolist(), "word_colors": colors}


def chip_map(title: str, chip_words: list[int | None], word_colors: list[str]) -> HeatMap:
    words: list[list[float | None]] = [[None] * COLUMNS for _ in ROWS]
    colors: list[list[str | None]] = [[None] * COLUMNS for _ in ROWS]
    for (row, column), word in zip(color_chips().places.tolist(), chip_words, strict=True):
        if word is not None:
            words[row][column], colors[row][column] = word, word_colors[word]
    columns = list(map(str, range(COLUMNS)))
    return HeatMap(title, "", "", columns, list(ROWS), words, "word", colors=colors)
