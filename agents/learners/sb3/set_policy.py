"""The set encoder and the per-object action head that Stable-Baselines3 lacks."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy, MultiInputActorCriticPolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from emcom.agents.networks.encoders import make_encoder
from emcom.agents.networks.sets import EmbeddedSets
from emcom.agents.settings.base import NetworkSettings


class SetExtractor(BaseFeaturesExtractor):
    """Encodes each object alone, where SB3 would flatten the whole set without scaling it.

    A speaker's features sum up its labelled set. A listener's are a logit for each object,
    followed by its reading of the message.
    """

    def __init__(
        self, observation_space: spaces.Dict, settings: NetworkSettings | None = None
    ) -> None:
        objects: Any = observation_space["objects"]
        count, *shape = objects.shape
        settings = settings or NetworkSettings(encoder="linear" if len(shape) == 1 else "conv4")
        listens = "message" in observation_space.spaces
        super().__init__(observation_space, settings.hidden + count * listens)
        one_object = spaces.Box(objects.low[0], objects.high[0], dtype=objects.dtype)
        self.encoder, size = make_encoder(one_object, settings)
        inputs = spaces.flatdim(observation_space["message"]) if listens else 2 * size
        self.summary = nn.Sequential(nn.Linear(inputs, settings.hidden), nn.ReLU())
        if listens:
            self.query = nn.Linear(settings.hidden, size)
            nn.init.zeros_(self.query.weight)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        objects = observations["objects"]
        rows = torch.arange(objects.shape[0] * objects.shape[1], device=objects.device)
        sets = EmbeddedSets(self.encoder(objects.flatten(0, 1)), rows.view(objects.shape[:2]))
        if "message" not in observations:
            return self.summary(sets.means(observations["labels"]))
        reading = self.summary(observations["message"])
        return torch.cat([sets.scores(self.query(reading)), reading], dim=1)


class _PixelsAsBytes(BasePolicy):
    """The encoders scale pixels themselves, and SB3's copy as floats would take half of a step.

    SB3 calls this method through `super()`, so it has to come after the policy among the bases.
    """

    def extract_features(self, obs: Any, features_extractor: BaseFeaturesExtractor) -> Tensor:
        others = {name: part for name, part in obs.items() if name != "objects"}
        prepared: Any = preprocess_obs(others, self.observation_space)
        objects = obs["objects"] if obs["objects"].dtype == torch.uint8 else obs["objects"].float()
        return features_extractor(prepared | {"objects": objects})


class SetPolicy(MultiInputActorCriticPolicy, _PixelsAsBytes):  # type: ignore[misc]
    """A policy for either seat of a set game: `PPO(SetPolicy, gymnasium.make(...))`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {
            "features_extractor_class": SetExtractor,
            "net_arch": {"pi": [], "vf": [64]},
            "ortho_init": False,  # It would overwrite a pretrained encoder.
        }
        super().__init__(*args, **defaults | kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        if "message" in self.observation_space.spaces:  # type: ignore[attr-defined]
            # A dense head would tie each label to a slot, and the slots are shuffled.
            self.action_net = _FirstColumns(spaces.flatdim(self.action_space))
            options: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
            self.optimizer = self.optimizer_class(self.parameters(), **options)


class _FirstColumns(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count

    def forward(self, features: Tensor) -> Tensor:
        return features[:, : self.count]
