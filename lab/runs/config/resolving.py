"""Lay a run's values in their order: default, preset, file, given."""

from dataclasses import replace
from typing import Any

from emcom.agents.plugins.registry import LEARNERS, learner_settings, preset_of
from emcom.envs.rounds import ROLES
from emcom.metrics.errors import InputError, unknown_name

from ...storage.migration import current_settings
from .config import Config, Origin
from .parts import by_section, flag_names
from .recipe import AT_THE_END, TAKES_ALL_STEPS, Recipe, choose_recipe
from .request import Request
from .run_settings import RunSettings

Values = dict[str, Any]


def resolve(given: Values, file: Values | None = None, recipe: Recipe | None = None) -> Config:
    """Check the settings of a run, and fill in the rest from its preset and the defaults.

    Args:
        file: the settings of a config file, which those in `given` override.
        recipe: in place of the run's own preset, the one that a sweep chose for all its cells.
    """
    request = Request((file or {}) | given)
    config = _laid(request, recipe or choose_recipe([request]), given)
    asked = frozenset(request.values)
    return replace(config, asked=asked, chosen=asked - config.overruled)


def resolve_stored(
    stored: Values, changes: Values | None = None, may_lack_parts: bool = True
) -> Config:
    """The config of a run that has begun. Today's presets have no say in it."""
    values, unstated = current_settings(stored, changes or {})
    request = Request(values | (changes or {}), may_lack_parts)
    if not request.first.learner:
        raise InputError("the run's config.toml names no learner; restore that line")
    return _laid(request, Recipe(request.first.learner, unstated), changes or {}, is_stored=True)


def _laid(request: Request, recipe: Recipe, given: Values, is_stored: bool = False) -> Config:
    sections = request.sections(recipe.learner)
    flags = flag_names(sections)
    known = [flag for section in flags.values() for flag in section.values()]
    unclaimed = {name: value for name, value in request.values.items() if name not in known}
    if unclaimed and request.has_all_parts:
        raise _unknown_setting(next(iter(unclaimed)), request.game_id, recipe.learner, known)

    preset = {k: value for k, value in recipe.values.items() if k in flags["learner"].values()}
    encoder, notes = (
        ({}, []) if is_stored or request.has_turns else _encoder_needed(request, recipe.learner)
    )
    layers: dict[Origin, Values] = {
        "preset": {"learner": recipe.learner} | preset | encoder,
        "file": request.values,
        "given": given,
    }
    values = {name: value for layer in layers.values() for name, value in layer.items()}
    origins = {name: origin for origin, layer in layers.items() for name in layer}

    laid = by_section(values | {"learner": recipe.learner}, sections)
    run, settings = RunSettings(**laid["run"]), sections["learner"](**laid["learner"])
    if request.has_turns and (run.fixed_seats or request.society.is_active):
        raise InputError(
            "a game of several turns takes no fixed speaker or listener, and no populations, "
            "speeds, resets or generations; drop those settings"
        )
    learning = [role for role in ROLES if role not in run.fixed_seats]
    if refusal := settings.why_not_for(request.game, learning):
        raise InputError(refusal)
    if settings.rounds_a_batch != settings.batch_size and "batch_size" in request.values:
        notes.append(f"A batch has {settings.rounds_a_batch:,} rounds, to hold whole repeats.")
    said = (*recipe.notes, *notes, *request.game.implied_settings())
    config = Config(
        run, request.game, settings, request.society, origins, notes=said, unclaimed=unclaimed
    )
    return _as_a_society(config) if config.society.is_active else config


def _as_a_society(config: Config) -> Config:
    """Check a run with a population, speeds, resets or generations, and give it what it needs."""
    run, settings, society = config.run, config.learner, config.full_society
    society.check(run.learner, settings, run.fixed_seats)
    if run.init and society.is_population:
        raise InputError("init has the weights of one pair, so it cannot start a population")
    flags = config.flags["learner"]
    changed = {
        flags[name] for name, value in AT_THE_END.items() if getattr(settings, name) != value
    }
    return replace(
        config,
        learner=settings.model_copy(update=AT_THE_END).in_cycles(society.generations),
        origins=config.origins | dict.fromkeys(changed, "preset"),
        overruled=frozenset(changed),
        notes=(*config.notes, *[TAKES_ALL_STEPS] * bool(changed)),
    )


def _encoder_needed(request: Request, learner: str) -> tuple[Values, list[str]]:
    """Where `observation` has changed what the objects are, only another encoder can read them."""
    objects = request.game.declare().objects
    if objects == request.game_for_preset.declare().objects or "encoder" in request.values:
        return {}, []
    settings = learner_settings(learner)
    if not settings.preset_file:
        return {}, []
    preset = preset_of(settings, request.first.preset, [request.game], request.networks)
    encoder = preset.get("encoder", settings.model_fields["encoder"].default)
    return {"encoder": encoder}, [f"The encoder is {encoder}, which reads these objects."]


def _unknown_setting(name: str, game_id: str, learner: str, known: list[str]) -> InputError:
    is_for_teams = learner_settings(learner).is_for_teams
    kin = {
        each: spec for each, spec in LEARNERS.items() if spec.settings.is_for_teams == is_for_teams
    }
    if takers := [each for each, spec in kin.items() if name in spec.settings.model_fields]:
        return InputError(
            f"the learner {learner} has no setting {name}; drop it, or use a learner that has "
            f"it: {', '.join(takers)}"
        )
    return unknown_name(f"setting for {game_id} with {learner}:", name, known)
