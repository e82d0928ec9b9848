"""Choose the rows, or the classes, that training never sees."""

import numpy as np

from emcom.metrics.errors import InputError

from ..by_class import Shelf

FEWEST_CLASSES = 2


def held_out_classes(rng: np.random.Generator, classes: int, share: float) -> np.ndarray:
    count = max(round(share * classes), FEWEST_CLASSES) if share else 0
    if classes - count < FEWEST_CLASSES:
        remedy = "lower holdout, or " if classes >= 2 * FEWEST_CLASSES else ""
        raise InputError(
            f"the table has {classes} classes, too few to hold out {count} and train on "
            f"{FEWEST_CLASSES}; {remedy}set holdout_by to rows"
        )
    return rng.permutation(classes) < count


def held_out_rows(
    rng: np.random.Generator, originals: np.ndarray, classes: np.ndarray | None, share: float
) -> np.ndarray:
    """A mask with that share of each class's rows or, with no classes, of the different rows.

    A copy goes with its original, or it would not be new. Each class keeps a row to train on.
    """
    rows = rng.permutation(np.unique(originals))
    shelf = Shelf.of(rows, np.zeros_like(rows) if classes is None else classes[rows])
    held, copies = [], np.bincount(originals)
    for members in np.split(shelf.objects, shelf.starts[1:]):
        counts = np.ones_like(members) if classes is None else copies[members]
        before = counts.cumsum() - counts
        held.append(members[:-1][before[:-1] < round(share * counts.sum())])
    return np.isin(originals, np.concatenate(held))
