"""Pure functions that learners build their losses from."""

import torch
from torch import Tensor


def ratio_objective(log_probs: Tensor, old_log_probs: Tensor, gains: Tensor, clip: float) -> Tensor:
    """`gain * pi / pi_old`, to be maximised. With `clip`, PPO's bound (Schulman et al., 2017)."""
    ratio = (log_probs - old_log_probs).exp()
    if not clip:
        return ratio * gains
    return torch.minimum(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains)


def entropy(logits: Tensor) -> Tensor:
    """Of the softmax over the last axis, in nats."""
    log_probs = logits.log_softmax(-1)
    return -(log_probs.exp() * log_probs).sum(-1)


def log_prob(logits: Tensor, choices: Tensor) -> Tensor:
    return logits.log_softmax(-1).gather(-1, choices.unsqueeze(-1)).squeeze(-1)
