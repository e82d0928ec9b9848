"""`team-ppo`: PPO (Schulman et al., 2017) for each agent, with its messages among its actions."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from emcom.envs import Episodes
from emcom.envs.teams.episodic_game import States
from emcom.envs.teams.outside import OutsideGame
from emcom.envs.teams.rollout import Player, play_out
from emcom.envs.teams.survey import survey
from emcom.metrics.errors import InputError

from ..learners.optimizers import Trainee, make_optimizer
from ..plugins.learner import TeamLearner
from ..plugins.losses import AgentTrace, LossTerms, TeamTrace
from ..settings.base import LearnerSettings
from ..settings.team import TeamPPOSettings
from ..tensors.memory import ParameterLimit
from ..tensors.objectives import ratio_objective
from . import objectives
from .agent import Agent, Tensors
from .experience import Experience, experience_of
from .judging import critics_values, judge
from .objectives import mean_where
from .playing import Lots, NetworkPlayer, lots_needed
from .team import Runner, Team

Turns = dict[str, list[int]]
_POLICY = ("action", "mean", "log_spread", "message")


class TeamPPO(TeamLearner):
    Settings: ClassVar[type[LearnerSettings]] = TeamPPOSettings
    unsaved: ClassVar[tuple[str, ...]] = ("trainables", "loss_terms")
    settings: TeamPPOSettings
    message_noise: float | None = None
    """If there is any, messages are real vectors in training, and no actions."""

    def build(self) -> None:
        settings, seats = self.settings, self.game.seats
        for name in ("message_entropy", "relative_rates"):
            if np.size(getattr(settings, name)) not in (1, len(seats)):
                raise InputError(f"give {name} one number, or one for each of {', '.join(seats)}")
        if settings.supervised and not survey(self.game).has_answers:
            raise InputError(
                "supervised needs the right answer for each action, and this game has none"
            )
        if survey(self.game).is_zero_sum and (settings.team_reward or settings.select_on != "last"):
            raise InputError(
                "what one agent wins here another loses, so the team's return can neither teach "
                "nor pick a checkpoint; give --no-team-reward --select-on last"
            )
        with ParameterLimit():
            self.team = Team(self.game, settings).to(self.device).eval()
        rates = np.broadcast_to(settings.relative_rates, len(seats)).tolist()
        if len(set(zip(self.agents.values(), rates, strict=True))) > len(self.team.members):
            raise InputError("agents that share their weights must have the same relative_rates")
        parts = self.team.parts().values()
        self.optimizers = [make_optimizer([*p.parameters()], settings, self.device) for p in parts]

    @property
    def agents(self) -> dict[str, Agent]:
        return {name: self.team.agent(name) for name in self.game.seats}

    def players(self, rng: np.random.Generator | None = None) -> dict[str, Player]:
        def player(name: str, agent: Agent) -> Player:
            lots = _as_needed(rng, lots_needed(agent, relaxed=False)) if rng else None
            return NetworkPlayer(name, self.game, self, lots)

        return {name: player(name, agent) for name, agent in self.agents.items()}

    def step(self, number: int) -> dict[str, float]:
        return {name: float(value) for name, value in self.step_for(self, number).items()}

    def step_for(self, runner: Runner, number: int) -> Tensors:
        """Play a batch and learn from it, for each of the runner's seeds."""
        settings, seeds = self.settings, len(runner.learners)
        played = self._play(runner)
        seen = experience_of(self.game, played, settings.supervised)
        advantages, judged = judge(runner, self.game, settings, seen)
        batch = {"agents": self._tensors(seen, advantages), "critics": judged}
        weights = torch.as_tensor(np.stack([each.bonuses(number) for each in runner.learners]))
        work = partial(self._loss, turns=seen.turns, number=number)
        for part in self._minibatches(runner, batch):
            loss, figures = runner.run(work, part, weights.to(self.device))
            loss.sum().backward()
            for trainable in runner.trainables:
                trainable.descend(number)
        returns = played.team_returns.reshape(seeds, -1).mean(axis=1)
        return {"return": torch.as_tensor(returns)} | {k: v.detach() for k, v in figures.items()}

    def bonuses(self, number: int) -> np.ndarray:
        """For each agent, the weights of the entropy of its actions and of its messages."""
        settings, rows = self.settings, np.empty((len(self.game.seats), 2), np.float32)
        rows[:, 0], rows[:, 1] = settings.action_entropy, settings.message_entropy
        return rows * np.float32(settings.entropy_share_at(number))

    def replay(self, team: Team, agents: dict[str, Tensors], turns: Turns) -> dict[str, Tensors]:
        """Each agent's policy at each of its turns, with a gradient."""
        return {name: self._policy(team.agent(name), own)[0] for name, own in agents.items()}

    def _policy(self, agent: Agent, inputs: Tensors, memory: Tensor | None = None) -> Any:
        return agent(inputs, memory, self._exploration)

    @property
    def _exploration(self) -> float:
        return 0.0 if self.settings.supervised else self.settings.exploration

    def _play(self, runner: Runner) -> Episodes:
        settings, game = self.settings, self.game
        starts = settings.rounds_a_batch // settings.repeats
        begun = [e.game.begin(e.rng, starts, "train", settings.repeats) for e in runner.learners]
        players: dict[str, Player] = {}
        for name, agent in self.agents.items():
            lots = self._lots(runner, lots_needed(agent, relaxed=self.message_noise is not None))
            players[name] = NetworkPlayer(
                name, game, runner, lots, self._exploration, self.message_noise
            )
        return play_out(game, States.joined(begun) if begun[1:] else begun[0], players)

    def _lots(self, runner: Runner, size: int) -> Lots:
        """A seed draws all its luck ahead, so that it does not depend on the seeds beside it."""
        # An outside game is never stacked, and rarely takes all its turns.
        if isinstance(self.game, OutsideGame):
            return _as_needed(self.rng, size)
        shape = self.game.turns, self.settings.rounds_a_batch, size
        ahead = np.hstack([each.rng.random(shape, np.float32) for each in runner.learners])
        return lambda turn, count: ahead[turn]

    def _tensors(self, seen: Experience, advantages: dict[str, np.ndarray]) -> dict[str, Tensors]:
        agents = {}
        for name, arrays in seen.agents.items():
            own = {key: torch.as_tensor(each, device=self.device) for key, each in arrays.items()}
            own["acts"], own["speaks"] = own["acts"].float(), own["speaks"].float()
            own["advantages"] = torch.as_tensor(advantages[name][:, seen.turns[name]]).to(
                self.device
            )
            own["log_prob"] = self._log_prob(own, own)
            agents[name] = {key: each for key, each in own.items() if key not in _POLICY}
        return agents

    def _minibatches(self, runner: Runner, batch: Any) -> Iterator[Any]:
        settings, count = self.settings, self.settings.rounds_a_batch
        for _ in range(settings.epochs):
            if settings.minibatches == 1:
                yield batch
                continue
            orders = [n * count + e.rng.permutation(count) for n, e in enumerate(runner.learners)]
            for rows in np.array_split(np.stack(orders), settings.minibatches, axis=1):
                picked = torch.as_tensor(rows.ravel(), device=self.device)
                yield tree_map(partial(torch.index_select, dim=0, index=picked), batch)

    def _log_prob(self, policy: Tensors, own: Tensors) -> Tensor:
        """Of all that the agent drew at each turn, and learns by its advantage."""
        total = torch.zeros_like(own["acts"])
        if "chosen" in own and not self.settings.supervised:
            total = total + own["acts"] * objectives.action_log_prob(policy, own["chosen"])
        if "said" in own and self.message_noise is None:
            total = total + own["speaks"] * objectives.chosen_log_prob(
                policy["message"], own["said"]
            )
        return total

    def _loss(
        self, team: Team, batch: Any, weights: Tensor, turns: Turns, number: int
    ) -> tuple[Tensor, Tensors]:
        agents, places = batch["agents"], {name: n for n, name in enumerate(self.game.seats)}
        policies = self.replay(team, agents, turns)
        loss, figures = weights.new_zeros(()), Tensors()
        for name, own in agents.items():
            bonuses = weights[0, places[name]]
            terms, entropies = self._agent_loss(team.agent(name), policies[name], own, bonuses)
            loss = loss + terms
            figures |= {f"{kind}_entropy/{name}": value for kind, value in entropies.items()}
        added: dict[str, Any] = {}
        if batch["critics"]:
            pairs = zip(critics_values(team, batch["critics"]), batch["critics"], strict=True)
            errors = [((values - own["targets"]).square().mean(2), own) for values, own in pairs]
            added["critic_loss"] = sum(mean_where(each, own["present"]) for each, own in errors)
        if self.settings.losses:
            traces = {n: _trace(team.agent(n), policies[n], agents[n], turns[n]) for n in agents}
            added |= self.loss_terms(TeamTrace(traces, number, self.settings))
        loss = loss + sum(added.values())
        return loss[None], {k: v[None] for k, v in (figures | added | {"loss": loss}).items()}

    def _agent_loss(
        self, agent: Agent, policy: Tensors, own: Tensors, bonuses: Tensor
    ) -> tuple[Tensor, Tensors]:
        settings, acts, speaks = self.settings, own["acts"], own["speaks"]
        for_actions, for_messages = bonuses.unbind()
        moves, advantages = torch.maximum(acts, speaks), own["advantages"]
        if settings.normalize_advantages:
            advantages = objectives.standardized(advantages, moves)
        log_prob = self._log_prob(policy, own)
        gain = ratio_objective(log_prob, own["log_prob"], advantages, settings.clip)
        loss, entropies = gain.new_zeros(()), {}
        if "chosen" in own:
            entropy = objectives.action_entropy(policy)
            entropies["action"] = mean_where(entropy, acts)
            if settings.supervised:
                gain = gain + acts * objectives.action_log_prob(policy, own["chosen"])
            else:
                gain = gain + for_actions * acts * entropy
            if settings.listening_weight and agent.seat.hears:
                deaf, _ = self._policy(agent, own | {"heard": torch.zeros_like(own["heard"])})
                loss = loss + settings.listening_weight * objectives.listening_loss(
                    policy, deaf, acts
                )
        if "said" in own:
            entropy = objectives.entropy_of(policy["message"])
            entropies["message"] = mean_where(entropy, speaks)
            most = settings.entropy_cap * agent.symbols * math.log(agent.seat.vocabulary)
            gain = gain + for_messages * speaks * entropies["message"].clamp(max=most)
            if settings.signalling_weight:
                variety = objectives.signalling_loss(policy["message"], speaks)
                loss = loss + settings.signalling_weight * variety
        return loss - mean_where(gain, moves), entropies

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"losses": self.loss_terms.saved()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.loss_terms.restore(state.get("losses", []))
        super().load_state_dict({name: part for name, part in state.items() if name != "losses"})

    @cached_property
    def loss_terms(self) -> LossTerms:
        return LossTerms(self.settings.losses)

    # With these three, a learner is the `Runner` of its own seed.

    @property
    def learners(self) -> Sequence["TeamPPO"]:
        return [self]

    @cached_property
    def trainables(self) -> list[Trainee]:
        settings, trainees = self.settings, []
        shares = np.broadcast_to(settings.relative_rates, len(self.game.seats)).tolist()
        by_network: dict[Any, float] = dict(zip(self.agents.values(), shares, strict=True))
        for part, optimizer in zip(self.team.parts().values(), self.optimizers, strict=True):
            rate = settings.learning_rate * by_network.get(part, 1.0)
            trainees.append(
                Trainee(part, optimizer, settings.model_copy(update={"learning_rate": rate}))
            )
        return trainees

    def run(self, work: Callable[..., Any], *tensors: Any) -> Any:
        return work(self.team, *tensors)


def _as_needed(rng: np.random.Generator, size: int) -> Lots:
    return lambda turn, count: rng.random((count, size), np.float32)


def _trace(agent: Agent, policy: Tensors, own: Tensors, turns: list[int]) -> AgentTrace:
    logits = policy.get("action", policy.get("mean")), policy.get("message")
    return AgentTrace(turns, own["acts"], own["speaks"], *logits, own["advantages"], agent)
