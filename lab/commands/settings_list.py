"""`emcom train --settings`: what a run would read, and where each value comes from."""

import json
import sys

from rich.console import Console

from emcom.metrics.terminal.text_tables import plain_table

from ..runs.config import Config

_ONLY_FOR_SWEEPS = ("run", "engine")


def print_settings(config: Config, as_json: bool) -> None:
    config.warn_of_unused()
    for note in config.notes:
        print(note, file=sys.stderr)
    listed, meanings = {}, {}
    for section, part in config.sections.items():
        values = part.model_dump(mode="json")
        for name, flag in config.flags[section].items():
            if flag not in config.idle and (section, name) != _ONLY_FOR_SWEEPS:
                listed[flag] = {"value": values[name], "from": config.origins.get(flag, "default")}
                meanings[flag] = " ".join((type(part).model_fields[name].description or "").split())
    if as_json:
        return print(json.dumps(listed, indent=2))
    rows = [
        [f"--{flag.replace('_', '-')}", str(entry["value"]), entry["from"], meanings[flag]]
        for flag, entry in listed.items()
    ]
    Console().print(plain_table(["Flag", "Value", "From", "Meaning"], rows))
