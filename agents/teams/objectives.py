"""The terms of a team's loss, as pure functions of tensors that begin with (episodes, turns)."""

import math

from torch import Tensor

from .agent import Tensors


def mean_where(values: Tensor, counts: Tensor) -> Tensor:
    return (values * counts).sum() / counts.sum().clamp(min=1)


def standardized(values: Tensor, counts: Tensor) -> Tensor:
    centred = values - mean_where(values, counts)
    return centred / (mean_where(centred.square(), counts).sqrt() + 1e-8)


def chosen_log_prob(log_chances: Tensor, chosen: Tensor) -> Tensor:
    """Of all the parts of an action, or all the symbols of a message."""
    return log_chances.gather(-1, chosen[..., None]).sum(dim=(-2, -1))


def action_log_prob(policy: Tensors, chosen: Tensor) -> Tensor:
    """For real numbers, up to a constant."""
    if "action" in policy:
        return chosen_log_prob(policy["action"], chosen)
    errors = (chosen - policy["mean"]) / policy["log_spread"].exp()
    return -(errors.square() / 2 + policy["log_spread"]).sum(-1)


def entropy_of(log_chances: Tensor) -> Tensor:
    return -(log_chances.exp() * log_chances).sum(dim=(-2, -1))


def action_entropy(policy: Tensors) -> Tensor:
    if "action" in policy:
        return entropy_of(policy["action"])
    return (policy["log_spread"] + math.log(2 * math.pi * math.e) / 2).sum(-1)


def signalling_loss(log_chances: Tensor, speaks: Tensor) -> Tensor:
    """(H(m | x) - half the most entropy)^2 - H(m), after Eccles et al. (2019).

    It asks for messages that vary over the batch, and less so in any one state.
    """
    symbols, vocabulary = log_chances.shape[-2:]
    weights = (speaks / speaks.sum().clamp(min=1))[..., None, None]
    usual = (log_chances.exp() * weights).sum(dim=(0, 1)).clamp(min=1e-12)
    misses = entropy_of(log_chances) - symbols * math.log(vocabulary) / 2
    return mean_where(misses.square(), speaks) - entropy_of(usual.log())


def listening_loss(policy: Tensors, deaf: Tensors, acts: Tensor) -> Tensor:
    """Minus the L1 distance from the policy with no messages, after Eccles et al. (2019).

    That policy in turn learns to predict the one that hears.
    """
    if "action" not in policy:
        own, other = policy["mean"].tanh(), deaf["mean"].tanh()
        gap, misfit = (own - other.detach()).abs().sum(-1), (own.detach() - other).square().sum(-1)
        return mean_where(misfit - gap, acts)
    chances = policy["action"].exp()
    gap = (chances - deaf["action"].detach().exp()).abs().sum(dim=(-2, -1))
    misfit = -(chances.detach() * deaf["action"]).sum(dim=(-2, -1))
    return mean_where(misfit - gap, acts)
