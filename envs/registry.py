"""Game ids, entered in PettingZoo's and Gymnasium's own registries."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import pettingzoo

from emcom.metrics.errors import unknown_name

from .game import Game
from .rendering import RENDER_MODES
from .rounds import SPLITS, Split


@dataclass(frozen=True)
class GameSpec:
    rules: type[Game]
    summary: str
    defaults: dict[str, Any]


GAMES: dict[str, GameSpec] = {}


def register_game(game_id: str, rules: type[Game], summary: str = "", **defaults: Any) -> None:
    """Give a game an id on every face. `defaults` override those of its settings."""
    GAMES[game_id] = GameSpec(rules, summary, defaults)
    faces = f"{__package__}.faces"
    kwargs = {"game_id": game_id}
    pettingzoo.register("parallel", game_id, f"{faces}.two_seats:ParallelGameEnv", kwargs=kwargs)
    pettingzoo.register("aec", game_id, f"{faces}.turns:TurnGameEnv", kwargs=kwargs)
    gymnasium.register(
        game_id,
        entry_point=f"{faces}.one_seat:SeatEnv",
        vector_entry_point=f"{faces}.vector:SeatVectorEnv",
        kwargs=kwargs,
    )


def game_spec(game_id: str) -> GameSpec:
    if game_id not in GAMES:
        raise unknown_name("game", game_id, GAMES)
    return GAMES[game_id]


def make_game(game_id: str, **settings: Any) -> Game:
    """The batched rules behind an id."""
    spec = game_spec(game_id)
    return spec.rules(**spec.defaults | settings)


def open_game(
    game_id: str, split: Split, render_mode: str | None, settings: dict[str, Any]
) -> Game:
    """`make_game`, with the checks that every face makes of its arguments."""
    if split not in SPLITS:
        raise unknown_name("split", str(split), SPLITS)
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise unknown_name("render_mode", str(render_mode), RENDER_MODES)
    game = make_game(game_id, **settings)
    game.check_split(split)
    game.warn_if_channel_is_narrow()
    return game
