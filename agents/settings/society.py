"""The settings of populations, resets and generations. This loads without torch."""

import re
from collections.abc import Collection
from functools import cached_property
from statistics import NormalDist
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from emcom.envs import Game
from emcom.envs.rounds import ROLES, Role
from emcom.envs.settings import Seed, Settings, Share
from emcom.metrics.errors import InputError

from .base import CountOrOff, EstimatorSettings, LearnerSettings
from .usage import because

Members = Annotated[int, Field(ge=1, le=100)]
Speeds = Share | tuple[Share, ...]

_ROUNDS_TO_IMITATE_SETS = 1_024
_OF_GENERATIONS = ("imitation_rounds", "imitation_steps", "imitation_messages", "listening_steps")


class SocietySettings(Settings):
    speakers: Members = 1
    """Speakers in the population. At each step one of them plays."""
    listeners: Members = 1
    """Listeners in the population."""
    graph: str = "all"
    """Who meets whom: all, ring, or pairs of a speaker and a listener, as in "0-0 0-1 1-1"."""
    audience: bool = False
    """Every listener that the speaker meets hears each message, instead of a random one."""
    speaker_speed: Speeds = 1.0
    """Chance that a speaker takes its update: one number for all, or one for each."""
    listener_speed: Speeds = 1.0
    """The same for the listeners."""
    speed_spread: Annotated[float, Field(ge=0, le=10)] = 0.0
    """Spread each seat's speeds over a log-normal of this width. None goes above 1."""
    schedule_seed: Seed = 0
    """Seed of who plays and who takes an update at each step."""
    reset_every: CountOrOff = 0
    """Steps after which an agent is replaced by an untrained one; 0 replaces nobody."""
    reset: Literal["listener", "speaker", "both"] = "listener"
    """Who is replaced."""
    stagger_resets: bool = False
    """Replace agents one at a time, evenly spaced, instead of together."""
    reset_optimizers: Literal["replaced", "all"] = "replaced"
    """With all, the agents who stay also get a new optimiser at each reset."""
    generations: Annotated[int, Field(ge=1, le=10_000)] = 1
    """Iterated learning: this many pairs follow each other, and share the steps equally."""
    imitation_rounds: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Rounds in the sample of the last speaker's language that a new speaker imitates.

    Default: 1.3 for each seen object of an attribute game, and otherwise 1,024.
    """
    imitation_steps: CountOrOff | None = None
    """A generation's first steps, in which the new speaker imitates it. Default: a fifth."""
    imitation_messages: Literal["likeliest", "sampled"] = "likeliest"
    """Which of the last speaker's messages go into the sample."""
    listening_steps: CountOrOff | None = None
    """The steps after those, in which only the new listener learns. Default: a tenth."""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for role in ROLES:
            speeds = getattr(self, f"{role}_speed")
            if isinstance(speeds, tuple) and len(speeds) not in (1, self.size(role)):
                raise ValueError(
                    f"{role}_speed has {len(speeds)} values, and {role}s is {self.size(role)}; "
                    "give one for all, or one for each"
                )
        self._check_graph()
        if self.generations > 1 and self.is_population:
            raise ValueError(
                "generations cannot be combined with a population, since a new speaker imitates "
                "the one speaker before it; drop generations, or speakers and listeners"
            )
        if self.generations > 1 and self.reset_every:
            raise ValueError(
                "generations already replace both agents, and a reset would undo what a pupil "
                "has imitated; drop generations or reset_every"
            )
        if self.stagger_resets and 0 < self.reset_every < len(self.mortal):
            raise ValueError(
                f"to replace {len(self.mortal)} agents one at a time, reset_every must be at "
                f"least {len(self.mortal)}"
            )
        return self

    @property
    def is_population(self) -> bool:
        return self.speakers * self.listeners > 1

    @property
    def is_active(self) -> bool:
        """Whether the run is anything but one pair that plays and learns at every step."""
        is_slowed = any(self.speeds(role).min() < 1 for role in ROLES)
        return self.is_population or is_slowed or bool(self.reset_every) or self.generations > 1

    @property
    def mortal(self) -> list[tuple[Role, int]]:
        """The agents that resets replace, in the order of staggered ones."""
        roles = [role for role in ROLES if self.reset in (role, "both")]
        most = max(map(self.size, roles))
        return [(role, index) for index in range(most) for role in roles if index < self.size(role)]

    @property
    def schooling(self) -> int:
        """A generation's steps before both agents learn."""
        return (self.imitation_steps or 0) + (self.listening_steps or 0)

    @cached_property
    def meetings(self) -> list[tuple[int, int]]:
        """Each speaker and listener that meet."""
        speakers, listeners = self.speakers, self.listeners
        if self.graph == "all":
            return [(one, other) for one in range(speakers) for other in range(listeners)]
        if self.graph == "ring":
            places = range(max(speakers, listeners))
            near = {(at % speakers, (at + on) % listeners) for at in places for on in (0, 1)}
            return sorted(near)
        return sorted({(int(a), int(b)) for a, b in re.findall(r"(\d+)-(\d+)", self.graph)})

    def size(self, role: Role) -> int:
        return self.speakers if role == "speaker" else self.listeners

    def speeds(self, role: Role) -> np.ndarray:
        """Quantiles and not draws, so that two populations differ only in their size."""
        count = self.size(role)
        quantiles = [NormalDist().inv_cdf(1 - (index + 0.5) / count) for index in range(count)]
        spread = np.exp(self.speed_spread * np.array(quantiles))
        return np.minimum(1, np.array(getattr(self, f"{role}_speed")) * spread)

    def completed(self, game: Game, steps: int) -> Self:
        """With the defaults of generations, for this game and this many steps in all."""
        if self.generations == 1:
            return self
        length = steps // self.generations
        usual = {
            "imitation_rounds": self.imitation_rounds or _usual_sample(game),
            "imitation_steps": length // 5,
            "listening_steps": length // 10,
        }
        return self.model_copy(update={k: v for k, v in usual.items() if getattr(self, k) is None})

    def check(self, learner: str, settings: LearnerSettings, fixed: Collection[Role]) -> None:
        """Refuse what the learner, or a fixed partner, rules out."""
        if not self.is_active:
            return
        if not isinstance(settings, EstimatorSettings):
            raise InputError(
                f"the learner {learner} keeps its agents to itself, so it takes no populations, "
                "speeds, resets or generations; use gumbel, reinforce or ratio-pg"
            )
        for role in fixed:
            is_replaced = self.generations > 1 or (self.reset_every and (role, 0) in self.mortal)
            if is_replaced or self.size(role) > 1:
                raise InputError(
                    f"the {role} is a fixed partner, which can be neither replaced nor multiplied; "
                    f"let it learn, or keep {role}s at 1 and drop its resets and generations"
                )
        if self.audience and self.listeners > 1 and getattr(settings, "updates_per_batch", 1) > 1:
            raise InputError(
                "with audience the speaker takes one update from all its listeners, so "
                "updates_per_batch must be 1"
            )
        if self.generations > 1:
            self._check_generation(settings.steps // self.generations)

    def check_anyone_learns(self, fixed: Collection[Role]) -> None:
        learning = [role for role in ROLES if role not in fixed]
        if learning and not any(self.speeds(role).any() for role in learning):
            names = " or ".join(f"{role}_speed" for role in learning)
            raise InputError(f"every speed is 0, so nobody would learn; raise {names}")

    def idle_settings(self, steps: int, fixed: Collection[Role]) -> dict[str, str]:
        idle = {f"{role}_speed": f"the {role} is a fixed partner" for role in fixed}
        if not self.is_population:
            idle |= because("there is only one pair", "graph", "speed_spread")
            if all(speed in (0, 1) for role in ROLES for speed in self.speeds(role)):
                idle |= because("nothing in the schedule is left to chance", "schedule_seed")
        if self.listeners == 1:
            idle |= because("there is only one listener", "audience")
        if len(self.mortal) == 1:
            idle |= because("only one agent is replaced", "stagger_resets")
        if not self.reset_every:
            idle |= because("reset_every is 0", "reset", "stagger_resets", "reset_optimizers")
        elif self.reset_every // (len(self.mortal) if self.stagger_resets else 1) >= steps:
            idle |= because(f"the run ends after {steps:,} steps, before any reset", "reset_every")
        if self.generations == 1:
            idle |= because("generations is 1", *_OF_GENERATIONS)
        elif not self.imitation_steps:
            idle |= because("imitation_steps is 0", "imitation_rounds", "imitation_messages")
        return idle

    def _check_graph(self) -> None:
        if not re.fullmatch(r"all|ring|\s*(\d{1,9}-\d{1,9}([\s,]+|$))+", self.graph):
            raise ValueError(
                f'graph cannot be {self.graph[:200]!r}; give all, ring, or pairs such as "0-0 0-1 '
                "1-1\", each of a speaker's and a listener's number"
            )
        for role, named in zip(ROLES, zip(*self.meetings, strict=True), strict=True):
            if max(named) >= self.size(role):
                raise ValueError(
                    f"graph names {role} {max(named)}, but {role}s is {self.size(role)}, and they "
                    "count from 0"
                )
            if alone := set(range(self.size(role))) - set(named):
                raise ValueError(f"in this graph {role} {min(alone)} meets nobody; give it a pair")
        if (0, 0) not in self.meetings:
            raise ValueError(
                "graph must have the pair 0-0, which the run's log and `emcom evaluate` show; "
                "number the agents so that those two meet"
            )

    def _check_generation(self, length: int) -> None:
        if self.schooling >= length:
            raise InputError(
                f"each of {self.generations:,} generations has {length:,} steps, and after "
                f"imitation_steps {self.imitation_steps} and listening_steps "
                f"{self.listening_steps} none is left to play; raise steps, which counts all "
                "generations together"
            )


def _usual_sample(game: Game) -> int:
    """It misses about a quarter of the attribute objects, which a pupil then has to infer."""
    if game.declare().speaker.kind != "attributes":
        return _ROUNDS_TO_IMITATE_SETS
    trained = game.trained_concepts()
    concepts = len(game.concept_names) if trained is None else int(trained.sum())
    return min(round(1.3 * concepts), 100_000)
