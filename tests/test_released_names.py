"""Every public name of a release must go on working at its old path. Never edit the lists.

A list has a line for each module, and under it a line for each name. In the brackets, `=` marks
an argument that has a default, and `.` one that is passed by keyword only.
"""

import inspect
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest


def released_names():
    modules = {}
    for file in sorted((Path(__file__).parent / "released").glob("names-*.txt")):
        for line in file.read_text().splitlines():
            if line.startswith("emcom."):
                names = modules.setdefault(line, [])
            else:
                names.append(line.strip())
    return modules


def check_call(function, arguments):
    """The shortest call, the longest by position and the longest by keyword all still fit."""
    signature = inspect.signature(getattr(function, "py_func", function))
    named = [argument for argument in arguments if not argument.startswith("*")]
    positional = [argument.rstrip("=") for argument in named if not argument.startswith(".")]
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(**{argument.strip(".="): None for argument in named})
    signature.bind(**{argument.strip("."): None for argument in named if "=" not in argument})
    if any(argument.startswith("**") for argument in arguments):
        assert any(p.kind == p.VAR_KEYWORD for p in signature.parameters.values())


@pytest.mark.parametrize("module, names", released_names().items(), ids=list(released_names()))
def test_a_released_module_keeps_its_names_and_arguments(module, names):
    for line in names or [""]:
        name, bracket, arguments = line.removesuffix(")").partition("(")
        *path, last = name.split(".")
        owner = reduce(getattr, path, import_module(module))
        fields = getattr(owner, "model_fields", getattr(owner, "__dataclass_fields__", {}))
        if name and (bracket or not path or last not in fields):
            assert hasattr(owner, last), f"{module}.{name} is gone"
        if bracket:
            check_call(getattr(owner, last), arguments.split(", ") if arguments else [])


def test_the_released_game_ids_and_learners_remain():
    from emcom.agents import LEARNERS
    from emcom.envs import GAMES

    kinds = ["Ref", "SetRef", "Concept"]
    ids = {f"{data}{kind}-v0" for data in ("ShapeWorld", "Birds") for kind in kinds}
    assert ids | {"RefGame-v0", "SetRefGame-v0", "ConceptGame-v0"} <= set(GAMES)
    assert {"ratio-pg", "gumbel", "sb3-ppo"} <= set(LEARNERS)
