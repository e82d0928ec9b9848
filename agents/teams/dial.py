"""`dial`: a receiver's gradient reaches the sender through the message (Foerster et al., 2016).

In training a symbol is a softmax of noisy logits, which for two symbols is the paper's sigmoid. The
noise makes only clear messages useful, so little is lost when tests send the likeliest symbol. The
actions are learned as in `team-ppo`, where the paper has Q-learning.
"""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from emcom.envs.teams.seats import routed

from ..settings.base import LearnerSettings
from ..settings.team import DialSettings
from .agent import Tensors
from .ppo import TeamPPO, Turns
from .team import Team

_INPUTS = ("view", "heard", "present", "mask")


class Dial(TeamPPO):
    Settings: ClassVar[type[LearnerSettings]] = DialSettings
    settings: DialSettings

    def build(self) -> None:
        self.message_noise = self.settings.message_noise
        super().build()

    def replay(self, team: Team, agents: dict[str, Tensors], turns: Turns) -> dict[str, Tensors]:
        """Turn by turn, with the same noise, since each message is computed anew."""
        policies: dict[str, list[Tensors]] = {name: [] for name in agents}
        memories: dict[str, Tensor] = {}
        in_transit: Tensors = {}
        for turn in range(1 + max(max(own) for own in turns.values())):
            said = {}
            for name in (name for name in agents if turn in turns[name]):
                own, at = agents[name], len(policies[name])
                inputs = {key: own[key][:, at : at + 1] for key in _INPUTS if key in own}
                if in_transit:
                    nothing = torch.zeros_like(next(iter(in_transit.values())))
                    rows = routed(self.game.seats[name], in_transit, own["present"][:, at], nothing)
                    inputs["heard"] = torch.cat(rows, dim=1)[:, None]
                policy, memories[name] = self._policy(team.agent(name), inputs, memories.get(name))
                policies[name].append(policy)
                if "noise" in own:
                    relaxed = (policy["message"][:, 0] + own["noise"][:, at]).softmax(dim=2)
                    padded = functional.pad(relaxed, (0, self.game.silence - relaxed.shape[2]))
                    said[name] = padded.flatten(1) * own["speaks"][:, at, None]
            in_transit = said
        return {
            name: {key: torch.cat([policy[key] for policy in each], dim=1) for key in each[0]}
            for name, each in policies.items()
        }
