"""A few rounds, to show beside the scores."""

import io
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from emcom.envs import Game, Rounds
from emcom.envs.rendering import render_image
from emcom.metrics.encoding.inputs import is_sequence
from emcom.metrics.terminal.text_tables import Table

from ..analysis.lexicon import cell_text, concept_names, message_text, shortened, symbol_gap
from ..runs.tasks.playing import deal_exam

_PICTURES, _ROWS = 6, 12


class Picture(NamedTuple):
    caption: str
    kind: str
    content: bytes


def sample_table(log: pd.DataFrame) -> Table:
    first, gap = log.head(_ROWS), symbol_gap(log)
    columns: dict[str, Iterable[str]] = {"Concept": concept_names(first)}
    said = [message_text(message, gap) for message in first["message"]]
    if changed_in_transit(log):
        columns |= {"Said": said, "Received": map(message_text, first["received"])}
    else:
        columns["Message"] = said
    for name in ("guess", "answer"):
        if name in first and first[name].notna().any():
            columns[name.capitalize()] = map(cell_text, first[name])
    rows = [list(map(shortened, row)) for row in zip(*columns.values(), strict=True)]
    return Table("The first rounds of the log", list(columns), rows)


def changed_in_transit(log: pd.DataFrame) -> float:
    """The share of messages that the listener did not get as they were said."""
    if "received" not in log or not log["received"].map(is_sequence).all():
        return 0.0
    rounds = zip(log["message"], log["received"], strict=True)
    return float(np.mean([list(said) != list(received) for said, received in rounds]))


def sample_pictures(
    game: Game,
    test_rounds: int,
    log: pd.DataFrame,
    deal: Callable[[Game, int], list[Rounds]] | None = None,
) -> list[Picture]:
    """The first test rounds. A log holds no images, but the same rounds can be dealt again."""
    world = game.declare().world
    if world is None:
        return []
    rounds = (deal(game, test_rounds) if deal else deal_exam(game, "test", test_rounds))[0][
        :_PICTURES
    ]
    logged = log.head(len(rounds))
    if not np.array_equal(game.loggable(rounds.answer), np.stack(logged["answer"].tolist())) or [
        game.concept_names[concept] for concept in rounds.concept
    ] != list(logged["concept"]):
        return []  # The photographs have changed since.
    kind = "png" if world.photographs is None else "jpeg"
    pictures = []
    for row, played in enumerate(logged.to_dict("records")):
        heard = played.get("received", played["message"])
        message = np.pad(heard, (0, game.message_length - len(heard)))[None]
        guess = np.array(played["guess"]).reshape(rounds[row].answer.shape)
        file = io.BytesIO()
        Image.fromarray(render_image(game, rounds[row], message, guess)).save(
            file, kind, quality=90
        )
        caption = f"{played['concept']} ({played['split']}): said {message_text(played['message'])}"
        if "received" in played:
            caption += f", received {message_text(heard)}"
        pictures.append(Picture(caption, kind, file.getvalue()))
    return pictures
