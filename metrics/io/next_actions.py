"""A log with a row for each message, which says what its sender and its receivers did next."""

import numpy as np
import pandas as pd

_WHEN = ["episode", "turn"]


def with_next_actions(
    moves: pd.DataFrame, is_message: np.ndarray, heard: pd.DataFrame | None = None
) -> dict[str, np.ndarray]:
    """The columns `action`, `receivers` and `replies`, for those of the moves that are messages.

    A sender's next action is its first at the message's turn or later, and a receiver's is its
    first at a later turn.

    Args:
        moves: a row for each agent's turn, with `episode`, `turn`, `sender` and `action`, which is
            a label or None.
        heard: a row for each `receiver` of each message, whose place among the messages is `row`.
            By default every other agent that acts in the episode is a receiver.
    """
    acted = moves.loc[moves["action"].notna(), [*_WHEN, "sender", "action"]]
    acted = acted.rename(columns={"sender": "agent"}).sort_values("turn", kind="stable")
    said = moves.loc[is_message, [*_WHEN, "sender"]].reset_index(drop=True).reset_index(names="row")

    def next_of(asked: pd.DataFrame, who: str, same_turn: bool) -> pd.DataFrame:
        asked = asked.assign(agent=asked[who]).astype({"agent": acted["agent"].dtype})
        found = pd.merge_asof(
            asked.sort_values("turn", kind="stable"),
            acted,
            on="turn",
            by=["episode", "agent"],
            direction="forward",
            allow_exact_matches=same_turn,
        )
        return found.sort_values("row", kind="stable")

    if heard is None:
        actors = acted[["episode", "agent"]].drop_duplicates().rename(columns={"agent": "receiver"})
        pairs = said.merge(actors, on="episode")
    else:
        pairs = said.merge(heard, on="row")
    replies = next_of(pairs[pairs["receiver"] != pairs["sender"]], "receiver", same_turn=False)
    replies = replies[replies["action"].notna()]
    ends = np.bincount(replies["row"], minlength=len(said)).cumsum().tolist()

    def by_message(column: str) -> np.ndarray:
        cells = replies[column].tolist()
        lists = (cells[start:end] for start, end in zip([0, *ends], ends, strict=False))
        return np.fromiter(lists, object, len(said))

    own = next_of(said, "sender", same_turn=True)["action"].to_numpy(object, na_value=None)
    return {"action": own, "receivers": by_message("receiver"), "replies": by_message("action")}
