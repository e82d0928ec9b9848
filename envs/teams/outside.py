"""Any PettingZoo parallel environment as a game: many copies of it, stepped one after another."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from pettingzoo import ParallelEnv
from pydantic import Field

from emcom.metrics.errors import InputError

from ..parts import find_part, part_title
from ..rounds import Split
from .channel_wrapper import check_parallel, checked_reset, mask_in
from .seats import Seat, check_seats, flattened, is_relaxed
from .team_game import Copies, Cue, TeamGame


class PettingZooGame(TeamGame):
    """A subclass makes the environment, and says where its messages are."""

    most_at_once: ClassVar[int] = 256

    def make_env(self, **options: Any) -> ParallelEnv:
        raise NotImplementedError

    def can_render(self) -> bool:
        return True

    def seen_in(self, agent: str, observation: Any, info: Any) -> tuple[Any, Any]:
        """The view and the action mask, without any message."""
        raise NotImplementedError

    def action_for(self, agent: str, action: Any, message: np.ndarray | None) -> Any:
        """What the environment's `step` takes."""
        raise NotImplementedError

    def check_delivery(self, observations: dict[Any, Any], said: dict[str, np.ndarray]) -> None:
        """Refuse an environment whose messages do not arrive as `rollout` delivers them."""

    @cached_property
    def example(self) -> Any:
        return self.make_env()

    @cached_property
    def ids(self) -> dict[str, Any]:
        """What the environment calls each agent, which need not be text."""
        ids = {str(agent): agent for agent in self.example.possible_agents}
        if len(ids) < len(self.example.possible_agents):
            raise InputError("two of the environment's possible_agents have one name; rename one")
        return ids

    @cached_property
    def _pool(self) -> list[ParallelEnv]:
        return [self.example]

    def begin(self, rng: np.random.Generator, count: int, split: Split, repeats: int = 1) -> Copies:
        """This ends any batch that is under way, since the copies are kept and used again."""
        pool, seeds = self._pool, rng.integers(2**31, size=count).repeat(repeats).tolist()
        pool += [self.make_env() for _ in range(len(seeds) - len(pool))]
        if len({id(env.unwrapped) for env in pool}) < len(pool):
            raise InputError(
                "the function returned one environment twice; make a new one each time"
            )
        return Environments(self, pool[: len(seeds)], seeds)

    def begin_shown(self, rng: np.random.Generator) -> Copies:
        env = self.make_env(render_mode="rgb_array") if self.can_render() else self.make_env()
        return Environments(self, [env], [int(rng.integers(2**31))])


