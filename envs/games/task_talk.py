"""Task and Talk (Kottur et al., 2017): two questions and two answers about a hidden object."""

from functools import cached_property
from itertools import permutations
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ..rounds import Split
from ..settings import Seed
from ..teams.episodic_game import EpisodicGame, State
from ..teams.seats import Seat

ATTRIBUTES = ("colour", "shape", "style")
VALUES = (
    *("red", "green", "blue", "purple"),
    *("square", "triangle", "circle", "star"),
    *("dotted", "solid", "filled", "dashed"),
)
TASKS = np.array(list(permutations(range(3), 2)))
OBJECTS = np.array(list(np.ndindex(4, 4, 4)))
_HELD_OUT, _GUESSING_TURN = 13, 4
_WIN, _LOSS = 1.0, -10.0
Vocabulary = Annotated[int, Field(ge=1, le=1_000)]


class TaskTalk(EpisodicGame):
    question_vocab: Vocabulary = 3
    """Symbols that the questioner can choose from."""
    answer_vocab: Vocabulary = 4
    """Symbols that the answerer can choose from."""
    answerer_memory: bool = False
    """The answerer remembers the first exchange."""
    data_seed: Seed = 0
    """Seed of which 13 of the 64 objects are held out."""

    family: ClassVar[str] = "task-and-talk"

    @cached_property
    def seats(self) -> dict[str, Seat]:
        guess, things = spaces.MultiDiscrete([len(VALUES)] * 2), spaces.MultiDiscrete([4, 4, 4])
        return {
            "questioner": Seat(
                spaces.Discrete(len(TASKS)), guess, self.question_vocab, ("answerer",)
            ),
            "answerer": Seat(
                things, None, self.answer_vocab, ("questioner",), remembers=self.answerer_memory
            ),
        }

    @property
    def turns(self) -> int:
        return _GUESSING_TURN + 1

    @cached_property
    def held_out(self) -> np.ndarray:
        """A mask of the objects."""
        return np.random.default_rng(self.data_seed).permutation(len(OBJECTS)) < _HELD_OUT

    def fingerprint(self) -> dict[str, Any]:
        return {"held out": np.flatnonzero(self.held_out).tolist()}

    def start(self, rng: np.random.Generator, count: int, split: Split) -> State:
        return self._states(rng.choice(self._objects(split), count), rng.integers(6, size=count))

    def exam(self, rng: np.random.Generator, count: int, split: Split) -> State:
        """Every task about every object, unless `count` is too few for that."""
        objects = self._objects(split)
        if count < len(objects) * len(TASKS):
            return self.start(rng, count, split)
        return self._states(objects.repeat(len(TASKS)), np.tile(np.arange(6), len(objects)))

    def is_present(self, state: State, turn: int, agent: str) -> bool:
        return (agent == "questioner") == (turn % 2 == 0)

    def acts(self, state: State, turn: int, agent: str) -> bool:
        return turn == _GUESSING_TURN

    def speaks(self, state: State, turn: int, agent: str) -> bool:
        return turn < _GUESSING_TURN

    def view(self, state: State, turn: int, agent: str) -> np.ndarray:
        return state["task" if agent == "questioner" else "object"]

    def answer(self, state: State, turn: int, agent: str) -> np.ndarray:
        return state["answer"]

    def advance(self, state: State, turn: int, actions: dict[str, Any]) -> tuple[State, Any, Any]:
        if turn < _GUESSING_TURN:
            return state, 0.0, False
        state = state | {"guess": actions["questioner"]}
        return state, np.where(self.won(state), _WIN, _LOSS), True

    def won(self, state: State) -> np.ndarray:
        right = state["guess"] == state["answer"]
        return right[:, 0] & right[:, 1]

    def is_unseen(self, state: State) -> np.ndarray:
        return state["unseen"]

    def describe(self, state: dict[str, Any], turn: int) -> str:
        thing = " ".join(VALUES[4 * place + value] for place, value in enumerate(state["object"]))
        task = " and ".join(ATTRIBUTES[place] for place in TASKS[state["task"]])
        guess = " and ".join(VALUES[value] for value in state["guess"])
        return f"object: {thing}; task: {task}" + f"; guess: {guess}" * (turn > _GUESSING_TURN)

    def _objects(self, split: Split) -> np.ndarray:
        return np.flatnonzero(~self.held_out | (split == "test"))

    def _states(self, objects: np.ndarray, tasks: np.ndarray) -> State:
        asked = TASKS[tasks]
        return {
            "object": OBJECTS[objects],
            "task": tasks,
            "answer": 4 * asked + OBJECTS[objects[:, None], asked],
            "guess": np.full_like(asked, -1),
            "unseen": self.held_out[objects],
        }
