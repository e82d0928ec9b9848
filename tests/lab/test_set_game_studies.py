import json

import numpy as np
import pandas as pd
import pytest

from emcom.envs import make_game
from emcom.lab import reproduce
from emcom.lab.runs.tasks.playing import deal_sample
from emcom.lab.studies import find_study
from emcom.lab.studies.generalizations import ablation
from emcom.lab.studies.shared.study import Options


def test_the_language_is_sampled_as_the_authors_weigh_seen_and_unseen():
    groups = [b.group_names for b in deal_sample(make_game("ConceptGame-v1"), 3_750, 312 / 375)]
    assert pd.Series(np.concatenate(groups)).value_counts().to_dict() == {
        "seen": 3_120,
        "unseen": 630,
    }
    assert sum(map(len, deal_sample(make_game("ConceptGame-v1", holdout=0), 100, 0.8))) == 100


def table_of(sweep, **columns):
    cells = [cell for case in sweep.cells() for cell in case]
    table = pd.DataFrame([cell.settings | {"cell": cell.id} for cell in cells])
    return table.assign(sampled_entropy=1.0, sampled_ami=0.5, rho_edit=0.1, **columns)


@pytest.mark.parametrize(("version", "shown"), [(1, "70.0"), (0, "90.0")])
def test_the_published_accuracy_stands_beside_that_of_sampled_messages(version, shown):
    study = find_study("cross-entropy")
    sweep = study.sweep(Options(data="shapeworld", seeds=1, game_version=version))
    findings = study.read(table_of(sweep, accuracy_seen=0.9, sampled_accuracy_seen=0.7), sweep)
    assert findings.tables[0].rows[0][2] == f"{shown} (98.5)"
    assert any("like for like" in note for note in findings.notes) == (version == 0)


def test_the_ablation_credits_the_addition_that_matters():
    sweep = ablation.STUDY.sweep(Options())
    table = table_of(sweep)
    drop = 0.1 * (table["self_supervision"] == 0)
    table["sampled_accuracy_unseen"] = 0.9 - drop + 0.001 * table["seed"]
    held = [c.text for c in ablation.STUDY.read(table, sweep).claims if c.verdict == "holds"]
    assert len(held) == 1 and "no self-supervision" in held[0]


@pytest.mark.usefixtures("cells_in_process")
def test_a_released_study_goes_on_with_its_own_games(tmp_path):
    first_release = {"quick": True, "preset": "fast", "seeds": 1, "data": "shapeworld"}
    begun = {"format": 1, "study": "cross-entropy", "options": first_release, "findings": None}
    (tmp_path / "study.json").write_text(json.dumps(begun))
    small = {"quick": True, "data": "shapeworld", "observation": "attributes", "workers": 1}
    for _ in range(2):  # The first time writes the options anew.
        reproduce("cross-entropy", tmp_path, **small)
    assert pd.read_csv(tmp_path / "results.csv")["env"].tolist() == ["ShapeWorldRef-v0"] * 2
