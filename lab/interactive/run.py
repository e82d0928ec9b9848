"""Open a run, to talk to its agents and to look at what it stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from emcom.agents import TeamLearner
from emcom.agents.tensors.devices import pick_device
from emcom.agents.tensors.generators import own_generators, torch_threads
from emcom.envs import Pair
from emcom.envs.log import episode_log
from emcom.envs.partners import MixedPair
from emcom.envs.rounds import SPLITS, Split
from emcom.envs.teams.rollout import Player
from emcom.envs.teams.turn_log import turn_log
from emcom.metrics.errors import InputError, unknown_name

from ..runs.config import Config
from ..runs.evaluation.evaluate import MAX_ROUNDS
from ..runs.evaluation.policy import speaker_policy
from ..runs.folder import inputs
from ..runs.folder.run_folder import RunFolder
from ..runs.tasks import playing, team_exams
from ..runs.training.packed import open_run
from ..runs.training.players import load_population, load_team
from ..storage.checkpoints import load_checkpoint
from ..sweeps.folder import SweepFolder
from . import showing
from .talking import Conversation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load(
    run: str | PathLike[str],
    step: int | None = None,
    *,
    speaker: int = 0,
    listener: int = 0,
    device: str = "cpu",
    **moved: Any,
) -> "Run":
    """A run's agents at its best checkpoint, with all that the run stored.

    Args:
        step: take the snapshot at this step instead.
        speaker: in a population, which speaker to take, counted from 0.
        listener: which listener. The stored log and summary are those of the first of each.
        moved: where files of the run now lie, such as `data_dir`, and parts that cannot be found
            by name, such as a notebook's `network`.
    """
    folder = open_run(run)
    if SweepFolder(folder.path).sweep_file.exists():
        raise InputError(f"{run} is a sweep; give one of its runs, from {folder.path / 'runs'}")
    inputs.refuse_other_changes(folder, moved)
    folder = folder if step is None else folder.home.snapshot(step)
    folder.checkpoint()
    for role, number in {"speaker": speaker, "listener": listener}.items():
        count = 1 if folder.is_snapshot or not number else _agents(folder, role)
        if not isinstance(number, int | np.integer) or not 0 <= number < count:
            known = f"they are 0 to {count - 1}" if count > 1 else f"it has only {role} 0"
            raise InputError(f"{folder.path} has no {role} {number!r}; {known}")
    return Run(folder, (speaker, listener), device, moved)


def _agents(folder: RunFolder, role: str) -> int:
    settings = folder.settings()
    return settings.get(f"society_{role}s", settings.get(f"{role}s", 1))


class Run:
    """What `load` returns. It shows as a table in Jupyter, and serves wherever a run's path does.

    The agents and the game's data are loaded when they are first needed.
    """

    def __init__(
        self, folder: RunFolder, seats: tuple[int, int], device: str, moved: dict[str, Any]
    ) -> None:
        self._folder = RunFolder(folder.path.absolute())
        self._seats, self._device, self._moved = seats, device, moved

    def say(self, objects: Any, distractors: Any = None, *, sample: bool = False) -> list[Any]:
        """The speaker's message, as its content symbols or its real numbers.

        Args:
            objects: the object, such as (1, 2). In a set game, the targets: vectors, raw rows of
                the table, images, paths of images, or names such as "red circle".
            distractors: in a set game, the objects that the targets are to be told from. A
                speaker that sees only the target needs none.
            sample: draw the message with torch's generator, instead of taking the likeliest.
        """
        with torch_threads(self._config.run.threads):
            return self._conversation.say(objects, distractors, sample)

    def hear(self, message: Any, objects: Any = None) -> Any:
        """The listener's likeliest guess, given a message that no noise has touched.

        It is the object's attributes as a tuple; or, where the listener picks one of `objects`,
        its index; or, where it labels them, a list of True and False; or, where it gives a row's
        values, a list of those as the agents see them.
        """
        with torch_threads(self._config.run.threads):
            return self._conversation.hear(message, objects)

    def policy(self, objects: Any = None) -> tuple[list[list[Any]], np.ndarray]:
        """The distinct messages, and a row of their probabilities for each object.

        They are exact for a channel of up to 100,000 messages. Otherwise, and for `sb3-ppo`, they
        are shares of 100 draws for each object, with a warning.

        Args:
            objects: several, each as `say` takes one. By default all of the game's, in order.
        """
        with torch_threads(self._config.run.threads):
            rounds = self._conversation.rounds_about(objects)
            messages, chances = speaker_policy(self.game, self.pair, rounds)
        said = zip(messages.tolist(), self.game.channel.lengths(messages), strict=True)
        return [message[:length] for message, length in said], chances

    def corpus(
        self, rounds: int = 10_000, split: Split = "train", sample: bool = False, seed: int = 0
    ) -> pd.DataFrame:
        """Newly dealt rounds as the pair plays them, with the channel's noise, in the log format.

        In a game of several turns they are episodes, with a row for each message.

        Args:
            split: train, val or test. The test split has the unseen objects too.
            sample: draw the messages, instead of taking the likeliest.
            seed: runs on the same game are dealt the same rounds for the same seed.
        """
        if split not in SPLITS:
            raise unknown_name("split", str(split), SPLITS)
        if not isinstance(rounds, int | np.integer) or not 1 <= rounds <= MAX_ROUNDS:
            raise InputError(f"cannot play {rounds!r} rounds; give 1 to {MAX_ROUNDS:,}")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"the seed is {seed!r}; give a whole number, 0 or more")
        if self._config.has_turns:
            with self._seeded(seed):
                episodes = team_exams.play(
                    self.game, self._team, rounds, split, sample=sample, seed=seed
                )
            return turn_log(self.game, self._config.run.env, episodes)
        game, pair, rng = self.game, self.pair, np.random.default_rng(seed)
        dealt = game.exam(rng, rounds, split)
        if len(dealt) < rounds:  # An exam may round down, to have each object equally often.
            dealt = game.exam(rng, rounds + len(game.concept_names), split)
        if len(dealt) < rounds:
            dealt = game.deal(rng, rounds, split)
        dealt = dealt[rng.permutation(len(dealt))[:rounds]]
        batches = playing.in_batches(game, dealt, rng, playing.by_attribute(self._config))
        with self._seeded(seed):
            played = playing.play(
                game, pair, batches, sample, lambda said, _: game.channel.deliver(said, rng)
            )
        return episode_log(game, self._config.run.env, played, self.step)

    def players(self, sample: bool = False, seed: int = 0) -> dict[str, Player]:
        """In a game of several turns, each agent as a player for `emcom.envs.rollout`.

        They make their likeliest moves, or with `sample` draw them from that seed.
        """
        return self._team.players(np.random.default_rng(seed) if sample else None)

    def plot(self, kind: str = "curves") -> "Figure":
        """A Matplotlib figure.

        Args:
            kind: "curves" for all learning curves, a column of `history` for one of them, "mis"
                for the MIS matrix, or "snapshots" for the language's change over its snapshots.
        """
        return showing.figure(self._folder, kind)

    @property
    def path(self) -> Path:
        """The run's folder, or the snapshot's."""
        return self._folder.path

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, as config.toml has it."""
        return self._folder.settings()

    @property
    def summary(self) -> dict[str, Any]:
        """What `train` returned. For a snapshot too, it is about the whole run."""
        return self._folder.home.summary()

    @property
    def step(self) -> int:
        """The step at which the agents had these weights."""
        if self._folder.is_snapshot:
            return int(self.path.name)
        return (self.summary if self._folder.finished else self._progress())["best_step"]

    @property
    def snapshots(self) -> list[int]:
        """The steps that `load` can take."""
        return list(self._folder.home.snapshots())

    @property
    def history(self) -> pd.DataFrame:
        """A row for each validation of the whole run, or of as much as has been trained."""
        return showing.stored_history(self._folder.home)

    @property
    def log(self) -> pd.DataFrame:
        """The stored test rounds, or a snapshot's validation rounds."""
        return showing.stored_log(self._folder)

    @property
    def game(self) -> Any:
        """The game that the run trained on."""
        return self._config.game

    @cached_property
    def pair(self) -> Pair:
        """The agents, which play whole batches of `Rounds`."""
        agents = load_population(self.path, None, self._device, **self._moved)
        speaker, listener = self._seats
        return MixedPair(agents.speakers[speaker], agents.listeners[listener])

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run of {self.settings['env']} at step {self.step:,}: {self.path}>"

    def _repr_html_(self) -> str:
        return showing.as_page(self._folder, self.step)

    @cached_property
    def _config(self) -> Config:
        return inputs.checked(self._folder, self._folder.config(**self._moved))

    @cached_property
    def _team(self) -> TeamLearner:
        return load_team(self._folder, self._device, self._moved)[1]

    @cached_property
    def _conversation(self) -> Conversation:
        return Conversation(self.game, self.pair)

    def _progress(self) -> dict[str, Any]:
        return load_checkpoint(self._folder.home.checkpoint())["progress"]

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        with (
            own_generators(pick_device(self._device), seed),
            torch_threads(self._config.run.threads),
        ):
            yield
