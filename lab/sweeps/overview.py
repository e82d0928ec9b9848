"""A sweep's table in brief: the mean over seeds at each point of the grid."""

import pandas as pd

_HEADLINES = ["converged", "accuracy_seen", "accuracy_unseen", "mis", "ami", "topsim"]


def overview(table: pd.DataFrame, varied: list[str]) -> pd.DataFrame:
    finished = table[table["error"].isna()]
    shown = [name for name in _HEADLINES if name in finished and finished[name].notna().any()]
    keys = [finished[name] for name in varied] or [pd.Series("all", finished.index, name="cells")]
    groups = finished[shown].astype(float).groupby(keys, sort=False, dropna=False)
    means = groups.mean().map("{:.3f}".format).replace("nan", "n/a")
    return means.assign(seeds=groups.size()).reset_index()
