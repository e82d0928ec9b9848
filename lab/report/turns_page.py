"""What the page of a run or of a log shows, for a game of several turns."""

import io
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from emcom.agents.tensors.generators import own_generators
from emcom.envs import Episodes
from emcom.envs.teams.rollout import checked_players, play_out
from emcom.metrics import read_episodes, score_episodes, table_keys
from emcom.metrics.errors import InputError
from emcom.metrics.scoring.whole_log import MAX_ROWS_FOR_RHO

from ..analysis.score_table import score_findings, with_stored_scores
from ..analysis.team_results import dialogue_tables, returns_table
from ..runs.folder.run_folder import RunFolder
from ..runs.training.players import load_team
from .curves import learning_curves

_DIALOGUES, _MOST_MESSAGES = 6, 30
_MOST_FRAMES, _MOST_PIXELS = 200, 360


@dataclass(frozen=True)
class Frame:
    """One moment of an episode, and the moves that were made from it."""

    caption: str
    picture: bytes | None
    moves: list[str]


def turn_log_content(
    log: pd.DataFrame, stored: dict[str, Any] | None = None, **scoring: Any
) -> dict[str, Any]:
    content: dict[str, Any] = {"facts": {"Messages": f"{len(log):,}"}, "notes": [], "figures": []}
    if log.empty:
        return content
    options: dict[str, Any] = {"permutations": "auto", "max_rows": MAX_ROWS_FOR_RHO} | scoring
    scores = score_episodes(log, only=table_keys(), **options)
    content["notes"] += [f"Note: {n.removesuffix('.')}." for n in scores.pop("log_notes", [])]
    content["facts"]["Episodes with a message"] = f"{log['episode'].nunique():,}"
    return content | {
        "scores": score_findings(with_stored_scores(scores, stored or {})),
        "dialogues": dialogue_tables(log, _DIALOGUES, _MOST_MESSAGES),
    }


def team_content(folder: RunFolder, reading: dict[str, Any], **scoring: Any) -> dict[str, Any]:
    summary = folder.summary()
    log = read_episodes(folder.episodes_file, **reading)
    content = turn_log_content(log, None if reading else summary["metrics"], **scoring)
    verdict = {True: "converged, ", False: "did not converge, ", None: ""}[summary["converged"]]
    curves = learning_curves(folder)
    return content | {
        "facts": {
            "Game": summary["env"],
            "Learner": summary["learner"],
            "Seed": summary["seed"],
            "Training": f"{verdict}{summary['steps']:,} steps",
        },
        "notes": content["notes"] + summary["advice"],
        "returns": returns_table(summary),
        "frames": _frames(folder),
        "curves": curves,
        "figures": [curves],
        "settings": folder.settings(),
    }


def _frames(folder: RunFolder) -> list[Frame]:
    try:
        config, learner = load_team(folder, "cpu", {})
        with own_generators():
            copies = config.game.begin_shown(np.random.default_rng(0))
            moments: list[tuple[str, bytes | None]] = []

            def note() -> None:
                if len(moments) < _MOST_FRAMES:
                    moments.append((copies.describe(0), _png(copies.picture(0))))

            played = play_out(
                config.game, copies, checked_players(config.game, learner.players()), watch=note
            )
    except InputError as error:  # A user's own module may be elsewhere.
        warnings.warn(f"the report plays no episode: {error}", stacklevel=2)
        return []
    return [Frame(*moment, _moves(played, n)) for n, moment in enumerate(moments)]


def _moves(played: Episodes, turn: int) -> list[str]:
    if turn == len(played.turns):
        return [f"The episode is over, with a return of {played.mean_return:z.3g}."]
    lines = []
    for agent, (cue, _, move) in played.turns[turn].parts.items():
        says = [f"says {_text(move.message[0])}"] if cue.speaks[0] else []
        does = [f"does {_text(move.action[0])}"] if cue.acts[0] else []
        if says or does:
            lines.append(f"{agent} {' and '.join(says + does)}")
    return lines


def _text(values: Any) -> str:
    return " ".join(f"{value:.4g}" for value in np.ravel(values).tolist())


def _png(picture: np.ndarray | None) -> bytes | None:
    if picture is None:
        return None
    image, file = Image.fromarray(np.ascontiguousarray(picture)), io.BytesIO()
    image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
    image.save(file, "PNG")
    return file.getvalue()
