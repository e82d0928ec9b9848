"""Signalling games. Importing this package registers them with PettingZoo and Gymnasium."""

from .channel import Channel
from .checks import check_game
from .faces.flat import FlatSpaces
from .faces.recording import RecordEpisodes
from .game import Game
from .games.reconstruction import ReconstructionGame
from .games.set_game import SetGame
from .partners import Pair, ScriptedPair
from .registry import GAMES, make_game, register_game
from .rounds import Rounds
from .settings import Settings, Share
from .world import Hand, World
from .worlds.photos import PhotoGame, PhotoGameV1
from .worlds.shapeworld import ShapeWorldGame, ShapeWorldGameV1
from .worlds.table import TableGame

__all__ = [
    "GAMES",
    "Channel",
    "FlatSpaces",
    "Game",
    "Hand",
    "Pair",
    "PhotoGame",
    "PhotoGameV1",
    "ReconstructionGame",
    "RecordEpisodes",
    "Rounds",
    "ScriptedPair",
    "SetGame",
    "Settings",
    "ShapeWorldGame",
    "ShapeWorldGameV1",
    "Share",
    "TableGame",
    "World",
    "check_game",
    "make_game",
    "register_game",
]


register_game("RefGame-v0", ReconstructionGame, "name one of 3 x 3 objects in two symbols")


def _register_shapeworld(version: int, rules: type[ShapeWorldGame], remark: str = "") -> None:
    for name in ("SetRef", "Concept"):
        kind, game_id = name.lower(), f"{name}Game-v{version}"
        summary = f"{kind} on vectors{remark}"
        register_game(game_id, rules, summary, kind=kind, observation="attributes")
    for name in ("Ref", "SetRef", "Concept"):
        kind, game_id = name.lower(), f"ShapeWorld{name}-v{version}"
        register_game(game_id, rules, f"{kind} on images of shapes{remark}", kind=kind)


_register_shapeworld(1, ShapeWorldGameV1)
_register_shapeworld(0, ShapeWorldGame, ", by the earlier rules")

register_game("BirdsRef-v0", PhotoGame, "ref on photographs", kind="ref")
register_game("BirdsSetRef-v0", PhotoGame, "setref on photographs", kind="setref")
register_game("BirdsConcept-v0", PhotoGame, "concept on photographs", kind="concept")

register_game("BirdsRef-v1", PhotoGameV1, "ref on photographs", kind="ref")
register_game("BirdsSetRef-v1", PhotoGameV1, "setref on photographs", kind="setref")
register_game("BirdsConcept-v1", PhotoGameV1, "concept on photographs", kind="concept")

_ONE_OF_TEN = {"single_target": True, "targets": 1, "distractors": 9}
register_game("TableRef-v0", TableGame, "ref on a table's rows", kind="ref", **_ONE_OF_TEN)
register_game("TableSetRef-v0", TableGame, "setref on a table's classes", kind="setref")
register_game("TableConcept-v0", TableGame, "concept on a table's classes", kind="concept")
