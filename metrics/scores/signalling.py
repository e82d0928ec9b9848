"""Whether messages go with actions, and whether they cause them (Lowe et al., 2019). In nats."""

from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import entr

from ..encoding.inputs import plain, require_equal_lengths
from ..encoding.meanings import encode_concepts
from ..encoding.messages import encode_messages
from ..errors import InputError
from ..undefined import Undefined
from .information import mutual_information
from .rounds import Rounds

Pairing = list[tuple[np.ndarray, np.ndarray]]
"""For each sender, or each sender and receiver, the codes of messages and of the next actions."""
_TO_SUM_TO_ONE = 1e-3


def speaker_consistency(messages: Any, actions: Any) -> float:
    """The mutual information between one sender's messages and its own next actions.

    It can be high with a deaf partner, since both come from one network.
    """
    said, done = encode_messages(messages).index, encode_concepts(actions)
    require_equal_lengths(messages=said, actions=done)
    return mutual_information(said, done)


def instantaneous_coordination(messages: Any, actions: Any) -> float:
    """The same between one sender's messages and one receiver's next actions.

    It can be high with a deaf receiver, if both agents see the same thing.
    """
    return speaker_consistency(messages, actions)


def causal_influence(message_chances: Any, action_chances: Any) -> float:
    """The mutual information between a forced message and the receiver's action, over states.

    It is 0 for a deaf receiver, and at most the entropy of the messages.

    Args:
        message_chances: how often each message is forced: one row, or a row for each state.
        action_chances: (states, messages, actions), the receiver's policy under each message.
    """
    forced, acted = (np.asarray(plain(each), float) for each in (message_chances, action_chances))
    if acted.ndim != 3 or forced.shape not in (acted.shape[:2], acted.shape[1:2]):
        raise InputError(
            f"the chances have the shapes {forced.shape} and {acted.shape}; give (messages,) "
            "or (states, messages), and (states, messages, actions)"
        )
    for chances in (forced, acted):
        if not ((chances >= 0).all() and np.allclose(chances.sum(-1), 1, atol=_TO_SUM_TO_ONE)):
            raise InputError("each row of chances must be 0 or more, and sum to 1")
    usual = (forced[..., None] * acted).sum(axis=1)
    information = entr(usual).sum(axis=1) - (forced * entr(acted).sum(axis=2)).sum(axis=1)
    return max(0.0, float(information.mean()))


def logged_consistency(rounds: Rounds) -> float:
    return _mean_information(rounds, "own", "no sender has a next action of its own")


def logged_coordination(rounds: Rounds) -> float:
    return _mean_information(rounds, "replies", "no receiver has a next action")


def _mean_information(rounds: Rounds, whose: str, if_none: str) -> float:
    """A draw shuffles each sender's messages among themselves."""
    if not rounds.log.info.get("turns"):
        raise Undefined("the log has no senders; name their column with --sender")
    pairing = rounds.played.kept(whose, lambda: _pairing(rounds, whose))
    if not pairing:
        has_reals = rounds.log.info.get("real_actions")
        raise Undefined(f"{if_none}, or only one of real numbers" if has_reals else if_none)
    if rounds.draw is not None:
        rng = np.random.default_rng([rounds.log.seed, rounds.draw])
        pairing = [(rng.permutation(said), done) for said, done in pairing]
    return float(np.mean([mutual_information(said, done) for said, done in pairing]))


def _pairing(rounds: Rounds, whose: str) -> Pairing:
    frame = cast(pd.DataFrame, rounds.log.frame).iloc[rounds.rows]  # A log of turns always is.
    table = pd.DataFrame({"sender": frame["sender"].to_numpy(), "said": rounds.said().index})
    if whose == "own":
        table = table.assign(receiver="", done=frame["action"].to_numpy())
    else:
        table = table.loc[table.index.repeat(frame["replies"].map(len))]
        table["receiver"] = [name for names in frame["receivers"] for name in names]
        table["done"] = [action for actions in frame["replies"] for action in actions]
    groups = table.dropna().groupby(["sender", "receiver"], sort=False)
    return [(pd.factorize(own["said"])[0], pd.factorize(own["done"])[0]) for _, own in groups]
