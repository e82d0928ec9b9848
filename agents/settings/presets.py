"""What the learners' `fast` presets share. All of it follows from what the game declares."""

import math
from typing import Any, Literal

from emcom.envs import Game
from emcom.envs.rounds import ROLES

from .encoder_names import is_frozen
from .network_names import MLPS, NETWORKS

_MOST_SMALL_ANSWERS = 12
_MOST_TEST_ROUNDS = 100_000
_MOST_WORDS_TO_TRY = 500
_FOR_OTHER_NETWORKS = {
    *(f"{seat}{name}" for seat in ("", "speaker_", "listener_") for name in ("network", "hidden")),
    *NETWORKS["gru"].speaker_reads,
}

SUPERVISED_SETS = {
    "batch_size": 128,
    "learning_rate": 3e-3,
    "decay_share": 0.5,
    "max_grad_norm": 1.0,
    "self_supervision": 1.0,
    "image_pool": 4,
    "steps": 4_000,
}


def observed_as(game: Game) -> Literal["flat", "vectors", "images", "photos"]:
    """The kind of input that the game gives its agents, on which presets depend."""
    declared = game.declare()
    if declared.objects is None:
        return "flat"
    if declared.objects == "photos":
        return "photos"
    return "images" if declared.speaker.kind == "images" else "vectors"


def is_small(game: Game) -> bool:
    """Whether it is of the capacity paper's size, where rewards alone teach in seconds."""
    declared = game.declare()
    return (
        (declared.speaker.kind, declared.listener.kind) == ("attributes", "nothing")
        and declared.answer.kind != "labels"
        and declared.answer.size <= _MOST_SMALL_ANSWERS
        and not game.channel.has_end
    )


def is_large(game: Game) -> bool:
    return len(game.concept_names) > 1_000


def sees_only_attributes(game: Game) -> bool:
    return {game.declare().sight(role).kind for role in ROLES} <= {"attributes", "nothing"}


def fast_networks(game: Game) -> dict[str, Any]:
    """The networks and the stopping rule that all `fast` presets start from."""
    declared = game.declare()
    sets = {
        "hidden": 128,
        "target_accuracy": 0.85,
        "patience": 0,
        "eval_every": 250,
        "test_rounds": 5_000,
    }
    flat = {"factored_guess": declared.holds_out, "match_objects": bool(declared.answer.among)}
    encoder = "crop" if declared.objects == "sprites" else "cnn"
    by_input: dict[str, dict[str, Any]] = {
        "flat": flat | ({"encoder": encoder} if _has_own_images(game) else {}),
        "vectors": sets,
        "images": sets | {"encoder": encoder, "eval_every": 500},
        "photos": sets | {"encoder": "features", "eval_every": 100},
    }
    return by_input[observed_as(game)]


def at_scale(game: Game) -> dict[str, Any]:
    """What every learner needs on a game without sets that is not small."""
    declared = game.declare()
    is_exact = declared.speaker.kind == "attributes" and declared.answer.kind != "labels"
    return {
        "hidden": 128,
        "factored_guess": bool(declared.answer.values),
        "decay_share": 0.5,
        "eval_every": 250,
        "target_accuracy": 0.99 if is_exact else 0.85,
        # Unseen objects go on improving after the seen ones are all right.
        "patience": 0,
        # A sample of the objects would lower scores such as posdis.
        "test_rounds": min(max(len(game.concept_names), 2_000), _MOST_TEST_ROUNDS),
    }


def supervised(game: Game, steps: int) -> dict[str, Any]:
    """For a learner whose listener is told the answer. `steps` suits 2 attributes of 100 values."""
    values = sum(game.declare().answer.values)
    return at_scale(game) | {
        "batch_size": 256 if len(game.concept_names) <= 10_000 else 512,
        "layer_norm": True,
        "input_std": 0.1,
        "max_grad_norm": 1.0,
        "steps": 500 * round(steps / 500 * min(max(1, math.sqrt(values / 400)), 5)),
    }


def for_tables(game: Game) -> dict[str, Any]:
    """A row is a vector as it stands, and an MLP tells rows apart sooner than a GRU does."""
    if game.declare().objects != "rows":
        return {}
    plain = {"self_supervision": 0.0} if game.declare().one_target else {}
    return plain | {"network": "mlp", "layer_norm": True, "batch_size": 256, "learning_rate": 6e-3}


def for_own_images(game: Game) -> dict[str, Any]:
    """Where every image of a batch is a new one, images are most of a step's work."""
    declared = game.declare()
    if not _has_own_images(game) or (declared.world and declared.world.can_pool):
        return {}
    sizes = {"steps": 2_000, "eval_every": 250, "eval_rounds": 400, "test_rounds": 1_000}
    return sizes | {"batch_size": 32 if declared.listener.in_set else 64, "learning_rate": 1e-3}


def suits_pursuit(game: Game, given: dict[str, Any]) -> bool:
    """Whether `pursuit` can stand in for the GRUs: nothing given is meant for those."""
    return game.declare().objects in ("sprites", "vectors") and _stands_in("pursuit", game, given)


def suits_linear(game: Game, given: dict[str, Any]) -> bool:
    """The same for `linear`, on a frozen encoder's features."""
    has_features = is_frozen(str(given.get("encoder", "features")))
    return game.declare().objects == "photos" and has_features and _stands_in("linear", game, given)


def _stands_in(network: str, game: Game, given: dict[str, Any]) -> bool:
    is_ours = ":" not in str(given.get("learner", ""))
    both_learn = all(given.get(role, "learn") == "learn" for role in ROLES)
    if not (is_ours and both_learn):
        return False
    if (given.get("speaker_network") or given.get("network")) == network:
        return True
    is_affordable = game.channel.length * game.channel.symbols <= _MOST_WORDS_TO_TRY
    return is_affordable and not game.symbol_cost and not given.keys() & _FOR_OTHER_NETWORKS


def chosen_networks(game: Game, given: dict[str, Any]) -> set[str]:
    """The networks other than the MLPs that the user gave a game without sets."""
    seats = [given.get(f"{role}_network") or given.get("network") or "mlp" for role in ROLES]
    return set() if game.declare().objects else set(map(str, seats)) - MLPS


def for_networks(game: Game, names: set[str], steps: int) -> dict[str, Any]:
    """What such networks change in a preset that takes `steps`."""
    if not names:
        return {}
    changes: dict[str, Any] = {}
    if names & set(NETWORKS):
        changes |= {"layer_norm": True, "skip_connection": True, "max_grad_norm": 1.0}
        changes["input_std"] = 0.5 if "transformer" in names else 0.1
    if is_small(game) or _has_own_images(game):
        return changes
    # A user's network may have no normalisation, without which a high rate is unsafe.
    changes["learning_rate"] = 6e-3 if names <= set(NETWORKS) else 3e-3
    return changes | {"steps": max(steps, 4_000 if is_large(game) else 0)}


def _has_own_images(game: Game) -> bool:
    declared = game.declare()
    has_images = "images" in (declared.speaker.kind, declared.listener.kind)
    return has_images and declared.objects in (None, "images")
