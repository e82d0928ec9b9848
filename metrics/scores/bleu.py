"""BLEU-1 (Papineni et al., 2002), for messages that have a set of references for each concept."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from ..errors import InputError

Message = Sequence[Hashable]


def bleu1(
    concepts: Sequence[Hashable],
    messages: Sequence[Message],
    references: Iterable[tuple[Hashable, Message]],
) -> float:
    """Corpus BLEU over single symbols, from 0 to 1.

    `references` are pairs of a concept and a message. Each of `messages` is compared with all
    the references of its concept.
    """
    if len(concepts) != len(messages):
        raise InputError(f"there are {len(concepts)} concepts and {len(messages)} messages")
    allowed: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    lengths: dict[Hashable, set[int]] = defaultdict(set)
    for concept, reference in {(concept, tuple(message)) for concept, message in references}:
        allowed[concept] |= Counter(reference)
        lengths[concept].add(len(reference))

    matched = said = expected = 0
    for (concept, message), times in Counter(
        zip(concepts, map(tuple, messages), strict=True)
    ).items():
        if concept not in lengths:
            raise InputError(f"the concept {concept!r} has no reference; give it at least one")
        matched += times * (Counter(message) & allowed[concept]).total()
        said += times * len(message)
        expected += times * min((abs(n - len(message)), n) for n in lengths[concept])[1]
    return matched / said * math.exp(min(0, 1 - expected / said)) if said else 0.0
