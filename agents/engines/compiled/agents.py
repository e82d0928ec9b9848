"""`mlp` and `split-mlp` as the kernel's networks, and their weights under torch's names.

The kernel runs `split-mlp` as an `mlp` in which some links stay at 0.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from emcom.agents.settings.network_names import network_name, split_units
from emcom.agents.settings.ratio_pg import RatioSettings
from emcom.envs import ReconstructionGame
from emcom.envs.rounds import Role

from . import arithmetic
from .layout import Network, make_network

_ACTIVATIONS = {"tanh": arithmetic.TANH, "relu": arithmetic.RELU, "sigmoid": arithmetic.SIGMOID}


class AgentMaker:
    def __init__(
        self,
        game: ReconstructionGame,
        settings: RatioSettings,
        role: Role,
        meanings: np.ndarray,
        messages: np.ndarray,
    ) -> None:
        self.role, length, symbols = role, game.message_length, game.vocab_size
        seen, heard = _one_hots(meanings, game.attributes), _one_hots(messages, [symbols] * length)
        speaks, hidden = role == "speaker", settings.hidden
        readout = seen.T if settings.factored_guess and not speaks else None
        self.arguments: dict[str, Any] = {
            "inputs": seen if speaks else heard,
            "hidden": hidden,
            "heads": length if speaks else 1,
            "choices": symbols if speaks else len(seen),
            "activation": _ACTIVATIONS[settings.activation],
            "readout": readout,
            "init_std": settings.init_std,
        }
        self.shares: list[tuple[slice, slice]] = []
        """For each position of `split-mlp`, its hidden units and its symbols' columns."""
        if network_name(game, settings, role) == "split-mlp":
            ends = np.cumsum([0, *split_units(hidden, length)])
            self.shares = [
                (slice(ends[at], ends[at + 1]), slice(at * symbols, (at + 1) * symbols))
                for at in range(length)
            ]
            own = np.zeros((hidden, length * symbols), dtype=bool)
            for share in self.shares:
                own[share] = True
            others = len(seen) if readout is None and not speaks else seen.shape[1]
            full = np.ones((others, hidden), dtype=bool)
            self.arguments["links"] = (full, own) if speaks else (own.T, full.T)

    def make(self, rng: np.random.Generator) -> Network:
        return make_network(rng=rng, **self.arguments)

    def state_dict(self, net: Network) -> dict[str, np.ndarray]:
        """Views of the weights, as `agents/networks/mlp.py` names and shapes them."""
        first, second = (net.first[:-1].T, net.first[-1]), (net.second.T, net.bias)
        if not self.shares:
            layers = {"layers.0": first, "layers.2": second}
        elif self.role == "speaker":
            layers = {"first": first} | {
                f"heads.{at}": (second[0][columns, units], second[1][columns])
                for at, (units, columns) in enumerate(self.shares)
            }
        else:
            layers = {"second": second} | {
                f"readers.{at}": (first[0][units, columns], first[1][units])
                for at, (units, columns) in enumerate(self.shares)
            }
        return {
            f"{layer}.{name}": array
            for layer, arrays in layers.items()
            for name, array in zip(("weight", "bias"), arrays, strict=True)
        }


def _one_hots(values: np.ndarray, sizes: Iterable[int]) -> np.ndarray:
    return np.hstack([np.eye(size)[column] for column, size in zip(values.T, sizes, strict=True)])
