"""Cut messages into word-like segments by Harris's scheme (Ueda et al., 2023).

The branching entropy of a run of symbols, its *context*, is the uncertainty in bits about the
next symbol. As in the authors' code, a context that ends a message adds to its count but has no
successor. A message is cut after a context of two or more symbols whose entropy exceeds that of
the same context less its last symbol by more than a threshold.
"""

from collections.abc import Iterator

import numpy as np

from ..encoding.counting import sequence_codes
from ..encoding.messages import Messages
from ..errors import InputError
from ..undefined import Undefined

THRESHOLD = 0.5
LONGEST_CONTEXT = 64
"""With no limit, a message that repeats itself would cost the square of its length."""


def check_threshold(threshold: float) -> None:
    if not threshold >= 0:
        raise InputError(f"the threshold for segments is {threshold}; give 0 or more bits")


def segment_starts(messages: Messages, threshold: float) -> np.ndarray:
    """Where in `messages.flat` each segment starts. Every distinct message must be said."""
    check_threshold(threshold)
    begins = np.zeros(len(messages.flat), bool)
    begins[messages.starts[messages.lengths > 0]] = True
    for after, rise in _rises(messages):
        begins[after[rise > threshold + 1e-12]] = True
    return np.flatnonzero(begins)


def segmented(messages: Messages, threshold: float) -> Messages:
    """The same rounds, with a symbol for each distinct segment."""
    messages = messages.compact()
    if not len(messages.flat):
        raise Undefined("every message is empty")
    starts = segment_starts(messages, threshold)
    codes = sequence_codes(messages.flat, starts, np.diff(starts, append=len(messages.flat)))
    lengths = np.diff(np.searchsorted(starts, messages.starts), append=len(starts))
    return Messages(codes + 1, lengths, list(range(codes.max() + 1)), messages.index)


def branching_entropy(messages: Messages, context: list[int]) -> float:
    """Of one context, given as codes."""
    owners = messages.owners()
    at, ends = np.arange(len(owners)), (messages.starts + messages.lengths)[owners]
    weights = messages.counts[owners]
    for code in context:
        going = at < ends
        going[going] = messages.flat[at[going]] == code
        at, ends, weights = at[going] + 1, ends[going], weights[going]
    if not len(at):
        raise Undefined("no message holds that context")
    counts = np.bincount(messages.flat[at[at < ends]], weights[at < ends])
    shares = counts[counts > 0] / weights.sum()
    return float(shares @ np.log2(1 / shares))


def _rises(messages: Messages) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each length of context: the place after each context, and its rise in entropy."""
    flat, base = messages.flat, len(messages.symbols) + 1
    is_start = np.zeros(len(flat) + 1, bool)
    is_start[messages.starts] = is_start[-1] = True
    # An entry for each occurrence of a context of the present length.
    after, context = np.arange(1, len(flat) + 1), flat.astype(np.int64)
    weight = np.repeat(messages.counts.astype(float), messages.lengths)
    shorter = np.full(base, np.inf)  # each context's entropy without its last symbol
    for _ in range(LONGEST_CONTEXT):
        totals, going = np.bincount(context, weight), ~is_start[after]
        after, context, weight = after[going], context[going], weight[going]
        if not len(after):
            return
        keys, longer = _numbered(context * base + flat[after], len(totals) * base)
        parents = keys // base
        shares = np.bincount(longer, weight) / totals[parents]
        entropy = np.bincount(parents, -shares * np.log2(shares), len(shorter))
        yield after, (entropy - shorter)[context]
        # A context that occurs once has no uncertainty, however it goes on.
        shared = (np.bincount(longer) > 1)[longer]
        after, context, weight = after[shared] + 1, longer[shared], weight[shared]
        shorter = entropy[parents]


def _numbered(keys: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and each key's number among them."""
    if cells > 8 * len(keys) + 1024:
        return np.unique(keys, return_inverse=True)
    present = np.zeros(cells, bool)
    present[keys] = True
    return np.flatnonzero(present), np.cumsum(present, dtype=np.int64)[keys] - 1
