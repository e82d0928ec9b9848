"""The face behind `gymnasium.make_vec`: many copies of one seat, dealt and scored as a batch."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from emcom.metrics.errors import InputError, unknown_name

from ..actions import check_step_limit, checked_actions
from ..observations import concept_names, unbatch
from ..registry import open_game
from ..rendering import RENDER_MODES, render
from ..rounds import Role, Split, View
from .memory import check_copies
from .seat import Seat


@dataclass(frozen=True, eq=False)
class _Batch:
    """Copies that were dealt together. That is all of them, unless seeded or reset apart."""

    rows: np.ndarray
    seat: Seat
    rng: np.random.Generator
    observations: View

    @property
    def is_over(self) -> bool:
        return self.seat.guesses is not None

    def only(self, picked: np.ndarray) -> "_Batch":
        observations = {key: values[picked] for key, values in self.observations.items()}
        return _Batch(self.rows[picked], self.seat.only(picked), self.rng, observations)


class SeatVectorEnv(VectorEnv):
    """Every copy finishes its round on the same step.

    By default the next step only resets, as in Gymnasium's own vector environments. With
    `autoreset_mode="SameStep"` every step plays a round.
    """

    def __init__(
        self,
        game_id: str,
        num_envs: int = 1,
        role: Role = "listener",
        partner: Any = None,
        split: Split = "train",
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        modes = {mode.value: mode for mode in AutoresetMode}
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        if mode not in modes:
            raise unknown_name("autoreset_mode", str(mode), modes)
        check_step_limit("max_episode_steps", max_episode_steps)
        self.game = open_game(game_id, split, render_mode, settings)
        self.seat = Seat(self.game, role, partner)
        check_copies(self.seat.observation_space, num_envs, self.game)
        self.num_envs = num_envs
        self.split = split
        self.render_mode = render_mode
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": 1,
            "autoreset_mode": modes[mode],
        }
        self.single_observation_space = self.seat.observation_space
        self.single_action_space = self.seat.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._truncates = max_episode_steps == 1
        self._batches: list[_Batch] = []
        self._own_generators: dict[int, np.random.Generator] = {}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[View, dict[str, Any]]:
        """One seed serves the whole batch. With a list, each copy is dealt alone, from its own."""
        mask = self._checked_mask((options or {}).get("reset_mask"))
        self._seed(seed.tolist() if isinstance(seed, np.ndarray | np.integer) else seed, mask)
        kept = [b.only(~mask[b.rows]) for b in self._batches if not mask[b.rows].all()]
        self._batches = kept + self._deal(mask)
        return self._observations(), {}

    def step(self, actions: Any) -> tuple[View, np.ndarray, np.ndarray, np.ndarray, dict]:
        mode, count = self.metadata["autoreset_mode"], self.num_envs
        playing = [batch for batch in self._batches if not batch.is_over]
        if not self._batches or (mode == AutoresetMode.DISABLED and playing != self._batches):
            raise InputError("a copy has no round in progress; call reset() first")
        if playing and len(self._batches) > 1:
            actions = checked_actions(actions, self.single_action_space, self.seat.role, count)
        rewards, ended, parts = np.zeros(count), np.zeros(count, dtype=bool), []
        for batch in playing:
            own = actions if len(self._batches) == 1 else actions[batch.rows]
            rounds, guesses = batch.seat.act(own, batch.rng)
            rewards[batch.rows], ended[batch.rows] = batch.seat.payoffs(), True
            accuracy = self.game.accuracy(rounds, guesses)
            concepts = concept_names(self.game, rounds.concept)
            parts.append({"accuracy": accuracy, "concept": concepts, "answer": rounds.answer})
        infos = _with_masks(self._gathered(playing, parts), ended)

        self._batches = playing + self._deal(~ended)
        observations = self._observations()
        if mode == AutoresetMode.SAME_STEP:
            finals = np.array([unbatch(observations, row) for row in range(count)])
            infos = _with_masks({"final_obs": finals, "final_info": infos}, ended)
            self._batches = self._deal(ended)
            observations = self._observations()
        return observations, rewards, ended, ended & self._truncates, infos

    def render(self) -> Any:
        if self.render_mode is None or not self._batches:
            return None
        frames = {}
        for batch in self._batches:
            for place, row in enumerate(batch.rows):
                one = batch.seat.only(slice(place, place + 1))
                frames[row] = render(
                    self.render_mode, self.game, one.rounds, one.received, one.guesses
                )
        return tuple(frames[row] for row in range(self.num_envs))

    def _checked_mask(self, mask: Any) -> np.ndarray:
        if mask is None:
            return np.ones(self.num_envs, dtype=bool)
        mask = np.asarray(mask)
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be an array of {self.num_envs} booleans")
        if not self._batches and not mask.all():
            raise InputError("the first reset() must reset every copy; leave out reset_mask")
        return mask

    def _seed(self, seed: Any, mask: np.ndarray) -> None:
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise InputError(f"there are {len(seed)} seeds for {self.num_envs} copies")
            for row, own in enumerate(seed):
                if mask[row] and own is not None:
                    self._own_generators[row] = seeding.np_random(np.asarray(own).item())[0]
        elif seed is not None:
            super().reset(seed=seed)
            self._own_generators = {r: g for r, g in self._own_generators.items() if not mask[r]}

    def _deal(self, mask: np.ndarray) -> list[_Batch]:
        together = mask.copy()
        together[list(self._own_generators)] = False
        groups = [(np.array([r]), rng) for r, rng in self._own_generators.items() if mask[r]]
        if together.any():
            groups.append((np.flatnonzero(together), self.np_random))
        batches = []
        for rows, rng in groups:
            seat = self.seat if len(rows) == self.num_envs else copy.copy(self.seat)
            seat.start(self.game.deal(rng, len(rows), self.split), rng)
            batches.append(_Batch(rows, seat, rng, seat.observe()))
        return batches

    def _observations(self) -> View:
        parts = [
            batch.observations | {"turn": np.full(len(batch.rows), not batch.is_over, np.int64)}
            for batch in self._batches
        ]
        return self._gathered(self._batches, parts)

    def _gathered(self, batches: list[_Batch], parts: list[View]) -> View:
        """New arrays with a row for each copy, from a part for each batch."""
        if batches and len(batches[0].rows) == self.num_envs:
            return {key: values.copy() for key, values in parts[0].items()}
        whole: View = {}
        for batch, part in zip(batches, parts, strict=True):
            for key, values in part.items():
                if key not in whole:
                    whole[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
                whole[key][batch.rows] = values
        return whole


def _with_masks(infos: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Add the masks by which Gymnasium says which copies have each entry."""
    return infos | {f"_{key}": mask.copy() for key in infos}
