"""The tree of a formula, and the 312 concepts: literals, and the `and` or `or` of two."""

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
class Expression:
    """A primitive, or `not`, `and` or `or` with its arguments. Equal trees are equal."""

    word: str
    arguments: tuple["Expression", ...] = ()

    @property
    def extension(self) -> np.ndarray:
        """Which of the 30 kinds satisfy the formula."""
        if self.word in SHAPES:
            return np.equal(KIND_SHAPE, SHAPES.index(self.word))
        if not self.arguments:
            return np.equal(KIND_COLOUR, COLOURS.index(self.word))
        sides = np.array([argument.extension for argument in self.arguments])
        return {"not": ~sides[0], "and": sides.all(axis=0), "or": sides.any(axis=0)}[self.word]

    @property
    def concept(self) -> int | None:
        """Which of the 312 concepts has the same members, if any does."""
        return _concepts_by_extension().get(self.extension.tobytes())

    @property
    def connective(self) -> str | None:
        return self.word if self.word in ("and", "or") else None

    @property
    def words(self) -> list[str]:
        return str(self).split()

    def __str__(self) -> str:
        sides = [f"({side})" if side.connective else str(side) for side in self.arguments]
        return f" {self.word} ".join(sides) if self.connective else " ".join([self.word, *sides])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.word, self.arguments))


class Literal(Expression):
    """A primitive or its negation."""

    def __init__(self, primitive: str, negated: bool = False) -> None:
        super().__init__("not" if negated else primitive, (Expression(primitive),) * negated)

    @property
    def primitive(self) -> str:
        return self.words[-1]


LITERALS = tuple(Literal(name, negated) for negated in (False, True) for name in PRIMITIVES)


class Formula(Expression):
    """An expression in a concept's form: one literal, or two and a connective."""

    def __init__(self, literals: tuple[Literal, ...], connective: str | None = None) -> None:
        root = Expression(connective, tuple(literals)) if connective else literals[0]
        super().__init__(root.word, root.arguments)

    @property
    def literals(self) -> tuple[Literal, ...]:
        sides = self.arguments if self.connective else (self,)
        return tuple(Literal(side.words[-1], side.word == "not") for side in sides)

    @property
    def meaning(self) -> tuple[int, int, int]:
        """The connective, the first literal and the second, as numbers; 0 stands for none."""
        first, second, *_ = [LITERALS.index(literal) + 1 for literal in self.literals] + [0]
        return (None, "and", "or").index(self.connective), first, second

    @property
    def concept_type(self) -> str:
        """One of eight, such as "colour or shape". Negation is ignored."""
        features = ("shape" if side.primitive in SHAPES else "colour" for side in self.literals)
        return f" {self.connective} ".join(sorted(features))

    def kind_chances(self, target: bool) -> np.ndarray:
        """The chance of each kind as a target, or as a distractor.

        A disjunction's targets and a conjunction's distractors come in equal parts, by which
        sides they satisfy. Otherwise one side alone would often explain a round.
        """
        wanted = self.extension == target
        parts = [wanted]
        if self.connective == ("or" if target else "and"):
            left, right = (side.extension for side in self.arguments)
            parts = [wanted & left & ~right, wanted & ~left & right, wanted & (left == right)]
        return np.mean([part / part.sum() for part in parts if part.any()], axis=0)


@cache
def all_concepts() -> tuple[Formula, ...]:
    """The simplest formula for each extension, leaving out "always" and "never"."""
    formulas = [Formula((literal,)) for literal in LITERALS]
    formulas += [Formula(pair, op) for op in ("and", "or") for pair in combinations(LITERALS, 2)]
    by_extension: dict[bytes, Formula] = {}
    for formula in formulas:
        if 0 < (extension := formula.extension).sum() < KINDS:
            by_extension.setdefault(extension.tobytes(), formula)
    return tuple(by_extension.values())


@cache
def _concepts_by_extension() -> dict[bytes, int]:
    return {formula.extension.tobytes(): index for index, formula in enumerate(all_concepts())}
