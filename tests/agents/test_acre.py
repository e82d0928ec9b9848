import numpy as np
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from emcom.agents.acre import fitting
from emcom.agents.acre.baselines import closest_concepts
from emcom.agents.acre.model import Acre
from emcom.agents.acre.settings import acre_settings
from emcom.envs import ScriptedPair, make_game
from emcom.lab.runs.evaluation.acre import study
from emcom.metrics import bleu1

GAME = make_game("ConceptGame-v0", holdout=0.0)
FORMULAS = ScriptedPair(GAME).lexicon


def test_bleu_agrees_with_sacrebleu():
    rng = np.random.default_rng(0)

    def messages(count, longest):
        return [rng.integers(6, size=rng.integers(1, longest + 1)).tolist() for _ in range(count)]

    for longest in (2, 5, 9):
        references = [messages(3, 6) for _ in range(10)]
        concepts, said = rng.integers(10, size=200).tolist(), messages(200, longest)
        streams = [[" ".join(map(str, references[c][k])) for c in concepts] for k in range(3)]
        scorer = BLEU(max_ngram_order=1, tokenize="none", smooth_method="none")
        expected = scorer.corpus_score([" ".join(map(str, m)) for m in said], streams).score / 100
        pairs = [(concept, m) for concept, group in enumerate(references) for m in group]
        assert bleu1(concepts, said, pairs) == pytest.approx(expected)


def test_the_models_have_the_papers_sizes():
    models = Acre(GAME.channel).models
    assert [hasattr(model, "encoder") for model in models.values()] == [False] * 11 + [True] * 3
    for layer in [*models["and"].encoder, *models["and"].decoder, *models["red"].decoder]:
        assert (layer.self_attn.num_heads, layer.linear1.weight.shape) == (2, (100, 100))
    assert len(models["and"].decoder) == 2 and models["and"].said.symbols.embedding_dim == 50


def test_only_ands_and_ors_are_held_out_a_tenth_each():
    parts = fitting.split_concepts(0)
    assert np.bincount(parts).tolist() == [256, 28, 28] and not parts[:22].any()


def test_no_held_out_message_reaches_training():
    parts, concepts = fitting.split_concepts(0), np.arange(624) % 312

    def weights(altered_parts):
        messages = np.where(np.isin(parts[concepts], altered_parts)[:, None], 1, FORMULAS[concepts])
        torch.manual_seed(0)
        model = Acre(GAME.channel)
        # With one epoch there is no epoch to choose, so validation cannot matter either.
        fitting.fit(model, concepts, messages, parts, acre_settings(quick=True))
        return torch.cat([parameter.flatten() for parameter in model.parameters()])

    clean = weights([])
    assert torch.equal(weights([fitting.TEST, fitting.VALIDATION]), clean)
    assert not torch.equal(weights([fitting.TRAIN]), clean)


def test_the_closest_concept_is_another_allowed_one():
    allowed, words = (
        fitting.split_concepts(0) != fitting.TEST,
        [n.split() for n in GAME.concept_names],
    )
    for concept, closest in enumerate(
        closest_concepts(np.random.default_rng(0), np.arange(312), allowed)
    ):
        others = [other for other in np.flatnonzero(allowed) if other != concept]
        distances = {other: Levenshtein.distance(words[concept], words[other]) for other in others}
        assert distances[closest] == min(distances.values())


@pytest.mark.parametrize("compositional", [True, False])
def test_held_out_messages_are_predicted_only_in_a_compositional_language(compositional):
    """A small version of `benchmarks/acre_known_languages.py`."""
    lexicon = FORMULAS if compositional else np.random.default_rng(0).permutation(FORMULAS)
    torch.manual_seed(0)
    settings = acre_settings(messages=3_120, test_rounds=624, epochs=5, batch_size=24)
    _, result = study(GAME, ScriptedPair(GAME, lexicon), settings)
    found = result["languages"]["acre_likeliest"]["test"]
    assert result["languages"]["own"]["test"] == {"accuracy": 1, "bleu1": 1, "exact": 1}
    if compositional:
        assert found["exact"] > 0.75
    else:
        assert found["exact"] < 0.1 and found["accuracy"] < 0.6
