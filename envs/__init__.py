"""Signalling games. Importing this package registers them with PettingZoo and Gymnasium."""

from .channel import Channel
from .checks import check_game
from .faces.flat import FlatSpaces
from .faces.recording import RecordEpisodes
from .game import Game
from .games.guide import Guide
from .games.reconstruction import ReconstructionGame
from .games.set_game import SetGame
from .games.switch_riddle import SwitchRiddle
from .games.task_talk import TaskTalk
from .media import ContinuousChannel
from .partners import Pair, ScriptedPair
from .registry import GAMES, make_game, register_game
from .rounds import Rounds
from .rules import Rules
from .settings import Settings, Share
from .teams.channel_wrapper import with_channel
from .teams.episodic_game import EpisodicGame
from .teams.mpe import MpeReference, MpeSpeakerListener
from .teams.rollout import Episodes, rollout
from .teams.seats import Move, Observed, Seat
from .teams.team_game import TeamGame
from .world import Hand, World
from .worlds.colors import ColorGame
from .worlds.colors.chips import color_chips
from .worlds.colors.survey import wcs_namings
from .worlds.photos import PhotoGame, PhotoGameV1
from .worlds.shapeworld import ShapeWorldGame, ShapeWorldGameV1
from .worlds.table import TableGame, TableReconstruction

__all__ = [
    "GAMES",
    "Channel",
    "ContinuousChannel",
    "Episodes",
    "EpisodicGame",
    "FlatSpaces",
    "Game",
    "Hand",
    "Move",
    "Observed",
    "Pair",
    "PhotoGame",
    "PhotoGameV1",
    "ReconstructionGame",
    "RecordEpisodes",
    "Rounds",
    "Rules",
    "ScriptedPair",
    "Seat",
    "SetGame",
    "Settings",
    "ShapeWorldGame",
    "ShapeWorldGameV1",
    "Share",
    "TableGame",
    "TeamGame",
    "World",
    "check_game",
    "color_chips",
    "make_game",
    "register_game",
    "rollout",
    "wcs_namings",
    "with_channel",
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
_LEWIS = {"kind": "ref", "single_target": True, "speaker_sees": "target", "variable_length": False}
_TEN_FROM_TWENTY = {"vocab_size": 20, "message_length": 10, "variable_length": False}
register_game(
    "TableRef-v1",
    TableGame,
    "pick out the row of a table that the speaker sees",
    **_ONE_OF_TEN | _LEWIS | _TEN_FROM_TWENTY | {"shared_candidates": True},
)
register_game(
    "TableRef-v0", TableGame, "the same, with distractors in view", kind="ref", **_ONE_OF_TEN
)
register_game(
    "TableReconstruct-v0",
    TableReconstruction,
    "give a row's values",
    kind="ref",
    **_TEN_FROM_TWENTY,
)
register_game("TableSetRef-v0", TableGame, "setref on a table's classes", kind="setref")
register_game("TableConcept-v0", TableGame, "concept on a table's classes", kind="concept")
register_game(
    "ColorNaming-v0", ColorGame, "name a colour chip in one word", distractors=1, **_LEWIS
)

register_game("TaskTalk-v0", TaskTalk, "find out two attributes by two questions")
register_game("SwitchRiddle-v0", SwitchRiddle, "pass one bit on, and tell when everyone has come")
register_game("Guide-v0", Guide, "talk a walker to a goal that it cannot see")
register_game("MpeSpeakerListener-v0", MpeSpeakerListener, "mpe2: name a landmark to go to")
register_game("MpeReference-v0", MpeReference, "mpe2: each of two agents knows the other's goal")