class OutsideGame(PettingZooGame):
    function: str = Field("", exclude=True)
    vocab_size: Annotated[int, Field(ge=0, le=10_000)] = 0
    """Give all agents a channel of this many symbols; 0 leaves the environment as it is."""
    message_length: Annotated[int, Field(ge=1, le=100)] = 1
    """Symbols in each message of that channel."""
    max_turns: Annotated[int, Field(ge=1, le=10_000)] = 500
    """End an episode after this many steps, if the environment has not."""

    family: ClassVar[str] = "outside"

    @property
    def turns(self) -> int:
        return self.max_turns

    @cached_property
    def is_wrapped(self) -> bool:
        """Whether the function gave it a channel, by `with_channel`."""
        return hasattr(self.example, "senders_of")

    @property
    def symbols(self) -> int:
        return self.example.message_length if self.is_wrapped else self.message_length

    @cached_property
    def seats(self) -> dict[str, Seat]:
        if self.is_wrapped and self.vocab_size:
            raise InputError("this environment has a channel already, so drop vocab_size")
        seats = {name: self._seat(name, agent) for name, agent in self.ids.items()}
        check_seats(seats)
        return seats

    def idle_settings(self) -> dict[str, str]:
        return {} if self.vocab_size else {"message_length": "vocab_size is 0"}

    def implied_settings(self) -> list[str]:
        hint = "No agent hears another. --vocab-size N gives them a channel, as with_channel does."
        can_add = len(self.seats) > 1 and not self.is_wrapped
        return [hint] if can_add and not self.has_channel else []

    def fingerprint(self) -> dict[str, Any]:
        return {"agents": {name: repr(seat) for name, seat in self.seats.items()}}

    def make_env(self, **options: Any) -> ParallelEnv:
        title = part_title(self.function)
        try:
            inspect.signature(self._maker).bind(**options)
        except TypeError as error:
            raise InputError(f"{title} must need no arguments, and is {error}") from None
        env = self._maker(**options)
        check_parallel(env)
        if isinstance(getattr(env.unwrapped, "game", None), TeamGame):
            raise InputError(f"{title} returns a game of emcom's own; give its id as env instead")
        return env

    def can_render(self) -> bool:
        modes = getattr(self.example, "metadata", {}).get("render_modes", ())
        try:
            inspect.signature(self._maker).bind(render_mode="rgb_array")
        except TypeError:
            return False
        return "rgb_array" in modes

    def seen_in(self, agent: str, observation: Any, info: Any) -> tuple[Any, Any]:
        if not self.is_wrapped:
            return observation, mask_in(observation, info)
        mask = mask_in(None, info)
        return observation["observation"], None if mask is None else mask["action"]

    def action_for(self, agent: str, action: Any, message: np.ndarray | None) -> Any:
        return {"action": action, "message": message} if self.is_wrapped else action

    def check_delivery(self, observations: dict[Any, Any], said: dict[str, np.ndarray]) -> None:
        if not self.is_wrapped:
            return
        for name, agent in (pair for pair in self.ids.items() if pair[1] in observations):
            for row, sender in enumerate(self.seats[name].hears):
                heard = observations[agent]["messages"][row]
                if sender in said and not np.array_equal(heard, said[sender]):
                    raise InputError(
                        "a wrapper changes the messages on their way, which emcom's learners would "
                        "pass over; make with_channel the last wrapper"
                    )

    @cached_property
    def _maker(self) -> Callable[..., Any]:
        return find_part(self.function, "env", {})

    def _seat(self, name: str, agent: Any) -> Seat:
        env = self.example
        view, action = env.observation_space(agent), env.action_space(agent)
        if not self.is_wrapped:
            others = tuple(other for other in self.ids if other != name and self.vocab_size)
            return Seat(view, action, self.vocab_size if others else 0, others)
        if not all(isinstance(space, spaces.Dict) for space in (view, action)):
            raise InputError("a wrapper hides the channel's spaces; make with_channel the last one")
        is_heard = any(agent in senders for senders in env.senders_of.values())
        senders = tuple(map(str, env.senders_of[agent]))
        return Seat(view["observation"], action["action"], env.vocab_size * is_heard, senders)


