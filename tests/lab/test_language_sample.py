"""The sample of a large language stands for every split, and says which each concept is in."""

import pandas as pd

from emcom.lab.analysis.lexicon import language_table


def test_the_few_unseen_concepts_do_not_crowd_out_the_seen_ones():
    rounds = [(f"row {n}", [n], "seen") for n in range(100)]
    rounds += [(f"row {n}", [n], "unseen") for n in range(100, 125)] * 4
    table = language_table(pd.DataFrame(rounds, columns=["concept", "message", "split"]))
    assert sorted(row[-1] for row in table.rows) == ["seen"] * 8 + ["unseen"] * 8
    assert "a sample" in table.title
