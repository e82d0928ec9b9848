"""Each speaker with each listener, within a population or across runs."""

from functools import reduce
from operator import or_
from os import PathLike
from typing import Any

from emcom.agents.tensors.devices import pick_device
from emcom.agents.tensors.generators import own_generators, torch_threads
from emcom.envs import Pair
from emcom.metrics.errors import InputError

from ..folder import inputs
from ..folder.novelty import own_experience, regrouped, run_experience
from ..folder.run_folder import RunFolder
from ..tasks import playing
from ..tasks.population import accuracy_of_pairs, agreement, messages_of
from ..training.packed import open_run
from ..training.players import load_population
from .evaluate import MAX_ROUNDS

MAX_AGENTS = 200


def crossplay(
    *runs: str | PathLike[str], rounds: int | None = None, device: str = "auto", **moved: Any
) -> dict[str, Any]:
    """The accuracy of every pair on the first run's game and test rounds.

    `accuracy` has a row for each of `speakers` and a column for each of `listeners`, on seen
    concepts. `accuracy_by_group` has such a table for unseen ones too, and `partners` lists the
    rows and columns that trained together.

    Args:
        rounds: how many to play; by default the first run's own test set.
        moved: where files now lie, and parts that cannot be found by name, as for `evaluate`.
    """
    folders = [open_run(run) for run in runs]
    changes = _check(folders, rounds, moved)
    config = inputs.checked(folders[0], folders[0].config(**changes[0]))
    game, device = config.game, pick_device(device)
    # The game already points at the data, wherever those lie.
    parts = [{k: v for k, v in own.items() if k not in type(game).model_fields} for own in changes]
    speakers: dict[str, Pair] = {}
    listeners: dict[str, Pair] = {}
    partners = []
    with own_generators(device), torch_threads(config.run.threads):
        for folder, own in zip(folders, parts, strict=True):
            found = load_population(folder.path, game, device, **own)
            meetings = found.config.society.meetings
            partners += [[len(speakers) + a, len(listeners) + b] for a, b in meetings]
            speakers |= _named(folder, found.speakers)
            listeners |= _named(folder, found.listeners)
            if max(len(speakers), len(listeners)) > MAX_AGENTS:
                raise InputError(
                    f"cross-play takes up to {MAX_AGENTS} agents a seat; give fewer runs"
                )
        if rounds:
            exam = playing.deal_exam(game, "test", rounds)
        else:
            exam = playing.deal_test(game, config.learner.test_rounds)
        known = [run_experience(f, game, **own) for f, own in zip(folders, parts, strict=True)]
        exam = regrouped(game, exam, reduce(or_, known))
        said = messages_of(list(speakers.values()), exam)
        accuracies = accuracy_of_pairs(game, list(listeners.values()), exam, said)
    notes = []
    if not all(own_experience(game).equals(each) for each in known):
        notes.append('The runs trained on different splits: "unseen" means unseen by all of them.')
    return {
        "env": config.run.env,
        "speakers": list(speakers),
        "listeners": list(listeners),
        **accuracies,
        "partners": partners,
        "constant_guess": playing.constant_accuracy(game, exam),
        **agreement(game, said),
        "notes": notes,
    }


def _check(
    folders: list[RunFolder], rounds: int | None, moved: dict[str, Any]
) -> list[dict[str, Any]]:
    """Refuse a mistake before any work, and give each run its share of `moved`."""
    if not 1 <= len(folders) <= MAX_AGENTS:
        raise InputError(f"cross-play takes 1 to {MAX_AGENTS} runs, and got {len(folders):,}")
    if rounds is not None and not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"cannot play {rounds:,} rounds; give 1 to {MAX_ROUNDS:,}")
    places = [folder.path.resolve() for folder in folders]
    if twice := [place for place in places if places.count(place) > 1]:
        raise InputError(f"{twice[0]} is named twice; give each run once")
    changes = [inputs.take_moved(folder, moved) for folder in folders]
    if others := sorted(set(moved).difference(*changes)):
        raise InputError(
            f"cross-play keeps the first run's game, so it cannot change {others[0]}; for that, "
            "use `emcom evaluate RUN --listener OTHER_RUN`"
        )
    return changes


def _named(folder: RunFolder, agents: list[Pair]) -> dict[str, Pair]:
    if len(agents) == 1:
        return {str(folder.path): agents[0]}
    return {f"{folder.path} #{index}": agent for index, agent in enumerate(agents)}
