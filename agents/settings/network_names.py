"""Networks by name. This loads without torch."""

from dataclasses import dataclass
from typing import Any

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError


@dataclass(frozen=True)
class NetworkSpec:
    entry_point: str
    summary: str
    speaker_reads: tuple[str, ...]
    listener_reads: tuple[str, ...]
    """Those settings that some networks read and others do not."""


_MLP = ("activation", "layer_norm", "input_std")
_RECURRENT = ("embedding", "layer_norm", "skip_connection")
_TALKER = (*_RECURRENT, "input_std")
_READER = (*_RECURRENT, "listener_stops", "listener_bias")

NETWORKS = {
    "mlp": NetworkSpec("emcom.agents.networks.mlp:MLP", "one hidden layer", _MLP, _MLP),
    "split-mlp": NetworkSpec(
        "emcom.agents.networks.mlp:SplitMLP", "one hidden layer, divided by position", _MLP, _MLP
    ),
    "gru": NetworkSpec("emcom.agents.networks.recurrent:GRU", "a GRU", _TALKER, _READER),
    "lstm": NetworkSpec("emcom.agents.networks.recurrent:LSTM", "an LSTM", _TALKER, _READER),
    "transformer": NetworkSpec(
        "emcom.agents.networks.transformer:Transformer", "one Transformer block", ("input_std",), ()
    ),
    "linear": NetworkSpec("emcom.agents.networks.linear:Linear", "no hidden layer", (), ()),
    "pursuit": NetworkSpec(
        "emcom.agents.networks.pursuit:Pursuit", "searches for words; set games only", (), ()
    ),
}
ON_EVERY_GAME = tuple(name for name in NETWORKS if name != "pursuit")
MLPS = frozenset({"mlp", "split-mlp"})


def network_name(game: Game, settings: Any, role: Role) -> str:
    return getattr(settings, f"{role}_network") or settings.network or usual_network(game)


def usual_network(game: Game) -> str:
    return "gru" if game.declare().objects else "mlp"


def split_units(hidden: int, positions: int) -> list[int]:
    """The hidden units of `split-mlp` for each position. The first positions get any left over."""
    if hidden < positions:
        raise InputError(
            f"split-mlp divides its {hidden} hidden units among {positions} positions, so some "
            f"would get none; set hidden to at least {positions}"
        )
    return [hidden // positions + (position < hidden % positions) for position in range(positions)]
