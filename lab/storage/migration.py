"""Bring what an earlier emcom stored up to date as it is read."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from emcom.metrics.errors import InputError
from emcom.metrics.io.text_files import read_text

Values = dict[str, Any]

RHO_OVER_ALL_PAIRS = {"topsim_distinct": "topsim", "topsim_edit_distinct": "topsim_edit"}
"""What tables show in place of rho over distinct rounds, for runs that stored only this."""
# A setting that a stored config lacks is newer than the run. It gets its default, which is how
# emcom behaved without it, unless it stands here.
_AS_WITHOUT_THE_SETTING = {
    "select_on": "all",
    "max_memory_gb": 0.0,
    "encoder_projection": False,
    "garbled_gradient": True,
}
_NOT_TEXT = (".parquet", ".npy", ".npz", ".xlsx", ".xls", ".ods")
# A built-in part that was passed as a class is stored under the name that it had then.
_MOVED_PARTS = {
    "emcom.agents.gumbel:Gumbel": "gumbel",
    "emcom.agents.ratio_pg:RatioPG": "ratio-pg",
    "emcom.agents.sb3.learner:SB3Pair": "sb3-ppo",
    "emcom.agents.brevity:Lazy": "lazy",
    "emcom.agents.brevity:Impatient": "impatient",
}


def current_settings(stored: Values, changes: Values) -> tuple[Values, Values]:
    """A stored run's settings, and the values of those that it may lack."""

    def renamed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(renamed, value))
        return _MOVED_PARTS.get(value, value) if isinstance(value, str) else value

    parts = {name: renamed(stored[name]) for name in ("learner", "losses") if name in stored}
    return stored | parts | _as_it_read_its_table(stored, changes), _AS_WITHOUT_THE_SETTING


def _as_it_read_its_table(stored: Values, changes: Values) -> Values:
    """A run of 0.1.0 took any cell and any first line of a table, and Windows-1252 unasked."""
    now, reading, table = stored | changes, Values(), None
    if {"data", "header", "holdout_by"} <= stored.keys() and "literal" not in stored:
        reading, table = {"literal": True, "header": True}, now["data"]
    elif "class_split" in stored:
        table = now.get("class_attributes") or Path(now.get("data_dir") or "", "attributes.csv")
    if "encoding" in stored or not isinstance(table, str | PathLike):
        return reading
    try:
        if Path(table).suffix.lower() not in _NOT_TEXT:
            read_text(Path(table))
    except InputError:
        return reading | {"encoding": "cp1252"}
    except OSError:
        pass  # If it needs the file, the game says that it is gone.
    return reading


def current_summary(stored: Values) -> Values:
    """A run that has no `coverage` was tested on a plain sample, and is played again so."""
    lacking: Values = {"engine": "single", "advice": [], "unused": {}}
    return lacking | {"constant_guess": {}, "coverage": {}, "validation": {}} | stored


def current_record(stored: Values) -> Values:
    """A line of a sweep's journal that names no engine has a run folder unless it was compiled."""
    if "error" in stored:
        return stored
    engine = "single" if "run" in stored["results"] else "compiled"
    settings = {"settings": as_it_was_tested(stored["settings"])} if "settings" in stored else {}
    return stored | settings | {"results": {"engine": engine} | stored["results"]}


def as_it_was_tested(settings: Values) -> Values:
    """A run with a population, speeds, resets or generations tested its last checkpoint."""

    def of_society(name: str, usual: int) -> Any:
        return settings.get(f"society_{name}", settings.get(name, usual))

    if settings.get("patience") != 0 or settings.get("select_on", "last") == "last":
        return settings
    counts = [of_society(name, 1) for name in ("speakers", "listeners", "generations")]
    speeds = [np.min(of_society(f"{role}_speed", 1)) for role in ("speaker", "listener")]
    is_active = max(counts) > 1 or min(speeds) < 1 or of_society("reset_every", 0)
    return settings | {"select_on": "last"} if is_active else settings


def current_study_options(stored: Values) -> Values:
    """A study that names no version of the set games was begun on -v0."""
    return {"game_version": 0} | stored


def settings_of_unrecorded_cell(given: Values) -> Values:
    """What a compiled cell was trained with, if it left neither its settings nor a run folder."""
    if given.get("preset") == "paper":
        return {"learner": "ratio-pg"} | given
    fast = {"learning_rate": 3e-3, "baseline": "running"}
    bonuses = {"speaker_entropy": 0.15, "listener_entropy": 0.15}
    holds_out = bool(float(given.get("holdout", 0)))
    return {"learner": "ratio-pg", "factored_guess": holds_out} | fast | bonuses | given
