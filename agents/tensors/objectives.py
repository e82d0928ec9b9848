"""Pure functions that learners build their losses from."""

import torch
from torch import Tensor
from torch.nn import functional

from .mapping import is_mapped

_SHORT_AXIS = 32


def ratio_objective(log_probs: Tensor, old_log_probs: Tensor, gains: Tensor, clip: float) -> Tensor:
    """`gain * pi / pi_old`, to be maximised. With `clip`, PPO's bound (Schulman et al., 2017)."""
    ratio = (log_probs - old_log_probs).exp()
    if not clip:
        return ratio * gains
    return torch.minimum(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains)


def log_softmax_of_short_rows(logits: Tensor) -> Tensor:
    """Over the last axis. A CPU takes many short rows several times faster as columns."""
    return logits.movedim(-1, 0).log_softmax(0).movedim(0, -1)


def log_softmax(logits: Tensor) -> Tensor:
    if is_mapped() and logits.is_cpu and logits.shape[-1] <= _SHORT_AXIS:
        return log_softmax_of_short_rows(logits)
    return logits.log_softmax(-1)


def entropy(logits: Tensor) -> Tensor:
    """Of the softmax over the last axis, in nats."""
    log_probs = log_softmax(logits)
    return -(log_probs.exp() * log_probs).sum(-1)


def log_prob(logits: Tensor, choices: Tensor) -> Tensor:
    return log_softmax(logits).gather(-1, choices.unsqueeze(-1)).squeeze(-1)


def divergence(old_logits: Tensor, logits: Tensor) -> Tensor:
    """KL(old || new) of the softmaxes over the last axis, in nats."""
    old = log_softmax(old_logits)
    return (old.exp() * (old - log_softmax(logits))).sum(-1).clamp(min=0)


def less_other_repeats(rewards: Tensor, repeats: int) -> Tensor:
    """Each reward less the mean of the other plays of its round, which lie next to it."""
    by_round = rewards.unflatten(0, (-1, repeats))
    others = (by_round.sum(dim=1, keepdim=True) - by_round) / (repeats - 1)
    return (by_round - others).flatten(0, 1)


def odds_of_going_on(logits: Tensor) -> Tensor:
    """Each position's log-odds of any content symbol, against symbol 0, which ends a message."""
    return logits[..., 1:].logsumexp(-1) - logits[..., 0]


def expected_length(odds: Tensor) -> Tensor:
    """Content symbols in a message whose positions go on with these log-odds."""
    return functional.logsigmoid(odds).cumsum(-1).exp().sum(-1)


def ending_log_probs(odds: Tensor, goes_on: Tensor, exploration: float, symbols: int) -> Tensor:
    """Of each position's choice to go on or to end, with a share of uniform draws mixed in."""
    chosen = torch.where(goes_on, odds, -odds)
    if not exploration:
        return functional.logsigmoid(chosen)
    by_chance = torch.where(goes_on, symbols - 1, 1) / symbols
    return torch.log((1 - exploration) * chosen.sigmoid() + exploration * by_chance)
