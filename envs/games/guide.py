"""Guide: a walker on a grid must reach a goal that only the guide can see."""

from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from PIL import Image, ImageDraw
from pydantic import Field

from ..rounds import Split
from ..teams.episodic_game import EpisodicGame, State
from ..teams.seats import Seat

MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
"""Stay, up, down, left and right, as changes of row and column."""
_PIXELS = 280


class Guide(EpisodicGame):
    """A step is two turns: the guide says a symbol, and then the walker moves."""

    size: Annotated[int, Field(ge=2, le=64)] = 7
    """Cells along each side. The walker has 2 x (size - 1) moves, enough to cross the grid."""
    vocab_size: Annotated[int, Field(ge=1, le=1_000)] = 5
    """Symbols that the guide can choose from."""

    family: ClassVar[str] = "guide"

    @cached_property
    def seats(self) -> dict[str, Seat]:
        def coordinates(count: int) -> spaces.Box:
            return spaces.Box(0, self.size - 1, (count,), np.int64)

        return {
            "guide": Seat(coordinates(4), vocabulary=self.vocab_size),
            "walker": Seat(coordinates(2), spaces.Discrete(len(MOVES)), hears=("guide",)),
        }

    @property
    def turns(self) -> int:
        return 4 * (self.size - 1)

    def oracle_return(self) -> float:
        return 1.0

    def start(self, rng: np.random.Generator, count: int, split: Split) -> State:
        cells = self.size**2
        return self._states(rng.integers(cells * (cells - 1), size=count))

    def exam(self, rng: np.random.Generator, count: int, split: Split) -> State:
        """Every start with every goal, unless `count` is too few for that."""
        pairs = self.size**2 * (self.size**2 - 1)
        return self.start(rng, count, split) if count < pairs else self._states(np.arange(pairs))

    def is_present(self, state: State, turn: int, agent: str) -> bool:
        return (agent == "guide") == (turn % 2 == 0)

    def view(self, state: State, turn: int, agent: str) -> np.ndarray:
        """The walker's row and column, and for the guide those of the goal before them."""
        return np.hstack([state["goal"], state["walker"]]) if agent == "guide" else state["walker"]

    def advance(self, state: State, turn: int, actions: dict[str, Any]) -> tuple[State, Any, Any]:
        if "walker" not in actions:
            return state, 0.0, False
        place = np.clip(state["walker"] + MOVES.take(actions["walker"], axis=0), 0, self.size - 1)
        state = state | {"walker": place}
        has_arrived = self.won(state)
        return state, has_arrived.astype(float), has_arrived

    def won(self, state: State) -> np.ndarray:
        same = state["walker"] == state["goal"]
        return same[:, 0] & same[:, 1]

    def describe(self, state: dict[str, Any], turn: int) -> str:
        walker, goal = (tuple(state[name].tolist()) for name in ("walker", "goal"))
        return f"walker at {walker}, goal at {goal}"

    def picture(self, state: dict[str, Any], turn: int) -> np.ndarray:
        """The goal is a green square, and the walker a blue disc."""
        side = _PIXELS // self.size
        canvas = Image.new("RGB", (side * self.size + 1,) * 2)
        pen = ImageDraw.Draw(canvas)

        def box(cell: Any, margin: float) -> list[float]:
            return [side * (at + by) for by in (margin, 1 - margin) for at in cell[::-1]]

        for cell in np.ndindex(self.size, self.size):
            pen.rectangle(box(cell, 0), "#f4f4f4", "#c8ccd0")
        pen.rectangle(box(state["goal"], 0.08), "#0a9f4f")
        pen.ellipse(box(state["walker"], 0.2), "#0060a0")
        return np.array(canvas)

    def _states(self, pairs: np.ndarray) -> State:
        """The walker never starts on the goal."""
        cells = self.size**2
        start = pairs % cells
        goal = (start + 1 + pairs // cells) % cells
        places = {"walker": start, "goal": goal}
        return {name: np.stack(np.divmod(at, self.size), axis=1) for name, at in places.items()}
