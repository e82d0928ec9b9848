"""A run that keeps a copy of its table still takes the table as it was first given."""

import numpy as np
import pandas as pd
import pytest

from emcom.lab import evaluate, resume, train
from emcom.metrics.errors import InputError


def test_the_same_rows_and_classes_evaluate_and_resume(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=["a", "b", "c"])
    table = {"data": frame, "label": np.arange(90) % 3, "ignore": "c"}
    quick = {"steps": 2, "batch_size": 8, "eval_rounds": 20, "test_rounds": 20}
    summary = train(tmp_path, env="TableSetRef-v0", **table, **quick)
    assert evaluate(tmp_path, scores=False, **table)["accuracy"] == summary["accuracy"]
    with pytest.raises(InputError, match="the data have changed"):
        resume(tmp_path, steps=3, **table | {"label": np.arange(90) // 30})
    assert resume(tmp_path, steps=3, **table)["steps"] == 3
    assert evaluate(tmp_path, scores=False)["accuracy"]
