"""Game ids, entered in PettingZoo's and Gymnasium's own registries."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import pettingzoo

from emcom.metrics.errors import InputError, unknown_name

from .parts import MissingPart, find_part, part_title
from .rendering import RENDER_MODES
from .rounds import SPLITS, Split
from .rules import Rules
from .teams.mpe import MpeGame
from .teams.outside import OutsideGame
from .teams.team_game import TeamGame


@dataclass(frozen=True)
class GameSpec:
    rules: type[Rules]
    summary: str
    defaults: dict[str, Any]


GAMES: dict[str, GameSpec] = {}


def register_game(game_id: str, rules: type[Rules], summary: str = "", **defaults: Any) -> None:
    """Give a game an id on every face. `defaults` override those of its settings.

    A game of several turns has PettingZoo's faces, and none of Gymnasium's.
    """
    GAMES[game_id] = GameSpec(rules, summary, defaults)
    faces = f"{__package__}.faces"
    kwargs = {"game_id": game_id}
    if issubclass(rules, MpeGame):
        for kind, face in {"parallel": "parallel_env", "aec": "env"}.items():
            entry, own = f"{faces}.team_env:mpe_env", kwargs | {"face": face}
            pettingzoo.register(kind, game_id, entry, kwargs=own)
    elif issubclass(rules, TeamGame):
        pettingzoo.register("parallel", game_id, f"{faces}.team_env:ParallelTeamEnv", kwargs=kwargs)
        pettingzoo.register("aec", game_id, f"{faces}.team_env:turn_team_env", kwargs=kwargs)
    else:
        pettingzoo.register(
            "parallel", game_id, f"{faces}.two_seats:ParallelGameEnv", kwargs=kwargs
        )
        pettingzoo.register("aec", game_id, f"{faces}.turns:TurnGameEnv", kwargs=kwargs)
        gymnasium.register(
            game_id,
            entry_point=f"{faces}.one_seat:SeatEnv",
            vector_entry_point=f"{faces}.vector:SeatVectorEnv",
            kwargs=kwargs,
        )


def game_spec(game_id: str) -> GameSpec:
    """`module:function` is the id of the PettingZoo environment that the function returns."""
    if game_id in GAMES:
        return GAMES[game_id]
    if ":" not in game_id:
        raise unknown_name("game", game_id, GAMES)
    try:
        function = find_part(game_id, "env", {})
    except MissingPart:
        if "#" not in game_id and not game_id.startswith("__main__:"):
            raise
        raise MissingPart(
            f"the environment {part_title(game_id)} came from a notebook or a script, so its name "
            "does not find it here; put it in a module, and name that as env in config.toml"
        ) from None
    if not callable(function):
        raise InputError(f"{game_id} is no function; give one that returns a parallel environment")
    return GameSpec(OutsideGame, "", {"function": game_id})


def make_game(game_id: str, **settings: Any) -> Any:
    """The batched rules behind an id: a `Game`, or for a game of several turns a `TeamGame`."""
    spec = game_spec(game_id)
    return spec.rules(**spec.defaults | settings)


def open_game(game_id: str, split: Split, render_mode: str | None, settings: dict[str, Any]) -> Any:
    """`make_game`, with the checks that every face makes of its arguments."""
    if split not in SPLITS:
        raise unknown_name("split", str(split), SPLITS)
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise unknown_name("render_mode", str(render_mode), RENDER_MODES)
    game = make_game(game_id, **settings)
    game.check_split(split)
    game.warn_if_channel_is_narrow()
    return game
