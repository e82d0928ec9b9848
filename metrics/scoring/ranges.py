"""The values that a score can take, and which scores are read on one scale."""

import re
from math import inf

# A scale, the keys of results and of sweeps' tables that are on it, and its ends.
_SCALES = {
    "accuracy": (
        r"(sampled_|noiseless_|shuffled_|muted_)?accuracy(_(seen|unseen|held_out|muted|colour_only|shape))?",
        0,
        1,
    ),
    "converged": ("converged", 0, 1),
    "rho": (
        r"(topsim|rho)(_edit|_edit_scaled|_hausdorff|_segments)?(_distinct|_with_self)?",
        -1,
        1,
    ),
    "mis": (r"(speaker_|policy_)?mis(_chance)?", -1, 1),
    "disentanglement": ("posdis|bosdis", 0, 1),
    "ami": (r"(sampled_)?ami", -inf, 1),
    "entropy": (r"(conditional|message|sampled)_entropy|mutual_information", 0, inf),
    "length": (r"(shortest_)?mean_length(_by_type)?", 0, inf),
    "synchronisation": ("synchronisation(_chance)?", 0, 1),
    "length_frequency": ("length_frequency", -1, 1),
    "context_independence": (r"(symbol_)?context_independence", 0, 1),
    **{
        key: (key, 0, 1)
        for key in ("concept_best_match", "ease_of_teaching", "bleu1", "transmission_error")
    },
    **{
        key: (key, 0, inf)
        for key in ("tre", "segments", "segment_vocabulary", "positive_listening")
    },
    "signalling": ("speaker_consistency|instantaneous_coordination|causal_influence", 0, inf),
    "return": ("return_(mean|shuffled|muted)", -inf, inf),
}


def scale_of(key: str) -> str:
    """A name that scores share if they measure alike, as seen and unseen accuracy do."""
    own = key.removeprefix("population_")
    return next((name for name, row in _SCALES.items() if re.fullmatch(row[0], own)), key)


def score_range(key: str) -> tuple[float, float]:
    """The least and the most that a score can be. A user's own score has no known ends."""
    own = key.removeprefix("population_")
    return next((row[1:] for row in _SCALES.values() if re.fullmatch(row[0], own)), (-inf, inf))
