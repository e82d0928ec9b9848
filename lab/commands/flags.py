"""Read settings from the command line. Their types and ranges are checked where they are used."""

from typing import Any

from emcom.metrics.errors import InputError


def parse_settings(words: list[str]) -> dict[str, Any]:
    """`--name value`, `--name=value`, `--name` for true and `--no-name` for false."""
    found: dict[str, list[str]] = {}
    values: list[str] | None = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values = found[name.replace("-", "_")] = [value] if equals else []
        elif values is None:
            raise InputError(f"unexpected argument {word!r}; a setting is given as --name value")
        else:
            values.append(word)
    return dict(_setting(name, values) for name, values in found.items())


def _setting(name: str, values: list[str]) -> tuple[str, Any]:
    if not values:
        return name.removeprefix("no_"), not name.startswith("no_")
    return name, values if values[1:] else values[0]
