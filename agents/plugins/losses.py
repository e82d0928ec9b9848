"""Loss terms: a user's functions from a `Trace` to a number that is added to the loss."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from emcom.envs import Game
from emcom.envs.parts import part_title
from emcom.metrics.errors import InputError

from ..settings.part_names import load_part, takes_one_argument
from .state import own_state, restore_state


@dataclass(frozen=True)
class Trace:
    """One batch as it was played. A seat that a fixed partner holds has None for its logits."""

    speaker_logits: Tensor | None
    """(rounds, positions, symbols)"""
    message: Tensor
    """The symbols said, as one-hots of that shape, or real numbers, with a last axis of 1. Their
    gradient reaches the speaker."""
    mask: Tensor
    """(rounds, positions): 1 up to and with the end symbol, and 0 after it."""
    listener_logits: Tensor | None
    """(rounds, choices or labels), or with `factored_guess` (rounds, attributes, most values)."""
    received: Tensor
    """(rounds, positions): the symbols that arrived, after any noise."""
    guess: Tensor
    """The listener's action: an index a round, or a 0 or 1 for each label."""
    answer: Tensor
    """The right action, in the same form."""
    reward: Tensor
    """(rounds,): what the game paid, less any cost of length."""
    concept: Tensor
    """(rounds,): an index into the game's `concept_names`."""
    speaker: nn.Module
    """The network that spoke."""
    listener: nn.Module
    """The network that guessed."""
    step: int
    """The number of this step, from 0."""
    settings: Any
    """The learner's settings, and those that the term declares in its `Settings`."""
    game: Game | None = None
    """The game that dealt the rounds."""
    listener_error: Callable[[Tensor], Tensor] | None = None
    """From other symbols than `received` to the listener's cross-entropy in each round."""


@dataclass(frozen=True)
class AgentTrace:
    """One agent's part in a batch of episodes. Each tensor begins with (episodes, its turns)."""

    turns: list[int]
    """The turns in which it took part in any episode."""
    acts: Tensor
    """1 where its action counted, and 0 elsewhere."""
    speaks: Tensor
    """The same for its message."""
    action_logits: Tensor | None
    """Log-probabilities that end in (parts, options), or for real actions their means."""
    message_logits: Tensor | None
    """Log-probabilities that end in (positions, vocabulary)."""
    advantages: Tensor
    """How much better than expected things went from each turn on."""
    network: nn.Module
    """The agent, whose weights a loss may use."""


@dataclass(frozen=True)
class TeamTrace:
    """A batch of episodes of a game of several turns, as the agents would play it now."""

    agents: dict[str, AgentTrace]
    """By their names."""
    step: int
    """The number of this step, from 0."""
    settings: Any
    """The learner's settings, and those that the term declares in its `Settings`."""


class LossTerms:
    """The terms are loaded at their first use, so that a run can be evaluated without them."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._terms: dict[str, Any] = {}
        self._waiting: list[Any] = []

    def saved(self) -> list[Any]:
        """What each term remembers, such as a running mean."""
        return self._waiting or [_state(_owner(term)) for term in self._terms.values()]

    def restore(self, saved: list[Any]) -> None:
        self._waiting = copy.deepcopy(saved)

    def _load(self) -> None:
        for name in self._names[len(self._terms) :]:
            title = part_title(name)
            title = f"{title}_{len(self._terms) + 1}" if title in self._terms else title
            self._terms[title] = _make(name)
        for term, state in zip(map(_owner, self._terms.values()), self._waiting, strict=False):
            if hasattr(term, "load_state_dict"):
                term.load_state_dict(state)
            else:
                restore_state(term, state, grows=True)
        self._waiting = []

    def __call__(self, trace: Trace | TeamTrace) -> dict[str, Tensor]:
        """Each term's value, under the name by which it is logged."""
        self._load()
        values = {}
        for title, term in self._terms.items():
            value = term(trace)
            if not isinstance(value, Tensor):
                raise InputError(
                    f"the loss {title} returned {type(value).__name__}, which has no gradient; "
                    "return a tensor that is computed from the trace"
                )
            values[f"loss/{title}"] = value.float().mean()
        return values


def _make(name: str) -> Callable[[Trace], Tensor]:
    found = load_part(name, "losses")
    term = found() if isinstance(found, type) else found
    if inspect.isbuiltin(term) or not takes_one_argument(term):
        raise InputError(f"the loss {name} must be a function that takes a Trace")
    if isinstance(term, nn.Module) and any(p.requires_grad for p in term.parameters()):
        raise InputError(
            f"the loss {name} has weights, which nothing would train; put them in a "
            "network, and reach them as trace.speaker or trace.listener"
        )
    return term


def _owner(term: Any) -> Any:
    return term.__self__ if inspect.ismethod(term) else term


def _state(term: Any) -> Any:
    if hasattr(term, "state_dict"):
        return term.state_dict()
    return own_state(term, borrowed=(Trace, TeamTrace)) if hasattr(term, "__dict__") else {}
