"""What `ratio-pg` and `gumbel` share: the networks, an optimiser each, and the dealing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from emcom.envs import PhotoGame, Rounds, SetGame
from emcom.envs.games.base_games import BaseGames
from emcom.envs.rounds import Role

from ..devices import mixed_precision
from ..learner import Learner
from ..memory import check_size
from ..networks.base import Agent, Listener, Speaker, choose_at_random, choose_likeliest, one_hot
from ..networks.flat import FlatListener, FlatSpeaker
from ..networks.object_store import ObjectStore
from ..networks.recurrent import SetListener, SetSpeaker
from ..settings import GradientSettings


class GradientLearner(Learner):
    settings: GradientSettings
    speaker: Speaker
    listener: Listener

    def build(self) -> None:
        game, settings = self.game, self.settings
        check_size(game, settings, share_images=bool(settings.image_pool))
        self.guesses_labels = isinstance(game.guess_space(), spaces.MultiBinary)
        self.base_games: BaseGames | None = None
        if isinstance(game, SetGame):
            if settings.base_games:
                self.base_games = BaseGames(game, settings.base_games, self.seed)
            store = self._object_store(game)
            self.speaker = SetSpeaker(game, settings, store)
            self.listener = SetListener(game, settings, store)
        else:
            self.speaker, self.listener = FlatSpeaker(game, settings), FlatListener(game, settings)
        self.speaker_optimizer = self._optimizer(self.speaker.to(self.device))
        self.listener_optimizer = self._optimizer(self.listener.to(self.device))

    def deal(self, count: int, number: int) -> Rounds:
        """Training rounds for batch `number`."""
        if self.base_games:
            rounds = self.base_games.deal(self.rng, count, number)
        else:
            rounds = self.game.deal(self.rng, count, "train")
        if self.settings.image_pool and isinstance(self.game, SetGame):
            return self.game.pooled(self.rng, rounds, self.settings.image_pool)
        return rounds

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        with self._frozen(self.speaker):
            choose = choose_at_random if sample else choose_likeliest
            _, symbols = self.speaker(self.speaker.perceive(rounds.speaker), choose)
        return self.game.channel.trim(symbols.argmax(dim=2).cpu().numpy())

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        return self.likeliest_guesses(self.frozen_listener_logits(rounds, messages))

    def frozen_listener_logits(self, rounds: Rounds, messages: np.ndarray) -> Tensor:
        with self._frozen(self.listener):
            return self.listener(self.listener.perceive(rounds.listener), self.one_hots(messages))

    def likeliest_guesses(self, logits: Tensor) -> np.ndarray:
        guesses = (logits > 0).long() if self.guesses_labels else logits.argmax(dim=1)
        return guesses.cpu().numpy()

    def one_hots(self, messages: np.ndarray) -> Tensor:
        return one_hot(self.tensor(messages, torch.int64), self.game.channel.symbols)

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def self_loss(self, role: Role, percept: Any, rounds: Rounds) -> Tensor | float:
        """The weighted loss by which an agent of a set game labels its own objects."""
        if not (self.settings.self_supervision and isinstance(self.game, SetGame)):
            return 0.0
        own = rounds.speaker["labels"] if role == "speaker" else self.game.as_labels(rounds.answer)
        agent: Agent = getattr(self, role)
        return self.settings.self_supervision * agent.self_loss(percept, self.tensor(own))

    def descend(self, role: Role, number: int) -> None:
        """Apply one agent's gradient, and clear it."""
        optimizer = getattr(self, f"{role}_optimizer")
        (group,) = optimizer.param_groups
        if self.settings.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(group["params"], self.settings.max_grad_norm)
        group["lr"] = float(self.settings.learning_rates(np.array(number)))
        optimizer.step()
        optimizer.zero_grad()

    def _optimizer(self, agent: Agent) -> torch.optim.Optimizer:
        settings = self.settings
        kind = torch.optim.AdamW if settings.optimizer == "adam" else torch.optim.SGD
        rate, decay = settings.learning_rate, settings.weight_decay
        return kind(agent.parameters(), lr=rate, weight_decay=decay, fused=True)

    def _object_store(self, game: SetGame) -> ObjectStore:
        store = ObjectStore(game, self.settings, self.device)
        if self.device.type == "cuda":
            half_of_free = torch.cuda.mem_get_info()[0] // 2
            if isinstance(game, PhotoGame):
                store.keep(np.arange(len(game.world.paths)), half_of_free)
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
