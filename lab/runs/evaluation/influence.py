"""Force messages on a team's receivers, to see how much they decide their next moves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from emcom.agents.teams.playing import NetworkPlayer
from emcom.envs import Episodes, TeamGame
from emcom.metrics import causal_influence

MOST_STATES, MOST_MESSAGES = 200, 64
"""For each turn, sender and receiver. The messages are the commonest of that turn."""
_MOST_MOVES = 4_096


def influence_by_pair(
    game: TeamGame, players: dict[str, Any], played: Sequence[Episodes]
) -> dict[tuple[str, str], float]:
    """For each sender and receiver, the mean over the states in which a message arrived.

    The forced message is drawn as the sender speaks at that turn over all the episodes. Its policy
    in the one state would be no use: a trained sender is sure there, and nothing would vary.
    """
    found: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
    for episodes in played:
        for receiver, player in players.items():
            for sender, value, states in _influences(game, receiver, player, episodes):
                found[sender, receiver].append((value, states))
    means = {pair: np.array(each).T for pair, each in found.items()}
    return {pair: float(np.average(values, weights=n)) for pair, (values, n) in means.items()}


def _influences(
    game: TeamGame, receiver: str, player: NetworkPlayer, episodes: Episodes
) -> Iterator[tuple[str, float, int]]:
    seat, hidden = game.seats[receiver], None
    for number, turn in enumerate(episodes.turns):
        if (part := turn.parts.get(receiver)) is None:
            continue
        before = episodes.turns[number - 1].parts if number else {}
        # An agent that is not asked to act answers with its message.
        kind, asked = (
            ("action", part.cue.acts) if part.cue.acts.any() else ("message", part.cue.speaks)
        )
        noted = part.move.memory.noted
        for row, sender in enumerate(seat.hears):
            if sender == receiver or sender not in before or kind not in noted:
                continue
            parts, options = noted[kind].shape[1:]
            speaks = before[sender].cue.speaks
            if not len(states := np.flatnonzero(speaks & asked)) or options**parts > _MOST_MOVES:
                continue
            some = states[np.linspace(0, len(states) - 1, min(len(states), MOST_STATES), dtype=int)]
            # A receiver that is not told who spoke could have heard any of them.
            voices = [
                before[a] for a in ([sender] if seat.knows_sender else seat.hears) if a in before
            ]
            said = [
                voice.move.message[voice.cue.speaks] for voice in voices if voice.cue.speaks.any()
            ]
            messages, chances = _commonest(np.vstack(said))
            inputs = {key: noted[key][some] for key in ("view", "present", "mask") if key in noted}
            heard, policies = part.heard[some], []
            for message in messages:
                heard[:, row if seat.knows_sender else 0] = message
                memory = None if hidden is None else hidden[some]
                policy, _ = player.think(inputs | {"heard": player.heard(heard)}, memory)
                policies.append(_joint(np.exp(policy[kind].astype(float))))
            yield sender, causal_influence(chances, np.stack(policies, axis=1)), len(states)
        hidden = part.move.memory.hidden


def _commonest(said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    messages, counts = np.unique(said, axis=0, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:MOST_MESSAGES]
    return messages[kept], counts[kept] / counts[kept].sum()


def _joint(chances: np.ndarray) -> np.ndarray:
    """From (states, parts, options) to the chance of each whole move."""

    def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first[:, :, None] * second[:, None]).reshape(len(first), -1)

    return reduce(product, chances.transpose(1, 0, 2))
