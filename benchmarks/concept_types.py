"""Test accuracy on each type of ShapeWorld concept, from the logs of the runs that you name."""

import sys

import numpy as np
import pandas as pd

from emcom.envs.worlds.shapeworld.concepts import all_concepts
from emcom.metrics import read_episodes

if __name__ == "__main__":
    types = {str(formula): formula.concept_type for formula in all_concepts()}
    log = pd.concat([read_episodes(f"{run}/episodes.parquet") for run in sys.argv[1:]])
    log["accuracy"] = 100 * (np.stack(log["guess"]) == np.stack(log["answer"])).mean(axis=1)
    log["type"] = log["concept"].map(types)
    print(log.pivot_table("accuracy", "type", "split", observed=True).round(1))
