"""Which settings nothing in a run reads, each with the reason. This loads without torch."""

from collections.abc import Collection
from typing import Any

from emcom.envs import Game
from emcom.envs.parts import part_title
from emcom.envs.rounds import ROLES, Role

from .encoder_names import is_frozen, is_model
from .network_names import NETWORKS, network_name, usual_network
from .part_names import load_part

_OF_SETS = ("dropout", "self_supervision", "share_encodings", "image_pool", "base_games")
_OF_SOME_NETWORKS = ("activation", "embedding", "layer_norm", "input_std", "skip_connection")
_OF_A_READER = ("listener_stops", "listener_bias")


def because(reason: str, *names: str) -> dict[str, str]:
    return dict.fromkeys(names, reason)


def idle_for_the_game(game: Game, settings: Any) -> dict[str, str]:
    """Among the networks' settings."""
    idle: dict[str, str] = {}
    declared = game.declare()
    answer, objects = declared.answer, declared.objects
    if objects is None:
        idle |= because("this game has no sets of objects", *_OF_SETS)
        has_images = "images" in (declared.speaker.kind, declared.listener.kind)
        has_vectors_to_match = answer.among and declared.listener.kind == "vectors"
        if not has_images:
            idle |= because("this game has no images and no sets of objects", "encoder")
        if not (has_images or has_vectors_to_match):
            idle |= because("this game has nothing to encode", "encoder_size")
    elif objects not in ("images", "sprites") or not (declared.world and declared.world.can_pool):
        idle |= because("this game does not generate images", "image_pool")
    if objects and not seats_with_sets(game):
        idle |= because("no agent sees a set of objects", "self_supervision")
    if objects or not answer.among:
        idle |= because("this game leaves no choice in that", "match_objects")
    if not answer.values:
        idle |= because("this game's listener does not name attributes", "factored_guess")
    if settings.encoder in ("conv4", "resnet18"):
        idle |= because(f"the {settings.encoder} encoder has a size of its own", "encoder_size")
    if settings.encoder not in ("features", "resnet18"):
        idle |= because("only the features and resnet18 encoders use them", "resnet_weights")
    if not is_model(settings.encoder):
        idle |= because("it is for an encoder from Hugging Face", "encoder_projection")
    if settings.encoder != "cnn":
        idle |= because("it is for the cnn encoder", "cnn_pooling")
    if settings.encoder != "conv4":
        idle |= because("it is for the conv4 encoder", "he_normal")
    if objects is None or not settings.dropout:
        idle |= because("there is no dropout", "dropout_after_means")
    if not game.channel.has_end:
        idle |= because("this game's messages have no end symbol", "listener_stops")
    if objects != "photos":
        return idle | because("this game has no photographs", "augment_photos", "invented_classes")
    if is_frozen(settings.encoder):
        return idle | because("a frozen encoder sees each photograph only once", "augment_photos")
    return idle | because("it needs the features of a frozen encoder", "invented_classes")


def idle_for_the_medium(game: Game, learning: Collection[Role]) -> dict[str, str]:
    idle: dict[str, str] = {}
    if not (game.channel.has_codebook and "speaker" in learning):
        idle |= because("no speaker learns a codebook", "code_size")
    if game.channel.is_real and len(learning) == len(ROLES) and game.medium == "continuous":
        idle |= because("this medium has no symbols", "vocab_size")
    return idle


def seats_with_sets(game: Game) -> list[Role]:
    """Those that see a world's targets among distractors, and so can learn to label them."""
    declared = game.declare()
    shown = {"speaker": not declared.target_only, "listener": declared.listener.in_set}
    return [role for role in ROLES if declared.objects and shown[role]]


def idle_for_the_seats(settings: Any, learning: Collection[Role]) -> dict[str, str]:
    """A fixed partner reads nothing, and a seat's own value hides the shared one."""
    idle: dict[str, str] = {}
    for role in set(ROLES) - set(learning):
        own = [name for name in type(settings).model_fields if name.startswith(f"{role}_")]
        idle |= because(f"the {role} is a fixed partner", *own, "invented_classes")
    if "speaker" not in learning:
        idle |= because("the speaker is a fixed partner", "dropout_after_means")
    for name in ("hidden", "learning_rate", "network"):
        if all(getattr(settings, f"{role}_{name}", None) for role in learning):
            idle |= because("each agent that learns has its own", name)
    return idle


def idle_for_the_networks(game: Game, settings: Any, learning: Collection[Role]) -> dict[str, str]:
    read: set[str] = set()
    names = {role: _seated(game, settings, role) for role in learning}
    for role, name in names.items():
        if spec := NETWORKS.get(name):
            read |= set(getattr(spec, f"{role}_reads"))
    titles = dict.fromkeys(map(part_title, names.values()))
    reason = f"the network {' and '.join(titles)} has no use for it"
    idle = because(
        reason, *(name for name in (*_OF_SOME_NETWORKS, *_OF_A_READER) if name not in read)
    )
    encodes_by_hidden = game.declare().objects and (
        settings.self_supervision or settings.encoder == "mlp"
    )
    if set(names.values()) <= {"pursuit", "linear"} and not encodes_by_hidden:
        idle |= because(reason, "hidden", *(f"{role}_hidden" for role in names))
    if settings.init_std:
        idle |= because("init_std draws every layer anew", "input_std")
    return idle


def _seated(game: Game, settings: Any, role: Role) -> str:
    """The network in a seat. A user's class for one seat leaves the usual one in the other."""
    name = network_name(game, settings, role)
    is_for_it = name in NETWORKS or getattr(load_part(name, "network"), "role", role) == role
    return name if is_for_it else usual_network(game)
