"""The templates from which a language model's prompts are made."""

from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from jinja2.sandbox import SandboxedEnvironment

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import write_text
from emcom.metrics.io.text_files import read_text

from ..settings.players import PlayerSettings
from .base import Examples, Player, Question, digest
from .scenes import Scenes, check_options
from .words import Spelling

MAX_TEMPLATE_BYTES = 100_000
_BUILT_IN = Path(__file__).with_name("templates")
_NAMES = ("lm.txt", "api-speaker.txt", "api-listener.txt")


def read_templates(folder: str) -> dict[str, str]:
    """The built-in ones, with those that the folder has in their place."""
    own = {name: Path(folder, name) for name in _NAMES if folder and Path(folder, name).is_file()}
    if folder and not own:
        raise InputError(f"{folder} has no template of a prompt; give it {' or '.join(_NAMES)}")
    for file in own.values():
        if file.stat().st_size > MAX_TEMPLATE_BYTES:
            raise InputError(f"{file} is over the limit of {MAX_TEMPLATE_BYTES:,} bytes")
    texts = {name: read_text(own.get(name, _BUILT_IN / name)) for name in _NAMES}
    for name in (name for name, text in texts.items() if not text.strip()):
        raise InputError(f"the template {own[name]} is empty; fill it in, or remove it")
    return {name: "\n".join(text.splitlines()).rstrip() + "\n" for name, text in texts.items()}


def keep_templates(folder: str, target: Path) -> None:
    templates = read_templates(folder)
    target.mkdir(parents=True, exist_ok=True)
    for name, text in templates.items():
        write_text(target / name, text)


class Prompted(Player):
    """A language model, which is shown the examples anew with each question."""

    is_costly = True

    def __init__(
        self, game: Game, role: Role, model: str, settings: PlayerSettings, template: str
    ) -> None:
        super().__init__(game, role)
        self.model, self.settings = model, settings
        self.spelling = Spelling.of(game.channel, settings.syllables)
        if (scenes := Scenes.of(game)) is None:
            raise InputError("a language model plays games on attributes, such as RefGame-v0")
        if role == "listener":
            check_options(game)
        self.scenes = scenes
        self._name, self._source = template, read_templates(settings.prompts)[template]
        self._examples: list[dict[str, Any]] = []

    def study(self, examples: Examples) -> None:
        taught = zip(examples.rounds.speaker["object"], examples.messages, strict=True)
        self._examples = [
            {"meaning": self.scenes.scene(values), "word": self.spelling.word(message)}
            for values, message in taught
        ]

    def identity(self) -> Any:
        return self.model, self._source, self.spelling, self.scenes

    def prompt(self, question: Question, **asked: Any) -> str:
        """The examples have another order in each question, so that none is always last."""
        rng = np.random.default_rng(int(digest(question.key, self._examples), 16))
        examples = [self._examples[place] for place in rng.permutation(len(self._examples))]
        words = {"syllables": self.spelling.syllables, "length": self.spelling.lengths}
        try:
            return self._template.render(examples=examples, **words, **asked)
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise InputError(f"cannot fill in the template {self._name}: {error}") from None

    @cached_property
    def _template(self) -> jinja2.Template:
        templates = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
        return templates.from_string(self._source)
