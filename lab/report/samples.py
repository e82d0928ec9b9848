"""A few rounds, to show beside the scores."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from emcom.envs import Game, Rounds
from emcom.envs.rendering import render_image

from ..analysis.lexicon import cell_text, concept_names, message_text, shortened
from ..analysis.results import Table
from ..runs.playing import deal_exam

_PICTURES, _ROWS = 6, 12


class Picture(NamedTuple):
    caption: str
    kind: str
    content: bytes


def sample_table(log: pd.DataFrame) -> Table:
    first = log.head(_ROWS)
    columns = {"Concept": concept_names(first), "Message": map(message_text, first["message"])}
    for name in ("guess", "answer"):
        if name in first and first[name].notna().any():
            columns[name.capitalize()] = map(cell_text, first[name])
    rows = [list(map(shortened, row)) for row in zip(*columns.values(), strict=True)]
    return Table("The first rounds of the log", list(columns), rows)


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
        caption = f"{played['concept']} ({played['split']}): {message_text(heard)}"
        pictures.append(Picture(caption, kind, file.getvalue()))
    return pictures
