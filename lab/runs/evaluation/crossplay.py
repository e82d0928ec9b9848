"""Each speaker with each listener, within a population or across runs."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from emcom.agents.players.asking import dismiss, unreadable_among
from emcom.agents.settings.players import kind_of, player_name
from emcom.agents.tensors.devices import pick_device
from emcom.agents.tensors.generators import own_generators, torch_threads
from emcom.envs import Pair
from emcom.envs.rounds import ROLES, Role
from emcom.metrics.errors import InputError

from ..folder import inputs
from ..folder.novelty import own_experience, regrouped, run_experience
from ..folder.run_folder import RunFolder
from ..tasks import playing
from ..tasks.population import accuracy_of_pairs, agreement, messages_of
from ..training.packed import open_run
from ..training.players import load_population
from .evaluate import MAX_ROUNDS
from .guests import ROUNDS_IF_ASKED, Guests

MAX_AGENTS = 200


def crossplay(
    *runs: Any,
    rounds: int | None = None,
    device: str = "auto",
    speakers: Sequence[Any] = (),
    listeners: Sequence[Any] = (),
    **moved: Any,
) -> dict[str, Any]:
    """The accuracy of every pair on the first run's game and test rounds.

    `accuracy` has a row for each of `speakers` and a column for each of `listeners`, on seen
    concepts. `accuracy_by_group` has such a table for unseen ones too, and `partners` lists the
    rows and columns that trained together.

    Args:
        runs: after the first, any player may stand among them, and then fills both seats.
        rounds: how many to play; by default the first run's own test set, or with a person or a
            language model 60.
        speakers: further players, for that seat alone. So are `listeners`.
        moved: where files now lie, and parts that cannot be found by name, as for `evaluate`.
    """
    both = [each for each in runs[1:] if not _is_a_run(each)]
    folders = [open_run(run) for run in [*runs[:1], *filter(_is_a_run, runs[1:])]]
    _check_size(len(folders), rounds)
    seats = [("speaker", each) for each in [*both, *_listed(speakers)]]
    seats += [("listener", each) for each in [*both, *_listed(listeners)]]
    guests, moved = Guests.of(seats, moved, folders[0])  # type: ignore[arg-type]
    rounds = rounds or (ROUNDS_IF_ASKED if guests.are_asked else None)
    changes = _changes(folders, guests, moved)
    config = inputs.checked(folders[0], folders[0].config(**changes[0]))
    game, device = config.game, pick_device(device)
    # The game already points at the data, wherever those lie.
    parts = [{k: v for k, v in own.items() if k not in type(game).model_fields} for own in changes]
    seated: dict[Role, dict[str, Pair]] = {role: {} for role in ROLES}
    speaking, listening, partners = seated["speaker"], seated["listener"], []
    with own_generators(device), torch_threads(config.run.threads):
        for folder, own in zip(folders, parts, strict=True):
            found = load_population(folder.path, game, device, **own)
            meetings = found.config.society.meetings
            partners += [[len(speaking) + a, len(listening) + b] for a, b in meetings]
            speaking |= _named(folder, found.speakers)
            listening |= _named(folder, found.listeners)
            if max(len(speaking), len(listening)) > MAX_AGENTS:
                raise InputError(
                    f"cross-play takes up to {MAX_AGENTS} agents a seat; give fewer runs"
                )
        visiting = guests.pairs(game, device, teacher=next(iter(speaking.values())))
        for (role, name), pair in zip(guests.seats, visiting, strict=True):
            seated[role][name] = pair
        if rounds:
            exam = playing.deal_exam(game, "test", rounds)
        else:
            exam = playing.deal_test(game, config.learner.test_rounds)
        known = [run_experience(f, game, **own) for f, own in zip(folders, parts, strict=True)]
        known += [run_experience(folder, game) for _, folder in guests.runs]
        exam = regrouped(game, exam, reduce(or_, known))
        said = messages_of(list(speaking.values()), exam)
        accuracies = accuracy_of_pairs(game, list(listening.values()), exam, said)
    dismiss(*speaking.values(), *listening.values())
    notes = []
    if not all(own_experience(game).equals(each) for each in known):
        notes.append('The runs trained on different splits: "unseen" means unseen by all of them.')
    return {
        "env": config.run.env,
        "speakers": list(speaking),
        "listeners": list(listening),
        **accuracies,
        "partners": partners,
        "constant_guess": playing.constant_accuracy(game, exam),
        **agreement(game, said),
        **unreadable_among(*visiting),
        "notes": notes,
    }


def _is_a_run(player: Any) -> bool:
    return not callable(player) and kind_of(str(player_name(player))) == "run"


def _listed(players: Any) -> list[Any]:
    return list(players) if isinstance(players, list | tuple) else [players]


def _check_size(runs: int, rounds: int | None) -> None:
    if not 1 <= runs <= MAX_AGENTS:
        raise InputError(f"cross-play takes 1 to {MAX_AGENTS} runs, and got {runs:,}")
    if rounds is not None and not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"cannot play {rounds:,} rounds; give 1 to {MAX_ROUNDS:,}")


def _changes(
    folders: list[RunFolder], guests: Guests, moved: dict[str, Any]
) -> list[dict[str, Any]]:
    """Refuse a mistake before any work, and give each run its share of `moved`."""
    places = [folder.path.resolve() for folder in folders]
    named = [*places, *(other.path.resolve() for _, other in guests.runs)]
    if twice := [place for place in places if named.count(place) > 1]:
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
