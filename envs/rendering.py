"""Show a round to people, as text or as a picture."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from emcom.metrics.shares import percent_text

from .game import Game
from .games.set_game import SetGame
from .rounds import Rounds

RENDER_MODES = ["ansi", "rgb_array"]
_TILE, _GAP, _LINE = 64, 6, 22
_PAPER, _INK, _TARGET, _WRONG = "#f4f4f4", "#111111", "#0a9f4f", "#d62728"


def render_text(
    game: Game, round_: Rounds, message: np.ndarray | None, guess: np.ndarray | None
) -> str:
    """`round_` is a batch of one; the message and the guess are None until they are made."""
    concept, said, guessed = _captions(game, round_, message, guess)
    if not isinstance(game, SetGame):
        return "\n".join([concept, said, *_choices(game, round_), guessed])
    shown, asked = (
        ", ".join(
            "*" * int(mark) + game.world.describe(object_id)
            for object_id, mark in zip(objects, marks, strict=True)
        )
        for objects, marks in _marked_objects(game, round_, guess)
    )
    lines = [f"speaker sees (* target): {shown}", said, f"listener sees (* guessed): {asked}"]
    return "\n".join([concept, *lines, guessed])


def render_image(
    game: Game, round_: Rounds, message: np.ndarray | None, guess: np.ndarray | None
) -> np.ndarray:
    """Green frames mark the speaker's targets and the listener's picks; a red bar, a mistake."""
    concept, said, guessed = _captions(game, round_, message, guess)
    if not isinstance(game, SetGame):
        lines = [concept, said, *_choices(game, round_), guessed]
        canvas = Image.new("RGB", (320, len(lines) * _LINE + _GAP), _PAPER)
        for line, text in enumerate(lines):
            _write(canvas, line * _LINE, text)
        return np.array(canvas)

    columns = min(game.set_size, 10)
    block = -(-game.set_size // columns) * (_TILE + _GAP)
    width = max(columns, 6) * (_TILE + _GAP) + _GAP
    canvas = Image.new("RGB", (width, 2 * block + 3 * _LINE + _GAP), _PAPER)
    (shown, labels), (asked, picks) = _marked_objects(game, round_, guess)
    wrong = (picks != game.as_labels(round_.answer)[0]) & (guess is not None)
    _write(canvas, 0, f"speaker, {concept}")
    _paste(canvas, _LINE, columns, game.world.pictures(shown), labels, np.zeros_like(labels))
    _write(canvas, _LINE + block, f"listener, {said}")
    _paste(canvas, 2 * _LINE + block, columns, game.world.pictures(asked), picks, wrong)
    _write(canvas, 2 * _LINE + 2 * block, guessed)
    return np.array(canvas)


def render(
    mode: str | None,
    game: Game,
    round_: Rounds | None,
    message: np.ndarray | None,
    guess: np.ndarray | None,
) -> str | np.ndarray | None:
    if mode is None or round_ is None:
        return None
    return (render_text if mode == "ansi" else render_image)(game, round_, message, guess)


def _captions(
    game: Game, round_: Rounds, message: np.ndarray | None, guess: np.ndarray | None
) -> tuple[str, str, str]:
    said = "..." if message is None else game.channel.text(message[0])
    guessed = "..."
    if guess is not None:
        right = percent_text(game.accuracy(round_, guess)[0], digits=0)
        guessed = f"{game.guess_text(guess[0])} ({right} right)"
    concept = game.concept_names[round_.concept[0]]
    return f"concept: {concept}", f"message: {said}", f"guess: {guessed}"


def _choices(game: Game, round_: Rounds) -> list[str]:
    """A line for each candidate, where the listener picks among objects given by attributes."""
    declared = game.declare()
    if not declared.answer.among or declared.listener.kind != "attributes":
        return []
    candidates = round_.listener[declared.answer.among][0].tolist()
    return [f"candidate {number}: {tuple(values)}" for number, values in enumerate(candidates)]


def _marked_objects(
    game: SetGame, round_: Rounds, guess: np.ndarray | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    picks = np.zeros(game.set_size) if guess is None else game.as_labels(guess)[0]
    shown = round_.speaker["objects"][0], round_.speaker["labels"][0]
    return [shown, (round_.listener["objects"][0], picks)]


def _write(canvas: Image.Image, top: int, text: str) -> None:
    spaced = text.replace(" ", "  ")  # The font's space is too thin to part symbols.
    ImageDraw.Draw(canvas).text((_GAP, top + 2), spaced, _INK, ImageFont.load_default(14))


def _paste(
    canvas: Image.Image,
    top: int,
    columns: int,
    pictures: np.ndarray,
    framed: np.ndarray,
    wrong: np.ndarray,
) -> None:
    pen = ImageDraw.Draw(canvas)
    for index, picture in enumerate(pictures):
        row, column = divmod(index, columns)
        x, y = _GAP + column * (_TILE + _GAP), top + row * (_TILE + _GAP)
        canvas.paste(Image.fromarray(picture.transpose(1, 2, 0)).resize((_TILE, _TILE)), (x, y))
        if framed[index]:
            pen.rectangle((x - 2, y - 2, x + _TILE + 1, y + _TILE + 1), outline=_TARGET, width=4)
        if wrong[index]:
            pen.rectangle((x + 2, y + _TILE - 8, x + _TILE - 3, y + _TILE - 3), fill=_WRONG)