class Environments(Copies):
    def __init__(self, game: PettingZooGame, envs: list[Any], seeds: list[int]) -> None:
        self.game, self.envs = game, envs
        self._latest = [checked_reset(e, seed) for e, seed in zip(envs, seeds, strict=True)]
        self._acts: dict[str, np.ndarray] = {}
        self.live = np.array([bool(env.agents) for env in envs])
        if not self.live.all():
            raise InputError("the environment has no agents after reset; set its `agents` there")

    def cue(self, agent: str) -> Cue | None:
        seat, own = self.game.seats[agent], self.game.ids[agent]
        present = self.live & np.array([own in env.agents for env in self.envs])
        if not present.any():
            return None
        seen = [self._seen(agent, self._latest[row]) for row in np.flatnonzero(present)]
        # Those that are absent get another's view, which nothing reads.
        views, masks = zip(*(seen[place] for place in present.cumsum() - 1), strict=True)
        mask = _stacked_masks(agent, seat, masks)
        acts = present & (seat.action is not None)
        if mask is not None:
            parts = np.split(mask, np.cumsum(seat.options)[:-1], axis=1)
            acts &= np.all([part.any(axis=1) for part in parts], axis=0)
        view, self._acts[agent] = _stacked_views(agent, seat.view, views), acts
        return Cue(view, present, acts, present & (seat.vocabulary > 0), mask)

    def advance(self, actions: dict[str, Any], said: dict[str, Any]) -> dict[str, np.ndarray]:
        game, count = self.game, len(self.envs)
        rewards = {agent: np.zeros(count) for agent in game.seats}
        symbols = {agent: _as_symbols(each, game.symbols) for agent, each in said.items()}
        moves = {agent: self._taken(agent, actions.get(agent)) for agent in game.seats}
        for row in np.flatnonzero(self.live).tolist():
            env = self.envs[row]
            here = [(name, own) for name, own in game.ids.items() if own in env.agents]
            spoken = {name: symbols[name][row] for name, _ in here if name in symbols}
            step = {own: game.action_for(a, moves[a][row], spoken.get(a)) for a, own in here}
            observations, paid, ends, cuts, infos = env.step(step)
            _check_ends(env, ends, cuts)
            game.check_delivery(observations, spoken)
            self._latest[row] = observations, infos
            for name, own in game.ids.items():
                rewards[name][row] = _as_number(paid.get(own, 0.0))
        if not np.isfinite(list(rewards.values())).all():
            raise InputError("the environment gave a reward that is not a finite number")
        self.turn += 1
        self.live = self._have_agents() & (self.turn < game.turns)
        return rewards

    def outcome(self) -> dict[str, np.ndarray]:
        return {"cut_short": self._have_agents()}

    def picture(self, episode: int) -> np.ndarray | None:
        env = self.envs[episode]
        return env.render() if getattr(env, "render_mode", None) == "rgb_array" else None

    def _have_agents(self) -> np.ndarray:
        return np.array([bool(env.agents) for env in self.envs])

    def _seen(self, agent: str, latest: tuple[dict, dict]) -> tuple[Any, Any]:
        own, (observations, infos) = self.game.ids[agent], latest
        if own not in observations:
            raise InputError(f"{agent} is among the environment's agents, but got no observation")
        return self.game.seen_in(agent, observations[own], infos.get(own))

    def _taken(self, agent: str, actions: np.ndarray | None) -> Any:
        """A parallel environment wants an action even from an agent that has no legal one."""
        seat, count = self.game.seats[agent], len(self.envs)
        if seat.action is None:
            return [None] * count
        taken = seat.action_of(np.zeros((count, len(seat.options) + seat.reals)))
        if actions is not None:
            taken[self._acts[agent]] = actions[self._acts[agent]]
        return taken


def _as_symbols(messages: np.ndarray, length: int) -> np.ndarray:
    if not is_relaxed(messages):
        return messages
    return messages.reshape(len(messages), length, -1).argmax(axis=2)


def _as_number(reward: Any) -> float:
    try:
        return float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise InputError(f"the environment gave the reward {reward!r:.60}; give a number") from None


def _has_only_options(space: Any, values: Any) -> bool:
    """Whether each discrete value is one of its space. Real ones often stray, and do no harm."""
    if isinstance(space, spaces.Dict):
        return all(_has_only_options(part, values[key]) for key, part in space.items())
    if isinstance(space, spaces.Tuple):
        return all(map(_has_only_options, space, values))
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return True
    sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return bool(((values >= space.start) & (values < space.start + sizes)).all())


def _check_ends(env: Any, ends: dict[Any, bool], cuts: dict[Any, bool]) -> None:
    for agent in env.agents:
        if ends.get(agent) or cuts.get(agent):
            raise InputError(
                f"the environment ended the episode of {agent}, and still lists it in `agents`; "
                "take it out there, as PettingZoo's API asks"
            )


def _stacked_views(agent: str, space: spaces.Space, views: tuple[Any, ...]) -> Any:
    room: Any = create_empty_array(space, len(views))
    try:
        stacked = concatenate(space, views, room)
    except (ValueError, TypeError, KeyError, IndexError):
        stacked = None
    if stacked is None or not _has_only_options(space, stacked):
        raise InputError(f"the observation of {agent} does not fit its space, {space}; mend one")
    if not np.isfinite(flattened(space, stacked)).all():
        raise InputError(f"the observation of {agent} holds a number that is not finite")
    return stacked


def _stacked_masks(agent: str, seat: Seat, masks: tuple[Any, ...]) -> np.ndarray | None:
    if all(mask is None for mask in masks):
        return None
    size = sum(seat.options)
    rows = [np.ones(size) if mask is None else np.hstack(mask) for mask in masks]
    if not size or any(row.shape != (size,) for row in rows):
        raise InputError(
            f"the action mask of {agent} does not have a value for each option of {seat.action}"
        )
    return np.array(rows, dtype=bool)
