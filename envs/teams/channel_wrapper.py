"""Give the agents of any PettingZoo parallel environment a channel."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper

from emcom.metrics.errors import InputError

from ..actions import checked_actions
from ..rules import MessageLength, VocabSize
from ..settings import Settings

Hearing = Mapping[Any, Collection[Any]]


class _Sizes(Settings):
    vocab_size: VocabSize
    message_length: MessageLength


def with_channel(
    env: ParallelEnv, vocab_size: int, message_length: int = 1, hears: Hearing | None = None
) -> ParallelEnv:
    """The same environment, in which each agent also says a message at every step.

    An action becomes `{"action": ..., "message": ...}`, and an observation
    `{"observation": ..., "messages": ...}`. A message arrives in the observation that its step
    returns, so it can sway the next action. `messages` has a row for each agent that this one
    hears, in the order of `possible_agents`. A row holds `vocab_size` where nothing arrived.

    Args:
        hears: for each agent, those whose messages reach it. One that is left out hears nobody.
            By default each hears all the others.
    """
    return WithChannel(env, vocab_size, message_length, hears)


class WithChannel(BaseParallelWrapper):
    def __init__(
        self, env: ParallelEnv, vocab_size: int, message_length: int, hears: Hearing | None
    ) -> None:
        check_parallel(env)
        if hasattr(env, "senders_of"):
            raise InputError("this environment has a channel already; wrap it only once")
        super().__init__(env)
        sizes = _Sizes(vocab_size=vocab_size, message_length=message_length)
        self.vocab_size, self.message_length = sizes.vocab_size, sizes.message_length
        self.senders_of = _senders(list(env.possible_agents), hears)
        """For each agent, those of the rows of its `messages`."""
        self.last_moves: dict[str, tuple[Any, Any]] = {}
        """Each agent's last action and message, for `RecordEpisodes`."""
        self._message_space = spaces.MultiDiscrete([self.vocab_size] * self.message_length)
        self.observation_spaces, self.action_spaces = {}, {}
        for agent, senders in self.senders_of.items():
            shape = max(1, len(senders)), self.message_length
            heard = spaces.MultiDiscrete(np.full(shape, self.vocab_size + 1))
            said = spaces.MultiDiscrete(self._message_space.nvec)
            seen = {"observation": env.observation_space(agent), "messages": heard}
            self.observation_spaces[agent] = spaces.Dict(seen)
            self.action_spaces[agent] = spaces.Dict(action=env.action_space(agent), message=said)

    def observation_space(self, agent: Any) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        observations, infos = checked_reset(self.env, seed, options=options)
        return self._with_messages(observations, {}), self._with_masks(observations, infos)

    def step(self, actions: dict[Any, Any]) -> tuple[dict, dict, dict, dict, dict]:
        said, own = {}, {}
        for agent, action in actions.items():
            if not (isinstance(action, Mapping) and "action" in action):
                raise InputError(
                    f"the action of {agent} is {action!r:.60}; with a channel, give "
                    "{'action': ..., 'message': ...}"
                )
            own[agent], message = action["action"], action.get("message")
            if message is not None and agent in self.env.agents:
                symbols, who = [np.atleast_1d(message)], f"{agent} message"
                (said[agent],) = checked_actions(symbols, self._message_space, who, 1)
        self.last_moves = {str(a): (own[a], said.get(a)) for a in own if a in self.env.agents}
        observations, rewards, ends, cuts, infos = self.env.step(own)
        heard = self._with_messages(observations, said)
        return heard, rewards, ends, cuts, self._with_masks(observations, infos)

    def _with_messages(self, observations: dict, said: dict[Any, np.ndarray]) -> dict:
        silence = [self.vocab_size] * self.message_length

        def heard(agent: Any) -> np.ndarray:
            rows = [said.get(sender, silence) for sender in self.senders_of[agent]]
            return np.array(rows or [silence], np.int64)

        return {
            key: {"observation": seen, "messages": heard(key)} if key in self.senders_of else seen
            for key, seen in observations.items()
        }

    def _with_masks(self, observations: dict, infos: dict) -> dict:
        """An info's mask is one that `action_space(agent).sample` takes."""
        masks = {a: mask_in(observations.get(a), infos.get(a)) for a in self.senders_of}
        free = (np.ones(self.vocab_size, np.int8),) * self.message_length
        return infos | {
            agent: infos.get(agent, {}) | {"action_mask": {"action": mask, "message": free}}
            for agent, mask in masks.items()
            if mask is not None
        }


def mask_in(observation: Any, info: Any) -> Any:
    """PettingZoo has two places for an action mask."""
    holders = (each for each in (observation, info) if isinstance(each, Mapping))
    return next((each["action_mask"] for each in holders if "action_mask" in each), None)


def checked_reset(env: Any, seed: int | None, **options: Any) -> tuple[dict, dict]:
    result = env.reset(seed=seed, **options)
    if not (isinstance(result, tuple) and len(result) == 2):
        raise InputError("the environment's reset must return the observations and the infos")
    return result


def check_parallel(env: Any) -> None:
    if isinstance(env, AECEnv):
        raise InputError(
            "this is an AEC environment; give its parallel_env, or convert it with "
            "pettingzoo.utils.conversions.turn_based_aec_to_parallel"
        )
    if not isinstance(env, ParallelEnv):
        raise InputError(f"a {type(env).__name__} is no PettingZoo parallel environment; give one")
    if not getattr(env, "possible_agents", None):
        raise InputError(
            "this environment has no possible_agents, so there is no telling who may speak; list "
            "every agent that can appear there"
        )


def _senders(agents: list[Any], hears: Hearing | None) -> dict[Any, list[Any]]:
    if hears is None:
        return {agent: [other for other in agents if other != agent] for agent in agents}
    if not isinstance(hears, Mapping):
        raise InputError("hears must be a dict, from each agent to a list of those that it hears")
    lists = {a: [each] if isinstance(each, str | int) else list(each) for a, each in hears.items()}
    for name in (*lists, *(sender for senders in lists.values() for sender in senders)):
        if name not in agents:
            raise InputError(f"hears names {name!r}, and the agents are {agents}")
    return {agent: [other for other in agents if other in lists.get(agent, ())] for agent in agents}
