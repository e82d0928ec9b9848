"""Two independent Stable-Baselines3 models that take turns."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from emcom.agents.networks.building import draw_weights
from emcom.agents.networks.mlp import ACTIVATIONS
from emcom.agents.networks.object_store import ObjectStore
from emcom.agents.plugins.learner import Learner
from emcom.agents.settings.encoder_names import is_frozen
from emcom.agents.settings.sizes import check_batch
from emcom.agents.tensors.memory import ParameterLimit
from emcom.envs import Rounds
from emcom.envs.faces.seat import Seat
from emcom.envs.observations import observations
from emcom.envs.rounds import ROLES, Role, View
from emcom.metrics.errors import InputError

from ...settings.sb3 import SB3Settings
from .set_policy import SetPolicy
from .vec_env import SeatVecEnv

_ROUNDS_A_PREDICTION = 128


class SB3Pair(Learner):
    """Each model trains on its own `VecEnv`, which has the other inside it."""

    Settings = SB3Settings
    settings: SB3Settings
    fixable_seats = ROLES
    unsaved = ("envs", "models")  # `state_dict` asks the models themselves.

    def build(self) -> None:
        if self.settings.factored_guess:
            raise InputError("sb3-ppo's stock policy has no factored_guess; use ratio-pg or gumbel")
        check_batch(self.game, self.settings, share_images=False)
        self.features: ObjectStore | None = None
        self.has_sets = self.game.declare().world is not None
        if self.has_sets and is_frozen(self.settings.encoder):
            self.features = ObjectStore(self.game, self.settings, torch.device("cpu"))
        self.envs = {role: self._env(role) for role in self.learning_roles}
        with ParameterLimit():
            self.models = {role: self._model(role) for role in self.learning_roles}

    def network_in(self, role: Role) -> torch.nn.Module:
        return self.models[role].policy

    def step(self, number: int) -> dict[str, float]:
        role = self.learning_roles[number % len(self.learning_roles)]
        model = self.models[role]
        # SB3 would go on from its last observations, dealt before the partner's last update.
        model._last_obs = None
        rounds, callback = self.settings.batch_size, CallbackList([])
        model.learn(rounds, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        # SB3 leaves the rollout's variables in the callback, itself among them. Such cycles would
        # keep gigabytes of images until Python's next full collection.
        callback.locals.clear()
        logged = model.logger.name_to_value
        loss = logged.get("train/policy_gradient_loss", logged.get("train/policy_loss"))
        return {
            "reward": float(self.envs[role].rewards.mean()),
            f"{role}_loss": float(loss),  # type: ignore[arg-type]
            f"{role}_value_loss": float(logged["train/value_loss"]),
            f"{role}_entropy": -float(logged["train/entropy_loss"]),
        }

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        return self.game.channel.trim(self.act("speaker", rounds, None, sample))

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        return self.act("listener", rounds, messages, sample=False)

    def act(
        self, role: Role, rounds: Rounds, messages: np.ndarray | None, sample: bool
    ) -> np.ndarray:
        has_images = len(self.envs[role].observation_space.get("objects", np.empty(0)).shape) > 2  # type: ignore[attr-defined]
        size = _ROUNDS_A_PREDICTION if has_images else len(rounds)
        actions, is_real = [], isinstance(self.envs[role].action_space, spaces.Box)
        for start in range(0, len(rounds), size):
            part = slice(start, start + size)
            seen = self._observe(rounds[part], role, None if messages is None else messages[part])
            actions.append(self.models[role].predict(seen, deterministic=not sample)[0])
        return np.concatenate(actions).astype(np.float32 if is_real else np.int64)

    def state_dict(self) -> dict[str, Any]:
        models = {role: model.get_parameters() for role, model in self.models.items()}
        return super().state_dict() | {"models": models}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict({key: part for key, part in state.items() if key != "models"})
        for role, model in self.models.items():
            model.set_parameters(state["models"][role])

    def _observe(self, rounds: Any, role: Role, messages: np.ndarray | None) -> View:
        if self.features is None:
            return observations(self.game, rounds, role, messages)
        features = self.features

        def with_features(view: View) -> View:
            table, rows = features.fetch(view["objects"])
            return view | {"objects": table[rows].numpy()}

        return observations(self.game, rounds, role, messages, with_features)

    def _env(self, role: Role) -> SeatVecEnv:
        other = "listener" if role == "speaker" else "speaker"
        partner = self.partners.get(other) or _Sampling(self)  # type: ignore[call-overload]
        space = self.game.observation_space(role)
        if self.features:
            shape = ((space["objects"].shape or ())[0], *self.features.input_space.shape)
            space["objects"] = spaces.Box(-np.inf, np.inf, shape)
        return SeatVecEnv(
            Seat(self.game, role, partner),
            self.settings.batch_size,
            self.rng,
            lambda seat: self._observe(seat.rounds, role, seat.received),
            space,
        )

    def _model(self, role: Role) -> OnPolicyAlgorithm:
        settings = self.settings.for_seat(role)
        options: dict[str, Any] = {
            "policy": "MultiInputPolicy",
            "policy_kwargs": {
                "net_arch": [settings.hidden],
                "activation_fn": ACTIVATIONS[settings.activation],
            },
            "env": self.envs[role],
            "n_steps": 1,
            "learning_rate": settings.learning_rate,
            "ent_coef": getattr(settings, f"{role}_entropy"),
            "device": self.device,
        }
        if self.has_sets and self.game.declare().sight(role).kind != "nothing":
            options["policy"] = SetPolicy
            options["policy_kwargs"] = {"features_extractor_kwargs": {"settings": settings}}
        model: OnPolicyAlgorithm
        if getattr(settings, f"{role}_algorithm") == "a2c":
            model = A2C(normalize_advantage=True, use_rms_prop=False, **options)
        else:
            size, epochs = settings.batch_size, settings.epochs
            model = PPO(batch_size=size, n_epochs=epochs, clip_range=settings.clip, **options)
        if settings.init_std:
            draw_weights(model.policy, settings.init_std)
        model.set_logger(Logger(folder=None, output_formats=[]))
        return model


class _Sampling:
    """The other model as a training partner: it explores, as it does on its own turn."""

    def __init__(self, learner: SB3Pair) -> None:
        self.learner = learner

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        return self.learner.speak(rounds, sample=True)

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        return self.learner.act("listener", rounds, messages, sample=True)
