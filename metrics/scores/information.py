"""Scores from the joint counts of two columns of codes. All entropies are in nats."""

from typing import Any

import numpy as np
from scipy.special import entr, gammaln

from ..encoding.counting import count_pairs

# Independent columns leave a rounding residue, which MIS would divide by 1e-9.
_ROUNDING = 1e-13


def entropy(counts: np.ndarray) -> float:
    """The entropy of the distribution that is proportional to `counts`."""
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares)) if len(shares) > 1 else 0.0


def shared_entropy(first: Any, second: Any, joint: Any) -> Any:
    """I(X; Y) = H(X) + H(Y) - H(X, Y), of numbers or of arrays."""
    information = first + second - joint
    return abs(information) * (information > _ROUNDING)


def entropies(weights: np.ndarray) -> np.ndarray:
    """`entropy` along the first axis."""
    return entr(weights / weights.sum(axis=0)).sum(axis=0)


def entropy_terms(rounds: int) -> np.ndarray:
    """What a cell of each count, from 0, adds to an entropy over so many rounds."""
    return entr(np.arange(rounds + 1) / rounds)


def mutual_information(concepts: np.ndarray, messages: np.ndarray) -> float:
    joint = count_pairs(concepts, messages)[2]
    return shared_entropy(
        entropy(np.bincount(concepts)), entropy(np.bincount(messages)), entropy(joint)
    )


def conditional_entropy(
    concepts: np.ndarray, messages: np.ndarray, weighted: bool = False
) -> float:
    """H(M | C = c), averaged over concepts evenly or, if `weighted`, by their frequency."""
    concept, _, joint = count_pairs(concepts, messages)
    totals = np.bincount(concept, joint)
    shares = joint / totals[concept]
    each = np.bincount(concept, -shares * np.log(shares))
    return float(np.average(each, weights=totals if weighted else totals > 0))


def context_independence(concepts: np.ndarray, messages: np.ndarray) -> float:
    """The mean over c of P(m | c) P(c | m), for the whole message m that maximises P(c | m)."""
    concept, message, joint = count_pairs(concepts, messages)
    totals = np.bincount(concept, joint)
    concept_given_message = joint / np.bincount(message, joint)[message]
    highest = np.zeros(len(totals))
    np.maximum.at(highest, concept, concept_given_message)
    # Ties go to the concept's commonest message, so that names and row order do not matter.
    tied = concept_given_message == highest[concept]
    message_given_concept = np.zeros(len(totals))
    np.maximum.at(message_given_concept, concept[tied], (joint / totals[concept])[tied])
    return float((message_given_concept * highest)[totals > 0].mean())


def adjusted_mutual_information(concepts: np.ndarray, messages: np.ndarray) -> float:
    """(I - E[I]) / (mean(H(C), H(M)) - E[I]) (Vinh et al., 2010), with scikit-learn's limits."""
    return float(adjusted(concepts, messages, entropy(count_pairs(concepts, messages)[2])))


def adjusted(concepts: np.ndarray, messages: np.ndarray, joint: Any) -> Any:
    """AMI if the two had this joint entropy, or each of an array of them."""
    rows = len(concepts)
    first, second = _sizes(concepts), _sizes(messages)
    if len(first) == len(second) and len(first) in (1, rows):
        return 1.0
    if {len(first), len(second)} & {1, rows}:
        return 0.0
    marginals = entropy(first), entropy(second)
    observed = shared_entropy(*marginals, joint)
    expected = _expected_information(first, second, rows)
    return (observed - expected) / (sum(marginals) / 2 - expected)


def ami_has_no_value(concepts: np.ndarray, messages: np.ndarray) -> bool:
    """Whether AMI is 0 / 0, for which scikit-learn gives 1."""
    count = len(_sizes(concepts))
    return count == len(_sizes(messages)) and count in (1, len(concepts))


def ami_caution(concepts: np.ndarray, messages: np.ndarray) -> str | None:
    sizes = {"concept": _sizes(concepts), "message": _sizes(messages)}
    unique = [name for name, counts in sizes.items() if len(counts) == len(concepts)]
    if unique:
        return f"every {' and '.join(unique)} is unique, so AMI says nothing; log repeated rounds"
    if len(sizes["concept"]) == 1:
        return "there is one concept, so AMI says nothing"
    return None


def _sizes(codes: np.ndarray) -> np.ndarray:
    counts = np.bincount(codes)
    return counts[counts > 0]


def _expected_information(first: np.ndarray, second: np.ndarray, rows: int) -> float:
    """E[I] over tables with these margins. A cell's term depends only on its two margins."""
    sizes, size_repeats = np.unique(second, return_counts=True)
    log_factorial = gammaln(np.arange(1, max(first.max(), sizes[-1]) + 2))
    # ln((rows - k)!) for the k that can occur, which are usually far fewer than the rows.
    log_rest = gammaln(rows + 1 - np.arange(min(first.max() + sizes[-1], rows) + 1))
    total = 0.0
    for a, repeats in zip(*np.unique(first, return_counts=True), strict=True):
        # A cell is hypergeometric; by Bernstein's bound, less than e^-50 of it lies further out.
        mean = a * sizes / rows
        reach = 10 * np.sqrt(mean) + 34
        low = np.maximum(np.maximum(1, a + sizes - rows), mean - reach).astype(np.int64)
        high = np.minimum(np.minimum(a, sizes), mean + reach).astype(np.int64)
        terms = high - low + 1
        b = np.repeat(sizes, terms)
        cell = np.arange(terms.sum()) + np.repeat(low + terms - np.cumsum(terms), terms)
        margins = log_factorial[sizes] + log_rest[sizes]
        margins += log_factorial[a] + log_rest[a] - log_rest[0]
        log_chance = np.repeat(margins, terms) - log_rest[a + b - cell]
        log_chance -= log_factorial[cell] + log_factorial[a - cell] + log_factorial[b - cell]
        information = cell / rows * np.log(rows * cell / (a * b))
        total += repeats * (np.repeat(size_repeats, terms) @ (information * np.exp(log_chance)))
    return float(total)
