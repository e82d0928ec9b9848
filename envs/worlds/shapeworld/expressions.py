"""Formulas of any depth, as people type them."""

import ast
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from emcom.metrics.errors import InputError, unknown_name

from .concepts import PRIMITIVES, Literal, all_concepts

MAX_CHARACTERS = 200


@dataclass(frozen=True)
class Expression:
    """A primitive, or `not`, `and` or `or` with its arguments."""

    word: str
    arguments: tuple["Expression", ...] = ()

    @property
    def extension(self) -> np.ndarray:
        if not self.arguments:
            return Literal(self.word).extension
        sides = np.array([argument.extension for argument in self.arguments])
        return {"not": ~sides[0], "and": sides.all(axis=0), "or": sides.any(axis=0)}[self.word]

    @property
    def concept(self) -> int | None:
        """Which of the 312 concepts has the same members, if any does."""
        return _concepts_by_extension().get(self.extension.tobytes())


def parse_expression(text: str) -> Expression:
    """Read `red and not circle` or `not (red or blue)`, with Python's order of operations."""
    unreadable = InputError(
        f"cannot read the formula {text[:MAX_CHARACTERS]!r}; join shapes and colours with not, "
        f"and, or and brackets, as in 'red and not circle', in up to {MAX_CHARACTERS} characters"
    )

    def convert(node: ast.expr) -> Expression:
        match node:
            case ast.Name(id=word):
                if word not in PRIMITIVES:
                    raise unknown_name("shape or colour", word, PRIMITIVES)
                return Expression(word)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return Expression("not", (convert(operand),))
            case ast.BoolOp(op=op, values=values):
                word = "and" if isinstance(op, ast.And) else "or"
                return reduce(lambda *sides: Expression(word, sides), map(convert, values))
        raise unreadable

    if len(text) > MAX_CHARACTERS:
        raise unreadable
    try:
        tree = ast.parse(" ".join(text.casefold().replace("grey", "gray").split()), mode="eval")
    except (SyntaxError, ValueError):
        raise unreadable from None
    return convert(tree.body)


@cache
def concept_expressions() -> tuple[Expression, ...]:
    return tuple(parse_expression(str(formula)) for formula in all_concepts())


@cache
def _concepts_by_extension() -> dict[bytes, int]:
    return {formula.extension.tobytes(): index for index, formula in enumerate(all_concepts())}
