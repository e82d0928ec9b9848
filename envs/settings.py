"""Typed, documented settings whose mistakes read as one line."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from emcom.metrics.errors import InputError, unknown_name

Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Settings(BaseModel):
    """Base of every game's and learner's settings. A field's docstring is its `--help` text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _one_line(error, type(self)) from None

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_bool_as_number(cls, value: Any, info: Any) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name].annotation in (int, float):
            raise ValueError("it should be a number")
        return value

    @field_validator("*", mode="wrap")
    @classmethod
    def _read_text_as_a_list(cls, value: Any, convert: Any, info: Any) -> Any:
        """A flag is text. `3,4`, `(3, 4)` or a lone `3` is a list where the setting takes one."""
        try:
            return convert(value)
        except ValidationError:
            words = [value] if isinstance(value, str) else value
            is_text = isinstance(words, list) and all(isinstance(word, str) for word in words)
            if not (is_text and _takes_a_list(cls.model_fields[info.field_name].annotation)):
                raise
        return convert(re.findall(r"[^\s,()\[\]]+", " ".join(words)))


def _takes_a_list(annotation: Any) -> bool:
    kind = get_origin(annotation) or annotation
    return kind in (list, tuple, set, frozenset, Sequence) or any(
        map(_takes_a_list, get_args(annotation))
    )


def _one_line(error: ValidationError, settings: type[Settings]) -> InputError:
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return InputError(reason)
    name = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        return unknown_name("setting", name, settings.model_fields)
    if first["type"] == "missing":
        return InputError(f"the setting {name} is required")
    shown = repr(first["input"])
    if len(shown) > 200 or "\n" in shown:
        shown = f"this {type(first['input']).__name__}"
    return InputError(f"{name} cannot be {shown}: {reason.replace('Input', 'it', 1)}")
