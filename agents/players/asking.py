"""Have a player that moves once at a time fill a seat in training and in tests."""

import warnings
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from emcom.envs import Pair, Rounds
from emcom.envs.partners import MixedPair
from emcom.envs.rounds import ROLES, Role

from .base import Examples, Player, digest
from .journal import Journal


class Asking:
    """A `Pair` for one seat. It asks each different question once, and repeats the reply."""

    def __init__(self, player: Player, journal: Journal, teach: Callable[[], Examples]) -> None:
        self.player, self.journal, self._teach = player, journal, teach
        self.unreadable: set[str] = set()
        """The keys of the questions whose replies could not be read."""
        # A command that stops before `dismiss` will be run again, so a person keeps their link.
        weakref.finalize(self, player.leave, is_finished=False)

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        """An unreadable reply leaves the channel muted."""
        silence = np.zeros(self.player.game.message_length, np.int64)
        said = (self._action(rounds[row], None) for row in range(len(rounds)))
        return np.array([silence if message is None else message for message in said])

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        """An unreadable reply loses the round."""
        guesses = [self._action(rounds[row], messages[row]) for row in range(len(rounds))]
        options = spaces.flatdim(self.player.game.guess_space())
        wrong = (rounds.answer + 1) % options
        return np.array([wrong[row] if own is None else own for row, own in enumerate(guesses)])

    @cached_property
    def _as_taught(self) -> str:
        examples = self._teach()
        self.player.study(examples)
        taught = examples.rounds.speaker, examples.messages
        return digest(self.player.role, self.player.identity(), *taught)

    def _action(self, round_: Rounds, message: np.ndarray | None) -> Any:
        key = digest(self._as_taught, getattr(round_, self.player.role), message)
        record = self.journal.move_of(self.player, self.player.question(round_, message, key))
        if record["action"] is None:
            if not self.unreadable:
                warnings.warn(
                    f"the {self.player.role} gave a reply that cannot be read, which counts as "
                    f"silence or as a wrong guess; each such reply is in {self.journal.file}",
                    stacklevel=1,
                )
            self.unreadable.add(key)
        return record["action"]


def dismiss(*pairs: Pair) -> None:
    """Tell the people and models among these that all is done."""
    for pair in pairs:
        for asked in asked_in(pair):
            asked.player.leave()


def unreadable_among(*pairs: Pair) -> dict[str, Any]:
    """For a result: how many different questions got a reply that could not be read, by seat."""
    counts: dict[str, int] = {}
    for asked in {each for pair in pairs for each in asked_in(pair)}:
        counts[asked.player.role] = counts.get(asked.player.role, 0) + len(asked.unreadable)
    return {"unreadable": counts} if counts else {}


def asked_in(pair: Pair, roles: tuple[Role, ...] = ROLES) -> list[Asking]:
    """The people and models in a pair's seats."""
    if isinstance(pair, MixedPair):
        return [each for role in roles for each in asked_in(getattr(pair, role), (role,))]
    return [pair] if isinstance(pair, Asking) and pair.player.is_costly else []
