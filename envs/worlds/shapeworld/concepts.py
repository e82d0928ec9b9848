"""The 312 concepts: literals, and the `and` or `or` of two."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

SHAPES = ("triangle", "square", "circle", "ellipse", "rectangle")
COLOURS = ("red", "blue", "green", "yellow", "white", "gray")
PRIMITIVES = COLOURS + SHAPES
WORDS = (*PRIMITIVES, "not", "and", "or")

# A kind is a shape in a colour: all that a concept can tell about an object.
KINDS = len(SHAPES) * len(COLOURS)
KIND_SHAPE, KIND_COLOUR = np.divmod(np.arange(KINDS), len(COLOURS))


@dataclass(frozen=True)
class Literal:
    primitive: str
    negated: bool = False

    @property
    def extension(self) -> np.ndarray:
        if self.primitive in SHAPES:
            return np.equal(KIND_SHAPE, SHAPES.index(self.primitive)) ^ self.negated
        return np.equal(KIND_COLOUR, COLOURS.index(self.primitive)) ^ self.negated

    def __str__(self) -> str:
        return f"not {self.primitive}" if self.negated else self.primitive


LITERALS = tuple(Literal(name, negated) for negated in (False, True) for name in PRIMITIVES)


@dataclass(frozen=True)
class Formula:
    literals: tuple[Literal, ...]
    connective: str | None = None

    @property
    def extension(self) -> np.ndarray:
        """Which of the 30 kinds satisfy the formula."""
        sides = [literal.extension for literal in self.literals]
        return np.any(sides, axis=0) if self.connective == "or" else np.all(sides, axis=0)

    @property
    def words(self) -> list[str]:
        return str(self).split()

    @property
    def meaning(self) -> tuple[int, int, int]:
        """The connective, the first literal and the second, as numbers; 0 stands for none."""
        first, second, *_ = [LITERALS.index(literal) + 1 for literal in self.literals] + [0]
        return (None, "and", "or").index(self.connective), first, second

    def kind_chances(self, target: bool) -> np.ndarray:
        """The chance of each kind as a target, or as a distractor.

        A disjunction's targets and a conjunction's distractors come in equal parts, by which
        sides they satisfy. Otherwise one side alone would often explain a round.
        """
        wanted = self.extension == target
        parts = [wanted]
        if self.connective == ("or" if target else "and"):
            left, right = (literal.extension for literal in self.literals)
            parts = [wanted & left & ~right, wanted & ~left & right, wanted & (left == right)]
        return np.mean([part / part.sum() for part in parts if part.any()], axis=0)

    def __str__(self) -> str:
        return f" {self.connective} ".join(map(str, self.literals))


@cache
def all_concepts() -> tuple[Formula, ...]:
    """The simplest formula for each extension, leaving out "always" and "never"."""
    formulas = [Formula((literal,)) for literal in LITERALS]
    formulas += [Formula(pair, op) for op in ("and", "or") for pair in combinations(LITERALS, 2)]
    by_extension: dict[bytes, Formula] = {}
    for formula in formulas:
        if 0 < formula.extension.sum() < KINDS:
            by_extension.setdefault(formula.extension.tobytes(), formula)
    return tuple(by_extension.values())
