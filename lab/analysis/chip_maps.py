"""A naming of the colour chips, drawn as the World Color Survey draws one."""

import numpy as np

from emcom.envs import color_chips
from emcom.envs.worlds.colors.chips import COLUMNS, ROWS, as_rgb

from .results import HeatMap


def word_colors(naming: np.ndarray) -> dict[str, list]:
    """Each chip's likeliest word, and that word's mean colour. `naming` has a row for each chip."""
    chances = naming / naming.sum(axis=1, keepdims=True)
    used, words = np.unique(chances.argmax(axis=1), return_inverse=True)
    means = chances[:, used].T @ color_chips().lab / chances[:, used].sum(axis=0)[:, None]
    colors = [f"#{bytes(rgb).hex()}" for rgb in as_rgb(means)]
    return {"chip_words": words.tolist(), "word_colors": colors}


def chip_map(title: str, chip_words: list[int], word_colors: list[str]) -> HeatMap:
    words: list[list[float | None]] = [[None] * COLUMNS for _ in ROWS]
    colors: list[list[str | None]] = [[None] * COLUMNS for _ in ROWS]
    for (row, column), word in zip(color_chips().places.tolist(), chip_words, strict=True):
        words[row][column], colors[row][column] = word, word_colors[word]
    columns = list(map(str, range(COLUMNS)))
    return HeatMap(title, "", "", columns, list(ROWS), words, "word", colors=colors)
