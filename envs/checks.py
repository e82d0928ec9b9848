"""Check that a game keeps the contract of `Game`, and say what to mend where it does not."""

from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium import spaces

from emcom.metrics.errors import InputError, require

from .actions import checked_actions
from .game import Game
from .games.set_game import SetGame
from .registry import make_game
from .rounds import ROLES, SPLITS, Role, Rounds, Split
from .teams.checks import check_team_game
from .teams.team_game import TeamGame

# Odd, so that an axis of rounds is not taken for another by chance.
_ROUNDS = 37
_A_BATCH, _FEWEST_TO_COMPARE, _MOST_TO_COMPARE = 500, 2_000, 50_000
_MOST_TO_SEARCH = 200_000


def check_game(game: Any, **settings: Any) -> None:
    """Raise an `InputError` that names the first fault of a game, given itself or by its id."""
    game = make_game(game, **settings) if isinstance(game, str) else game
    if isinstance(game, TeamGame):
        return check_team_game(game)
    _check_spaces(game)
    for split in SPLITS:
        game.check_split(split)
        rounds = _deal(game, split)
        _check_rows(game, rounds)
        for role in ROLES:
            _check_view(game, rounds, role)
        _check_scoring(game, rounds)
        require(
            same_rounds(rounds, _deal(game, split)),
            "deal gave different rounds from the same seed; draw all chance from its `rng`, and "
            "keep no state in the game",
        )
    check_groups(game)


def check_groups(game: Game) -> None:
    """Refuse a game whose test has concepts that training lacks, and which calls them seen."""
    if _deal(game, "test").group is not None:
        return
    count = int(np.clip(10 * len(game.concept_names), _FEWEST_TO_COMPARE, _MOST_TO_COMPARE))
    rng = np.random.default_rng(0)

    def concepts(split: Split) -> np.ndarray:
        batches = range(0, count, _A_BATCH)
        return np.concatenate([game.deal(rng, _A_BATCH, split).concept for _ in batches])

    tested, trained = concepts("test"), _declared_as_trained(game)
    if trained is None:
        trained = np.zeros(len(game.concept_names), dtype=bool)
        # Training may deal some concepts very rarely. A second sample shows how many one misses.
        for _ in range(0, _MOST_TO_SEARCH, count):
            trained[concepts("train")] = True
            by_chance = (~trained[concepts("train")]).sum()
            if (~trained[tested]).sum() <= by_chance + 6 * np.sqrt(by_chance + 1):
                return
    require(
        trained[tested].all(),
        "the test deals concepts that training does not, and they would count as seen; give "
        "Rounds.group a 1 for each such round and a 0 for the others, or, if training does deal "
        "them, say so in trained_concepts",
    )


def _declared_as_trained(game: Game) -> np.ndarray | None:
    """An inherited answer does not hold for a subclass that deals in its own way."""
    kinds = (vars(kind) for kind in type(game).__mro__)
    nearest = next(own for own in kinds if own.keys() & {"deal", "trained_concepts"})
    return game.trained_concepts() if "trained_concepts" in nearest else None


def check_guesses(game: Game) -> None:
    require(
        isinstance(game.guess_space(), spaces.Discrete | spaces.MultiBinary)
        or (isinstance(game, SetGame) and game.declare().answer.kind == "values"),
        f"guess_space is {game.guess_space()}; make it Discrete or MultiBinary",
    )


def same_rounds(one: Rounds, other: Rounds) -> bool:
    def arrays(rounds: Rounds) -> list[Any]:
        parts = [getattr(rounds, field.name) for field in fields(rounds)]
        return [a for part in parts for a in (part.values() if isinstance(part, dict) else [part])]

    return all(map(np.array_equal, arrays(one), arrays(other)))


def _deal(game: Game, split: Split) -> Rounds:
    rounds = game.deal(np.random.default_rng(0), _ROUNDS, split)
    require(isinstance(rounds, Rounds), f"deal returned {type(rounds).__name__}; return Rounds")
    return rounds


def _check_spaces(game: Game) -> None:
    check_guesses(game)
    names = game.concept_names
    require(
        len(names) and all(isinstance(name, str) for name in names[:1_000]),
        "concept_names must hold a string for each thing that a round can be about",
    )
    require(
        len(set(names[:10_000])) == len(names[:10_000]),
        "concept_names holds a name twice, so logs would merge two concepts; make each differ",
    )
    kinds = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    for role in ROLES:
        view = game.view_spaces(role)
        require(isinstance(view, dict), f"view_spaces({role!r}) must return a dict of spaces")
        for key, space in view.items():
            require(key not in ("message", "turn"), f"emcom adds {key!r} to a view; rename yours")
            require(
                isinstance(space, kinds),
                f"the {role}'s {key!r} is {space}; use Box, Discrete, MultiDiscrete or MultiBinary",
            )
    require(game.view_spaces("speaker"), "the speaker sees nothing; add to its view_spaces")


def _check_rows(game: Game, rounds: Rounds) -> None:
    views = {f"{role}[{k!r}]": v for role in ROLES for k, v in getattr(rounds, role).items()}
    for name, values in ({"concept": rounds.concept, "answer": rounds.answer} | views).items():
        require(
            isinstance(values, np.ndarray) and values.shape[:1] == (_ROUNDS,),
            f"asked for {_ROUNDS} rounds, deal gave a {name} of shape {np.shape(values)}; make it "
            "a NumPy array with a row for each round",
        )
    concepts, count = rounds.concept, len(game.concept_names)
    require(
        concepts.ndim == 1 and concepts.dtype.kind in "iu" and np.isin(concepts // count, 0).all(),
        f"a round's concept must be an index into concept_names, from 0 to {count - 1}",
    )
    if (meanings := game.meanings(concepts)) is not None:
        require(
            np.ndim(meanings) == 2 and len(meanings) == _ROUNDS,
            f"meanings gave shape {np.shape(meanings)} for {_ROUNDS} rounds; return a row for each",
        )


def _check_view(game: Game, rounds: Rounds, role: Role) -> None:
    declared, observed = game.view_spaces(role), game.observe(getattr(rounds[:3], role))
    require(
        set(declared) == set(observed),
        f"the {role} is dealt {sorted(observed)}, and its view_spaces has {sorted(declared)}; "
        "give both the same keys",
    )
    if game.declare().world is None:  # Drawing all of a set game's images would take long.
        observed = game.observe(getattr(rounds, role))
    for key, space in declared.items():
        for value in observed[key]:
            require(
                space.contains(value),
                f"the {role}'s {key!r} is outside {space}: it has shape {value.shape}, type "
                f"{value.dtype} and values from {value.min()} to {value.max()}; mend one of them",
            )


def _check_scoring(game: Game, rounds: Rounds) -> None:
    space = game.guess_space()
    try:
        answers = checked_actions(rounds.answer, space, "listener", _ROUNDS)
    except InputError:
        raise InputError(f"a round's answer must be an action in {space}; mend deal") from None
    space.seed(1)
    guesses = np.array([space.sample() for _ in range(_ROUNDS)])
    for method in (game.reward, game.accuracy):
        best, other = method(rounds, answers), method(rounds, guesses)
        require(
            np.shape(other) == (_ROUNDS,) and np.isfinite([best, other]).all(),
            f"{method.__name__} must give one finite number a round; it gave {np.shape(other)}",
        )
        require(
            (best >= other).all(),
            f"{method.__name__} is higher for some guess than for the round's answer, from which "
            "listeners learn; mend one of them",
        )
