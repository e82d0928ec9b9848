"""The bases of all networks, built in or a user's.

They turn what a game declares into two sizes, that of the view and that of the answer. A subclass
then has only to get from vectors to symbols, or from symbols to vectors, and plays every game.
"""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from emcom.envs import Game
from emcom.envs.parts import is_outside, overrides
from emcom.envs.rounds import Role, View

from ..settings.base import NetworkSettings
from ..tensors.mapping import is_mapped
from .alike import Alike
from .base import Agent, Chooser, Listener, Speaker, choose_each
from .codebook import Codebook
from .object_store import ObjectStore
from .sets import SetEncoder
from .views import ViewEncoder

# The logit of a value that an attribute does not have. Infinity would give NaN in an entropy.
_NO_VALUE = -1e9


class _Seated(Agent):
    role: ClassVar[Role]
    settings: Any
    """The learner's, with this seat's own `hidden`."""
    view_size: int
    """Numbers in the vector that sums up the agent's view of a round."""

    def __init__(
        self, game: Game, settings: NetworkSettings, store: ObjectStore | None = None
    ) -> None:
        super().__init__()
        self.game = game
        self.settings = settings.for_seat(self.role)
        self.hidden: int = self.settings.hidden
        self.length, self.symbol_count = game.channel.length, game.channel.symbols
        self.sees_sets = store is not None
        if store is not None:
            self.sets = SetEncoder(game, self.settings, store, pools=self.role == "speaker")
        else:
            among = game.declare().answer.among
            matches = self.role == "listener" and settings.match_objects
            self.view = ViewEncoder(game, self.role, self.settings, among if matches else None)
            self.inputs = self.view.inputs
        self._set_sizes()
        self.build()

    @abstractmethod
    def build(self) -> None:
        """Make the layers."""

    def perceive(self, view: View) -> Any:
        return self._encode(self._prepare(view))

    def prepare_view(self, view: View) -> Any:
        return view if overrides(self, "perceive") else self._prepare(view)

    def encode_prepared(self, prepared: Any) -> Any:
        return self.perceive(prepared) if overrides(self, "perceive") else self._encode(prepared)

    @property
    def _shares_work(self) -> bool:
        """A user's network may let rounds bear on each other, so it is given all of them."""
        return is_mapped() and not is_outside(type(self))

    def _norm(self) -> nn.Module:
        return nn.LayerNorm(self.hidden) if self.settings.layer_norm else nn.Identity()

    def _gates(self) -> nn.Parameter:
        """A factor for each position and unit, by which one layer can serve each position apart."""
        return nn.Parameter(1 + torch.randn(self.length, self.hidden))

    def _input_layer(self, inputs: int) -> nn.Linear:
        """Torch's rule shrinks weights as inputs grow, which is wrong when few are not 0."""
        layer = nn.Linear(inputs, self.hidden)
        if self.settings.input_std:
            nn.init.normal_(layer.weight, std=self.settings.input_std)
        return layer

    @abstractmethod
    def _set_sizes(self) -> None: ...

    @abstractmethod
    def _prepare(self, view: View) -> Any: ...

    @abstractmethod
    def _encode(self, prepared: Any) -> Any: ...


