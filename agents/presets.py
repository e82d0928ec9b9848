"""What the learners' `fast` presets share. All of it follows from what the game declares."""

from typing import Any, Literal

from emcom.envs import Game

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
    has_sprites = declared.objects == "sprites"
    by_input: dict[str, dict[str, Any]] = {
        "flat": {
            "factored_guess": declared.holds_out,
            "match_objects": bool(declared.answer.among),
        },
        "vectors": sets,
        "images": sets | {"encoder": "crop" if has_sprites else "cnn", "eval_every": 500},
        "photos": sets | {"encoder": "features", "eval_every": 100},
    }
    return by_input[observed_as(game)]


def supervised(game: Game) -> dict[str, Any]:
    if observed_as(game) == "photos" and game.declare().one_target:
        return {"steps": 1_500, "eval_every": 100}  # It is slower to overfit.
    return {}


def is_small(game: Game) -> bool:
    """Whether it is of the capacity paper's size, where rewards alone teach in seconds."""
    declared = game.declare()
    return (
        (declared.speaker.kind, declared.listener.kind) == ("attributes", "nothing")
        and declared.answer.kind != "labels"
        and declared.answer.size <= 12
    )
