"""The survey's 330 chips. CREDIT.txt says where they come from."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

ROWS, COLUMNS = "ABCDEFGHIJ", 41
"""Of the survey's chart. Column 0 has the ten grays, and rows A and J have nothing else."""
_WHITE = np.array([0.95047, 1.0, 1.08883])
_XYZ_TO_RGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)


class Chips(NamedTuple):
    """In the order of their numbers, which count from 1."""

    names: list[str]
    """Such as G1, after the row and the column."""
    places: np.ndarray
    lab: np.ndarray


@cache
def color_chips() -> Chips:
    """The names, the places on the chart and the CIELAB coordinates of the survey's chips."""
    rows = list(csv.DictReader((files(__package__) / "chips.csv").read_text("utf-8").splitlines()))
    places = np.array([(ROWS.index(row["row"]), int(row["column"])) for row in rows])
    lab = np.array([[row[axis] for axis in "Lab"] for row in rows], dtype=float)
    places.flags.writeable = lab.flags.writeable = False
    return Chips([row["row"] + row["column"] for row in rows], places, lab)


def as_rgb(lab: np.ndarray) -> np.ndarray:
    """CIELAB as bytes of sRGB. A colour that a screen cannot show is clipped."""
    light, a, b = np.moveaxis(lab, -1, 0)
    roots = (light[..., None] + 16) / 116 + np.stack([a / 500, 0 * a, -b / 200], axis=-1)
    xyz = _WHITE * np.where(roots > 6 / 29, roots**3, 3 * (6 / 29) ** 2 * (roots - 4 / 29))
    linear = (xyz @ _XYZ_TO_RGB.T).clip(0, 1)
    shown = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return np.rint(255 * shown).astype(np.uint8)
