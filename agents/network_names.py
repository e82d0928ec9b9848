"""Networks by name. This loads without torch."""

from dataclasses import dataclass
from typing import Any

from emcom.envs import Game
from emcom.envs.rounds import Role


@dataclass(frozen=True)
class NetworkSpec:
    entry_point: str
    summary: str
    speaker_reads: tuple[str, ...]
    listener_reads: tuple[str, ...]
    """Those settings that some networks read and others do not."""


_MLP = ("activation", "layer_norm", "input_std")
_READER = ("embedding", "layer_norm", "skip_connection")
_TALKER = (*_READER, "input_std")

NETWORKS = {
    "mlp": NetworkSpec("emcom.agents.networks.mlp:MLP", "one hidden layer", _MLP, _MLP),
    "gru": NetworkSpec("emcom.agents.networks.recurrent:GRU", "a GRU", _TALKER, _READER),
    "lstm": NetworkSpec("emcom.agents.networks.recurrent:LSTM", "an LSTM", _TALKER, _READER),
    "transformer": NetworkSpec(
        "emcom.agents.networks.transformer:Transformer", "one Transformer block", ("input_std",), ()
    ),
}


def network_name(game: Game, settings: Any, role: Role) -> str:
    return getattr(settings, f"{role}_network") or settings.network or usual_network(game)


def usual_network(game: Game) -> str:
    return "gru" if game.declare().objects else "mlp"
