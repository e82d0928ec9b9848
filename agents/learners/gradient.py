"""Two networks with an optimiser each, and the dealing. A subclass adds the way they learn."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from emcom.envs import Rounds
from emcom.envs.games.base_games import BaseGames
from emcom.envs.rounds import ROLES, Role

from ..memory import check_size
from ..networks.base import Agent, Listener, Speaker, choose_at_random, choose_likeliest, one_hot
from ..networks.building import build_agent
from ..networks.object_store import ObjectStore
from ..plugins.learner import Learner
from ..settings.base import GradientSettings, LearnerSettings
from ..settings.part_names import overrides
from ..tensors.devices import mixed_precision
from .optimizers import OptimizerMaker
from .retired import RetiredHelpers
from .rules import TensorRules


class GradientLearner(RetiredHelpers, Learner):
    Settings: ClassVar[type[LearnerSettings]] = GradientSettings
    settings: GradientSettings
    speaker: Speaker
    listener: Listener
    withheld_roles: frozenset[Role] = frozenset()
    """The agents that `descend` passes over, so that their gradient adds up."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._follow_networks()  # A subclass's `build` may have replaced one.

    @cached_property
    def rules(self) -> TensorRules:
        return TensorRules(self.game, self.device)

    @cached_property
    def world(self) -> Any:
        return self.game.declare().world

    def build(self) -> None:
        game, settings = self.game, self.settings
        check_size(game, settings, share_images=bool(settings.image_pool))
        self.guesses_labels = self.rules.has_labels
        self.base_games: BaseGames | None = None
        if self.world and settings.base_games:
            self.base_games = BaseGames(game, settings.base_games, self.seed)  # type: ignore[arg-type]
        self.store = self._object_store() if self.world else None
        self._makers = {r: OptimizerMaker(settings.for_seat(r), self.device) for r in ROLES}
        for role in ROLES:
            self.new_agent(role)

    def new_agent(self, role: Role) -> None:
        """Put an untrained network in the seat, with a new optimiser."""
        setattr(self, role, build_agent(self.game, self.settings, role, self.store))
        self.new_optimizer(role)

    def new_optimizer(self, role: Role) -> None:
        setattr(self, f"{role}_optimizer", self._makers[role].make(getattr(self, role)))

    def deal(self, count: int, number: int) -> Rounds:
        """Training rounds for batch `number`."""
        if self.base_games:
            rounds = self.base_games.deal(self.rng, count, number)
        else:
            rounds = self.game.deal(self.rng, count, "train")
        if store := getattr(self, "store", None):
            rounds = store.varied(self.rng, rounds, both_learn=not self.partners)
        if self.settings.image_pool:
            return self.game.pooled(self.rng, rounds, self.settings.image_pool)
        return rounds

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        with self._frozen(self.speaker):
            choose = choose_at_random if sample else choose_likeliest
            _, symbols = self.speaker(self.speaker.perceive(rounds.speaker), choose)
        return self.game.channel.trim(symbols.argmax(dim=2).cpu().numpy())

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        if overrides(self, "frozen_listener_logits", "likeliest_guesses", "one_hots"):
            return self.likeliest_guesses(self.frozen_listener_logits(rounds, messages))
        heard = one_hot(self.tensor(messages, torch.int64), self.game.channel.symbols)
        with self._frozen(self.listener):
            logits = self.listener.guess_logits(self.listener.perceive(rounds.listener), heard)
        return self.rules.guess(logits).cpu().numpy()

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def add_gradient(self, loss: Tensor, only: Role | None = None) -> None:
        """The backward pass, for both agents or for one. Unlike `backward`, it can be mapped."""
        weights = getattr(self, only).parameters() if only else ()
        loss.backward(inputs=[weight for weight in weights if weight.requires_grad] or None)

    def learning_rate_at(self, role: Role, number: int) -> float:
        return float(self.settings.for_seat(role).learning_rates(np.array(number)))

    def descend(self, role: Role, number: int) -> None:
        """Apply one agent's gradient, and clear it."""
        if role in self.withheld_roles:
            return
        optimizer = self._optimizer(role)
        if self.settings.max_grad_norm:
            weights = [weight for group in optimizer.param_groups for weight in group["params"]]
            torch.nn.utils.clip_grad_norm_(weights, self.settings.max_grad_norm)
        rate = self.learning_rate_at(role, number)
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        optimizer.zero_grad()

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

    def _own_labels(self, role: Role, rounds: Rounds) -> Tensor:
        if role == "speaker":
            return self.tensor(rounds.speaker["labels"])
        answer = self.tensor(rounds.answer, torch.int64)
        return answer.float() if self.guesses_labels else one_hot(answer, self.rules.answer.size)

    def _optimizer(self, role: Role) -> torch.optim.Optimizer:
        name = f"{role}_optimizer"
        if hasattr(self, "_makers"):  # A subclass may have built all by itself.
            setattr(self, name, self._makers[role].follow(getattr(self, role), getattr(self, name)))
        return getattr(self, name)

    def _follow_networks(self) -> None:
        for role in getattr(self, "_makers", ()):
            if isinstance(getattr(self, f"{role}_optimizer", None), torch.optim.Optimizer):
                self._optimizer(role)

    def _object_store(self) -> ObjectStore:
        store = ObjectStore(self.game, self.settings, self.device)
        if self.device.type == "cuda":
            half_of_free = torch.cuda.mem_get_info()[0] // 2
            if store.world.fixed_objects:
                store.keep(np.arange(store.world.fixed_objects), half_of_free)
            elif self.base_games:
                store.keep(self.base_games.objects, half_of_free)
        return store

    @contextmanager
    def _frozen(self, agent: Agent) -> Iterator[None]:
        """No gradient, no dropout and no change to batch statistics."""
        agent.eval()
        try:
            with torch.no_grad(), mixed_precision(self.device):
                yield
        finally:
            agent.train()
