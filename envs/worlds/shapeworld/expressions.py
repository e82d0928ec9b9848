"""Read formulas of any depth, as people type them."""

import ast
from functools import reduce

from emcom.metrics.errors import InputError, unknown_name

from .concepts import PRIMITIVES, Expression

MAX_CHARACTERS = 200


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
