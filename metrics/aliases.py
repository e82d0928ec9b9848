"""Old import paths. This is the one table of them, so that no stub stays among the modules.

It holds only text, and imports a module only when an old path is used. It lies in `metrics`
because that is the one package that every installation has.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_SCORE_FUNCTIONS = (
    *("ami", "bosdis", "conditional_entropy", "context_independence", "message_entropy", "mis"),
    *("mis_matrix", "mutual_information", "posdis", "speaker_mis", "topsim"),
)

# Old to new, below `emcom`. A package takes its modules along. `module:name` moves one name, from
# a module that is given by its path of today.
ALIASES = {
    "metrics.catalog": "metrics.registry",
    "metrics.cells": "metrics.encoding.parsing",
    "metrics.counting": "metrics.encoding.counting",
    "metrics.inputs": "metrics.encoding.inputs",
    "metrics.meanings": "metrics.encoding.meanings",
    "metrics.messages": "metrics.encoding.messages",
    "metrics.columns": "metrics.io.columns",
    "metrics.egg": "metrics.io.egg",
    "metrics.episodes": "metrics.io.episodes",
    "metrics.tables": "metrics.io.tables",
    "metrics.text_files": "metrics.io.text_files",
    "metrics.bleu": "metrics.scores.bleu",
    "metrics.disentanglement": "metrics.scores.disentanglement",
    "metrics.distances": "metrics.scores.distances",
    "metrics.information": "metrics.scores.information",
    "metrics.mis_estimators": "metrics.scores.mis_estimators",
    "metrics.policies": "metrics.scores.policies",
    "metrics.rounds": "metrics.scores.encoded_log",
    "metrics.topography": "metrics.scores.topography",
    "envs.faces.two_seats:TurnGameEnv": "envs.faces.turns:TurnGameEnv",
    "envs.base_games": "envs.games.base_games",
    "envs.reconstruction": "envs.games.reconstruction",
    "envs.set_game": "envs.games.set_game",
    "envs.captions": "envs.worlds.photos.captions",
    "envs.photos": "envs.worlds.photos",
    "envs.photos.catalog": "envs.worlds.photos.listing",
    "envs.photos.shelf": "envs.worlds.by_class",
    "envs.shapeworld": "envs.worlds.shapeworld",
    "agents.compiled": "agents.engines.compiled",
    "agents.compiled.limits": "agents.engines.compiled.support",
    **{
        f"agents.engines.compiled.arithmetic:{name}": f"agents.engines.compiled.retired:{name}"
        for name in ("exp_nonpositive", "tanh", "activate", "times_slope", "matmul")
    },
    **{
        f"agents.engines.compiled.network:{name}": f"agents.engines.compiled.layout:{name}"
        for name in ("STEPS", "GRADIENT", "MOMENT", "SQUARES", "make_network")
    },
    "agents.features": "agents.networks.features",
    "agents.object_store": "agents.networks.object_store",
    "agents.gradient_learner": "agents.learners.gradient",
    "agents.gumbel": "agents.learners.gumbel",
    "agents.gumbel_settings": "agents.learners.gumbel_settings",
    "agents.ratio_pg": "agents.learners.ratio_pg",
    "agents.ratio_settings": "agents.learners.ratio_settings",
    "agents.sb3": "agents.learners.sb3",
    "agents.limits": "agents.memory",
    "agents.networks.flat": "agents.networks.mlp",
    "agents.networks.mlp:FlatInputs": "agents.networks.views:FlatInputs",
    "agents.networks.mlp:FlatListener": "agents.networks.mlp:MLPListener",
    "agents.networks.mlp:FlatSpeaker": "agents.networks.mlp:MLPSpeaker",
    "agents.networks.recurrent:EmbeddedSets": "agents.networks.sets:EmbeddedSets",
    "agents.networks.recurrent:SetEncoder": "agents.networks.sets:SetEncoder",
    "agents.networks.recurrent:SetListener": "agents.networks.recurrent:GRUListener",
    "agents.networks.recurrent:SetSpeaker": "agents.networks.recurrent:GRUSpeaker",
    "agents.settings:fast_networks": "agents.presets:fast_networks",
    "agents.settings:observed_as": "agents.presets:observed_as",
    "lab.checkpoints": "lab.storage.checkpoints",
    "lab.formats": "lab.storage.formats",
    "lab.json_files": "lab.storage.json_files",
    "lab.spreadsheets": "lab.storage.spreadsheets",
    "lab.estimates": "lab.analysis.uncertainty",
    "lab.findings": "lab.analysis.results",
    "lab.lexicon": "lab.analysis.lexicon",
    "lab.score_table": "lab.analysis.score_table",
    "lab.terminal": "lab.analysis.terminal",
    "lab.report.figures": "lab.analysis.figures",
    "lab.acre_runs": "lab.runs.acre",
    "lab.config": "lab.runs.config",
    **{
        f"lab.runs.config:{name}": f"lab.runs.config_files:{name}"
        for name in ("MAX_TOML_BYTES", "normalized_keys", "read_config", "read_toml")
    },
    "lab.evaluation": "lab.runs.evaluation",
    "lab.exams": "lab.runs.playing",
    "lab.global_state": "lab.runs.global_state",
    "lab.players": "lab.runs.players",
    "lab.run_folder": "lab.runs.folder",
    "lab.training": "lab.runs.training",
    "lab.display": "lab.commands.display",
    "lab.flags": "lab.commands.flags",
    "lab.sweeps.running": "lab.sweeps.runner",
    "lab.studies.running": "lab.studies.reproduction",
    **{f"metrics.scores:{name}": f"metrics.scores.functions:{name}" for name in _SCORE_FUNCTIONS},
    "envs.worlds.shapeworld.expressions:concept_expressions": (
        "envs.worlds.shapeworld.concepts:all_concepts"
    ),
}
_LOST_NAMES = {f"emcom.{old.partition(':')[0]}" for old in ALIASES if ":" in old}


def with_old_names(module: str, own: Callable[[str], Any] | None = None) -> Callable[[str], Any]:
    """A `__getattr__` for a module, which serves its old names and then asks `own`."""

    def get(name: str) -> Any:
        path = module.removeprefix("emcom.")
        if moved := ALIASES.get(f"{path}:{name}") or ALIASES.get(f"{path}.{name}"):
            home, _, attribute = moved.partition(":")
            found = import_module(f"emcom.{home}")
            return getattr(found, attribute) if attribute else found
        if own is None:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return own(name)

    return get


def _new_path(module: str) -> str | None:
    parts = module.split(".")[1:]
    for end in range(len(parts), 0, -1):
        if moved := ALIASES.get(".".join(parts[:end])):
            return ".".join(["emcom", moved, *parts[end:]])
    return None


class _OldPaths(MetaPathFinder, Loader):
    """An old path gives the very module that the new one does, so a patch to either holds."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("emcom."):
            return None
        if moved := _new_path(name):
            return ModuleSpec(name, self) if find_spec(moved) else None
        if name in _LOST_NAMES and (spec := PathFinder.find_spec(name, path)):
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_with_old_names(module: ModuleType) -> None:
                vars(module)["__getattr__"] = with_old_names(name)
                execute(module)

            loader.exec_module = execute_with_old_names
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(str(_new_path(module.__name__)))


sys.meta_path.insert(0, _OldPaths())
