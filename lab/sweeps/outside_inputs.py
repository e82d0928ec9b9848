"""Keep a sweep from mixing cells from before and after one of its files changed."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from emcom.envs.rounds import ROLES
from emcom.envs.worlds.photos.captions import read_captions
from emcom.metrics.encoding.inputs import plain
from emcom.metrics.errors import InputError

from ..runs.config import Config, resolve_stored
from ..runs.folder.inputs import WEIGHTS, is_stored, weights_digest
from ..runs.folder.run_folder import CAPTIONS, INIT, RunFolder
from ..runs.training.packed import open_run
from ..storage.checkpoints import load_checkpoint
from .folder import SweepFolder
from .records import Record

_TITLES = {"data": "data", WEIGHTS: "encoder's weights", INIT: "run given as init"}
_TITLES |= {role: f"fixed {role}" for role in ROLES}


def digests_of_run(folder: RunFolder) -> dict[str, str]:
    """Of what a run took from outside, as it was when the run began."""
    record, kept = folder.record(), folder.kept()
    found = {"data": record.get("fingerprint"), WEIGHTS: record.get(WEIGHTS)}
    for name in kept.keys() & {*ROLES, INIT}:
        found[name] = _content(kept[name], folder.config())
    return _digests(found)


def refuse_changed_inputs(begun: Iterable[Record], folder: SweepFolder) -> None:
    """`begun` has a record for each point of the grid that has been trained."""
    present: dict[str, dict[str, str]] = {}
    for record in begun:
        run = RunFolder(folder.path / record["results"].get("run", "gone"))
        has_run = run.config_file.exists()
        then = record.get("inputs") or (digests_of_run(run) if has_run else {})
        if not then:
            continue
        try:
            config = resolve_stored(record.get("settings") or run.settings())
            key = json.dumps([config.game.model_dump_json(), _places(config), [*then]])
            now = present[key] = present.get(key) or _digests_now(config)
        except InputError:  # They are gone, so no new cell can be trained on them either.
            continue
        if changed := [name for name in then if now.get(name) != then[name]]:
            raise InputError(
                f"the {_TITLES[changed[0]]} changed after cells of {folder.path} were trained, so "
                "its table would mix the old and the new; restore that, or choose a new --out"
            )


def _places(config: Config) -> dict[str, str]:
    seats = {name: getattr(config.run, name) for name in (*ROLES, INIT)}
    encoder = {name: str(getattr(config.learner, name, "")) for name in (WEIGHTS, "encoder")}
    return {name: seat for name, seat in seats.items() if seat and is_stored(seat)} | encoder


def _digests_now(config: Config) -> dict[str, str]:
    seats = {name: place for name, place in _places(config).items() if name in (*ROLES, INIT)}
    found = {"data": config.game.fingerprint(), WEIGHTS: weights_digest(config)}
    return _digests(found | {name: _content(seat, config) for name, seat in seats.items()})


def _content(seat: str, config: Config) -> Any:
    """The words of captions, or the weights of a run."""
    if seat.startswith(CAPTIONS):
        return read_captions(config.game, Path(seat.removeprefix(CAPTIONS)))
    state = load_checkpoint(open_run(seat).checkpoint())
    return state["best"] or state["learner"]


def _digests(found: dict[str, Any]) -> dict[str, str]:
    return {name: _digest(value) for name, value in found.items() if value}


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    if isinstance(value, dict):
        parts = sorted((str(key), _digest(part)) for key, part in value.items())
        digest.update(json.dumps(parts).encode())
    elif isinstance(value, list | tuple):
        digest.update(" ".join(map(_digest, value)).encode())
    elif hasattr(value, "shape"):
        digest.update(np.ascontiguousarray(plain(value)).tobytes())
    else:
        digest.update(repr(value).encode())
    return digest.hexdigest()[:16]
