"""All that a preset may know about a game: what kind it is, and how large."""

from collections.abc import Sequence
from dataclasses import dataclass

from emcom.envs import Game, TeamGame
from emcom.envs.rounds import ROLES
from emcom.envs.teams.outside import OutsideGame
from emcom.envs.teams.survey import survey
from emcom.metrics.errors import InputError

_MOST_ANSWERS_OF_A_SMALL_GAME = 12


@dataclass(frozen=True)
class GameKind:
    family: str
    """`turns`, for several; `small` or `large` without sets; or what a set game's objects are."""
    traits: frozenset[str]
    """What makes it harder than others of its family."""
    sizes: dict[str, int]
    """Without sets: its `objects`, its attributes' `values` in all, and its `answers`."""

    @property
    def words(self) -> set[str]:
        """The words that are true of the game, for the headings of a preset's table."""
        if self.family == "turns":
            return {self.family, *self.traits}
        if not self.sizes:
            return {"sets", self.family, *self.traits}
        inputs = set() if "real-inputs" in self.traits else {"attributes"}
        return {self.family, *self.traits, *inputs}


def kind_of(game: Game | TeamGame) -> GameKind:
    if isinstance(game, TeamGame):
        turns = survey(game).turns if isinstance(game, OutsideGame) else game.turns
        return GameKind("turns", frozenset({game.family}), {"turns": turns})
    declared = game.declare()
    answer, sights = declared.answer, {declared.sight(role).kind for role in ROLES}
    if declared.objects:
        world = declared.world if declared.objects == "images" else None
        traits = {
            "one-target": declared.one_target,
            "lewis": declared.target_only,
            "one-word": declared.target_only and game.channel.length == 1,
            "values": answer.kind == "values",
            "fresh-images": world is not None and not world.can_pool,
            "candidates": True,
        }
        return GameKind(declared.objects, _true(traits), {})
    traits = {
        "variable-length": game.channel.has_end,
        "candidates": declared.listener.in_set,
        "own-reward": answer.reward == "own",
        "real-inputs": not sights <= {"attributes", "nothing"},
        "fresh-images": "images" in sights,
        "inexact": declared.speaker.kind != "attributes" or answer.kind == "labels",
    }
    is_small = (
        not (traits["inexact"] or traits["variable-length"])
        and declared.listener.kind == "nothing"
        and answer.size <= _MOST_ANSWERS_OF_A_SMALL_GAME
    )
    sizes = {
        "objects": len(game.concept_names),
        "values": sum(answer.values),
        "answers": answer.size,
    }
    return GameKind("small" if is_small else "large", _true(traits), sizes)


def hardest(kinds: Sequence[GameKind]) -> GameKind:
    """A kind that is as hard and as large as each of these."""
    families = {kind.family for kind in kinds}
    if families == {"small", "large"}:
        families = {"large"}
    if len(families) > 1:
        raise InputError(
            f"no one recipe serves games of the kinds {' and '.join(sorted(families))}; give each "
            "kind an id of its own and make env the axis, or make a sweep for each"
        )
    traits = frozenset().union(*(kind.traits for kind in kinds))
    sizes = {name: max(kind.sizes[name] for kind in kinds) for name in kinds[0].sizes}
    return GameKind(families.pop(), traits, sizes)


def _true(traits: dict[str, bool]) -> frozenset[str]:
    return frozenset(name for name, holds in traits.items() if holds)