class SpeakerNetwork(_Seated, Speaker):
    """Define `build` and `speak`, from `view_size`, `hidden`, `length` and `symbol_count`."""

    role = "speaker"
    """The seat that it fills."""
    hears_itself: ClassVar[bool] = True
    """Whether a position's logits depend on the symbols before it."""

    @abstractmethod
    def speak(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        """From (rounds, view_size) to logits and chosen one-hots: (rounds, length, symbol_count).

        Call `choose(logits, position)` for each position, or return `choose_each(logits, choose)`.
        """

    def forward(self, percept: Any, choose: Chooser) -> tuple[Tensor, Tensor]:
        seen = self.sets.means(*percept) if self.sees_sets else percept
        if self.codebook is None:
            return self._speak_once(seen, choose)
        return self.codebook(partial(self._speak_once, seen), choose)

    def _speak_once(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        """`speak`, with the work shared among rounds that have the same view."""
        if self.hears_itself or (alike := self._alike_in(seen)).group is None:
            return self.speak(seen, choose)
        logits, _ = self.speak(alike.pick(seen), lambda logits, position: logits)
        return choose_each(alike.spread(logits), choose)

    def self_loss(self, percept: Any, labels: Tensor) -> Tensor:
        if not self.sees_sets:
            return super().self_loss(percept, labels)
        return self.sets.self_loss(percept[0], labels)

    def _alike_in(self, seen: Tensor) -> Alike:
        if not self._shares_work or self.sees_sets or sum(self.inputs.blocks) != self.view_size:
            return Alike()
        return Alike.all_of(seen).split(seen, self.inputs.blocks)

    def _set_sizes(self) -> None:
        self.view_size = self.sets.means_size if self.sees_sets else self.view.size
        self.codebook = None
        if self.game.channel.has_codebook:  # The network says a vector, and hears its nearest.
            self.codebook = Codebook(self.symbol_count, self.settings.code_size)
            self.symbol_count = self.settings.code_size

    def _prepare(self, view: View) -> Any:
        if not self.sees_sets:
            return self.view.prepare(view, self.device)
        return self.sets.prepare(view), torch.as_tensor(view["labels"], device=self.device).float()

    def _encode(self, prepared: Any) -> Any:
        if not self.sees_sets:
            return torch.cat(self.view(prepared), dim=1)
        return self.sets.encode(*prepared[0]), prepared[1]


class ListenerNetwork(_Seated, Listener):
    """Define `build` and `listen`, from the speaker's sizes and `answer_size`."""

    role = "listener"
    """The seat that it fills."""
    answer_size: int
    """Numbers that `listen` returns: logits, or a query to match against each object."""

    @abstractmethod
    def listen(self, message: Tensor, seen: Tensor) -> Tensor:
        """From one-hots (rounds, length, symbol_count) to (rounds, answer_size).

        `seen` is (rounds, view_size). In the built-in games that size is 0.
        """

    def forward(self, percept: Any, message: Tensor) -> Tensor:
        answer = self._answer(percept, message)
        if not self.factors:
            return answer
        joint, *others = answer.split(self.factors, dim=1)
        for factor in others:
            joint = (joint[:, :, None] + factor[:, None, :]).flatten(1)
        return joint

    def guess_logits(self, percept: Any, message: Tensor) -> Tensor:
        if not (self.by_attribute and self.factors):
            return self(percept, message)
        answer, most = self._answer(percept, message), max(self.factors)
        if min(self.factors) == most:
            return answer.unflatten(1, (-1, most))
        heads = answer.split(self.factors, dim=1)
        padded = [
            functional.pad(head, (0, most - head.shape[1]), value=_NO_VALUE) for head in heads
        ]
        return torch.stack(padded, dim=1)

    def self_loss(self, percept: Any, labels: Tensor) -> Tensor:
        if not self.sees_sets:
            return super().self_loss(percept, labels)
        return self.sets.self_loss(percept, labels)

    def _answer(self, percept: Any, message: Tensor) -> Tensor:
        nothing = message.new_zeros(len(message), 0)
        if self.sees_sets:
            return percept.scores(self._listen_once(message, nothing)).float()
        if self.view.choices is None:
            return self._listen_once(message, torch.cat([nothing, *percept], dim=1)).float()
        query = self._listen_once(message, torch.cat([nothing, *percept[:-1]], dim=1))
        return self.view.choices(percept[-1], query).float()

    def _listen_once(self, message: Tensor, seen: Tensor) -> Tensor:
        """`listen`, with the work shared among rounds that have the same message."""
        if self.view_size or not self._shares_work:
            return self.listen(message, seen)
        return self._listen_to_distinct(message, seen)

    def _listen_to_distinct(self, message: Tensor, seen: Tensor) -> Tensor:
        alike = Alike.all_of(message).split(
            message.flatten(1), [self.symbol_count] * len(message[0])
        )
        distinct = alike.pick(message)
        return alike.spread(self.listen(distinct, seen[: len(distinct)]))

    def _set_sizes(self) -> None:
        answer = self.game.declare().answer
        # With `factored_guess` an object's logit is the sum of one logit for each attribute.
        self.factors = (answer.values or None) if self.settings.factored_guess else None
        self.by_attribute = bool(self.factors) and not overrides(self, "forward")
        self.view_size = 0 if self.sees_sets else self.view.size
        if self.sees_sets:
            self.answer_size = self.sets.size
        elif self.view.choices is not None:
            self.answer_size, self.factors, self.by_attribute = self.view.choices.size, None, False
        else:
            self.answer_size = sum(self.factors) if self.factors else answer.size

    def _prepare(self, view: View) -> Any:
        return self.sets.prepare(view) if self.sees_sets else self.view.prepare(view, self.device)

    def _encode(self, prepared: Any) -> Any:
        return self.sets.encode(*prepared) if self.sees_sets else self.view(prepared)


class Network:
    """A speaker and a listener under one name, for the setting `network`."""

    speaker: ClassVar[type[Speaker]]
    """The speaker's class."""
    listener: ClassVar[type[Listener]]
    """The listener's class."""
