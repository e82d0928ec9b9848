"""Pure functions that learners build their losses from."""

import torch
from torch import Tensor

from .mapping import is_mapped

_SHORT_AXIS = 32


def ratio_objective(log_probs: Tensor, old_log_probs: Tensor, gains: Tensor, clip: float) -> Tensor:
    """`gain * pi / pi_old`, to be maximised. With `clip`, PPO's bound (Schulman et al., 2017)."""
    ratio = (log_probs - old_log_probs).exp()
    if not clip:
        return ratio * gains
    return torch.minimum(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains)


def log_softmax(logits: Tensor) -> Tensor:
    """Over the last axis. A CPU takes many short rows several times faster as columns."""
    if is_mapped() and logits.is_cpu and logits.shape[-1] <= _SHORT_AXIS:
        return logits.movedim(-1, 0).log_softmax(0).movedim(0, -1)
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


def expected_length(logits: Tensor) -> Tensor:
    """Content symbols in a message that symbol 0 ends, were each position drawn from its logits."""
    goes_on = logits[..., 1:].logsumexp(-1) - logits.logsumexp(-1)
    return goes_on.cumsum(-1).exp().sum(-1)


def ending_log_probs(logits: Tensor, goes_on: Tensor) -> Tensor:
    """Of each position's choice between any content symbol, where `goes_on`, and symbol 0."""
    chosen = torch.where(goes_on, logits[..., 1:].logsumexp(-1), logits[..., 0])
    return chosen - logits.logsumexp(-1)
