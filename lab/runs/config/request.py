"""The settings that were given for one run, sorted before any preset is looked up."""

from functools import cached_property
from typing import Any

from emcom.agents.plugins.registry import LEARNERS, learner_settings
from emcom.agents.settings.part_names import NETWORK_SETTINGS
from emcom.agents.settings.society import SocietySettings
from emcom.envs import GAMES, TeamGame, make_game
from emcom.envs.parts import import_module, is_outside, name_of
from emcom.envs.registry import game_spec
from emcom.metrics.errors import InputError

from .parts import by_section, is_a_users, load_parts, with_own_settings
from .run_settings import RunSettings

KIND_SETTINGS = ("attributes", "candidates", "variable_length", "data", "max_turns")
"""The settings of the built-in games that make another kind of game."""
# These tell which other settings there are.
_FIRST = ("env", "learner", "preset", "listener")


class Request:
    def __init__(self, values: dict[str, Any], may_lack_parts: bool = False) -> None:
        if "env" not in values:
            raise InputError("name a game, as in --env RefGame-v0; `emcom list` shows them all")
        self.values = values
        self.first = RunSettings(**{name: values[name] for name in _FIRST if name in values})
        self.game_id = load_game_id(self.first.env)
        self.has_turns = issubclass(game_spec(self.game_id).rules, TeamGame)
        # Any built-in learner leaves the flags of the other sections alike.
        learner = self.first.learner or ("team-ppo" if self.has_turns else "gumbel")
        self._check_kind(learner)
        self.parts: list[Any] = []
        self.parts, self.has_all_parts = load_parts(self._naming_parts(learner), may_lack_parts)
        self._given = by_section(values, self.sections(learner))
        self.game = make_game(self.game_id, **self._given["game"])

    def sections(self, learner: str) -> dict[str, Any]:
        """The class of each section of the settings, with this learner."""
        return {
            "run": RunSettings,
            "game": game_spec(self.game_id).rules,
            "learner": with_own_settings(learner_settings(learner), self.parts),
            "society": SocietySettings,
        }

    @cached_property
    def game_for_preset(self) -> Any:
        """The game as the preset is shown it, so that no other setting can sway the preset."""
        if is_outside(type(self.game)):  # Any of its settings may make another kind of game.
            return self.game
        given = self._given["game"]
        return make_game(self.game_id, **{k: given[k] for k in KIND_SETTINGS if k in given})

    @property
    def networks(self) -> dict[str, Any]:
        given = self._given["learner"]
        return {name: name_of(given[name]) for name in NETWORK_SETTINGS if name in given}

    @property
    def beside_the_game(self) -> set[str]:
        """The names of the given settings that are not the game's."""
        return self.values.keys() - self._given["game"].keys()

    @cached_property
    def society(self) -> SocietySettings:
        return SocietySettings(**self._given["society"])

    def _check_kind(self, learner: str) -> None:
        if learner_settings(learner).is_for_teams != self.has_turns:
            able = [
                n for n, spec in LEARNERS.items() if spec.settings.is_for_teams == self.has_turns
            ]
            kind = "several turns" if self.has_turns else "one message"
            raise InputError(
                f"{self.first.env} is a game of {kind}, which {learner} does not train; use "
                + " or ".join(able)
            )
        if self.has_turns and self.first.preset != "fast":
            raise InputError("games of several turns have only the preset fast; drop --preset")

    def _naming_parts(self, learner: str) -> dict[str, Any]:
        """A user's game or learner may mean something else by `network` or `losses`."""
        sections = self.sections(learner)
        given = by_section(self.values, sections)
        ours = {k: v for k, v in given["learner"].items() if not is_a_users(sections["learner"], k)}
        return given["run"] | ours


def load_game_id(env: str) -> str:
    """Import the module in `module:id`, which registers the id. `module:function` is its own id."""
    module, _, game_id = env.rpartition(":")
    if module:
        import_module(module)
    is_function = "#" in game_id or game_id.replace(".", "_").isidentifier()
    return env if module and is_function and game_id not in GAMES else game_id
