"""Two networks with an optimiser each, and the dealing. A subclass adds the way they learn."""

import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from emcom.envs import Rounds
from emcom.envs.games.base_games import BaseGames
from emcom.envs.rounds import ROLES, Role
from emcom.metrics.encoding.counting import first_rows, row_codes

from ..networks.base import Listener, Speaker, frozen
from ..networks.building import build_agent
from ..networks.object_store import ObjectStore
from ..plugins.learner import Learner
from ..settings.base import GradientSettings, LearnerSettings
from ..settings.part_names import is_users_layer
from ..settings.sizes import check_batch
from ..tensors.memory import ParameterLimit
from .optimizers import OptimizerMaker, Trainee
from .rules import TensorRules, rules_of

_ALL = slice(None), slice(None)
_MOST_VALUES_TO_COMPARE = 16


class GradientLearner(Learner):
    Settings: ClassVar[type[LearnerSettings]] = GradientSettings
    settings: GradientSettings
    speaker: Speaker
    listener: Listener
    base_games: BaseGames | None = None
    store: ObjectStore | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._follow_networks()  # A subclass's `build` may have replaced one.

    @cached_property
    def rules(self) -> TensorRules:
        return rules_of(self.game, self.device)

    @cached_property
    def world(self) -> Any:
        return self.game.declare().world

    @cached_property
    def _makers(self) -> dict[Role, OptimizerMaker]:
        return {role: OptimizerMaker(self.settings.for_seat(role), self.device) for role in ROLES}

    def build(self) -> None:
        game, settings = self.game, self.settings
        check_batch(game, settings, share_images=bool(settings.image_pool))
        if self.world and settings.base_games:
            self.base_games = BaseGames(game, settings.base_games, self.seed)  # type: ignore[arg-type]
        self.store = self._object_store() if self.world else None
        with ParameterLimit():
            for role in ROLES:
                self.new_agent(role)

    def new_agent(self, role: Role) -> None:
        """Put an untrained network in the seat, with a new optimiser."""
        store = self.store and self.store.for_seat(self.game, role)
        setattr(self, role, build_agent(self.game, self.settings, role, store))
        self.new_optimizer(role)

    def new_optimizer(self, role: Role) -> None:
        setattr(self, f"{role}_optimizer", self._makers[role].make(getattr(self, role)))

    def trainee(self, role: Role) -> Trainee:
        """The seat's agent, with an optimiser that has followed any change to its network."""
        network, name = getattr(self, role), f"{role}_optimizer"
        optimizer = self._makers[role].follow(network, getattr(self, name))
        setattr(self, name, optimizer)
        return Trainee(network, optimizer, self.settings.for_seat(role))

    def network_in(self, role: Role) -> nn.Module:
        return getattr(self, role)

    def spare_agent(self, role: Role) -> Trainee:
        """An untrained agent as `new_agent` makes it, while the seat keeps its own."""
        twin = copy.copy(self)
        twin.new_agent(role)
        return twin.trainee(role)

    def with_agent(self, role: Role, network: nn.Module) -> Self:
        """A learner that only plays, with this network in that seat."""
        twin = copy.copy(self)
        setattr(twin, role, network)
        return twin

    def deal(self, count: int, number: int) -> Rounds:
        """Training rounds for batch `number`."""
        if self.base_games:
            rounds = self.base_games.deal(self.rng, count, number)
        else:
            rounds = self.game.deal(self.rng, count, "train")
        if self.store:
            rounds = self.store.varied(self.rng, rounds, both_learn=not self.partners)
        if self.settings.image_pool:
            return self.game.pooled(self.rng, rounds, self.settings.image_pool)
        return rounds

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        rows, back = _ALL if sample else _distinct(self.speaker, *rounds.speaker.values())
        view = {key: values[rows] for key, values in rounds.speaker.items()}
        medium = self.rules.medium
        with frozen(self.speaker, self.device):
            _, chosen = self.speaker(self.speaker.perceive(view), medium.chooser(sample))
        medium.check_chosen(self.speaker, chosen)
        return self.game.channel.trim(medium.message_of(chosen).cpu().numpy())[back]

    def log_chances(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        """At each position, each symbol's log-probability, had those before it been said."""
        said = self.rules.medium.as_input(self.tensor(messages, torch.int64))
        with frozen(self.speaker, self.device):
            percept = self.speaker.perceive(rounds.speaker)
            logits, _ = self.speaker(percept, lambda _, position: said[:, position])
        return logits.float().log_softmax(dim=2).cpu().numpy()

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        messages = np.ascontiguousarray(messages)
        rows, back = _distinct(self.listener, messages, *rounds.listener.values())
        view = {key: values[rows] for key, values in rounds.listener.items()}
        heard = self.rules.medium.as_input(self.tensor(messages[rows], self.rules.medium.dtype))
        with frozen(self.listener, self.device):
            logits = self.listener.guess_logits(self.listener.perceive(view), heard)
        return self.rules.guess(logits).cpu().numpy()[back]

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def state_dict(self) -> dict[str, Any]:
        self._follow_networks()
        return super().state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._follow_networks()
        # An optimiser that never stepped has nothing to restore, and may be another network's.
        idle = [k for k in state if k.endswith("_optimizer") and state[k].get("state") == {}]
        for name in idle:
            getattr(self, name).state.clear()
        super().load_state_dict({name: part for name, part in state.items() if name not in idle})

    def _follow_networks(self) -> None:
        for role in ROLES:
            if isinstance(getattr(self, f"{role}_optimizer", None), torch.optim.Optimizer):
                self.trainee(role)

    def _object_store(self) -> ObjectStore:
        store = ObjectStore(self.game, self.settings, self.device)
        if self.device.type == "cuda":
            half_of_free = torch.cuda.mem_get_info()[0] // 2
            if store.world.fixed_objects:
                store.keep(np.arange(store.world.fixed_objects), half_of_free)
            elif self.base_games:
                store.keep(self.base_games.objects, half_of_free)
        return store


def _distinct(agent: nn.Module, *inputs: np.ndarray) -> tuple[Any, Any]:
    """One round of each kind, and each round's place among those. An exam repeats its objects.

    A user's agent gets every round, since it may draw lots or count.
    """
    is_small = sum(each[:1].size for each in inputs) <= _MOST_VALUES_TO_COMPARE
    are_codes = inputs and all(each.dtype.kind in "iu" and each.size for each in inputs)
    if not (is_small and are_codes) or any(is_users_layer(type(m)) for m in agent.modules()):
        return _ALL
    kinds = row_codes(np.hstack([each.reshape(len(each), -1) for each in inputs]))
    return first_rows(kinds), kinds
