"""Show a round to people, as text or as a picture."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from emcom.metrics.shares import percent_text

from .game import Game
from .games.set_game import MOST_IN_A_SET, SetGame
from .rounds import ROLES, Rounds

RENDER_MODES = ["ansi", "rgb_array"]
_TILE, _GAP, _LINE, _TEXT_WIDTH = 64, 6, 22, 320
_SHOWN_OF_MANY = 20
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
            for object_id, mark in zip(seat.objects, seat.marks, strict=True)
        )
        + f", and {seat.hidden:,} more" * bool(seat.hidden)
        for seat in _seats(game, round_, guess)
    )
    asked_for = [f"listener sees (* guessed): {asked}"] if asked else []
    return "\n".join([concept, f"speaker sees (* target): {shown}", said, *asked_for, guessed])


def render_image(
    game: Game, round_: Rounds, message: np.ndarray | None, guess: np.ndarray | None
) -> np.ndarray:
    """Green frames mark the speaker's targets and the listener's picks; a red bar, a mistake."""
    concept, said, guessed = _captions(game, round_, message, guess)
    if not isinstance(game, SetGame):
        lines = [concept, said, *_choices(game, round_), guessed]
        return text_as_image(lines, len(lines))

    seats = _seats(game, round_, guess)
    columns = min(max(len(seat.objects) for seat in seats), 10)
    blocks = [-(-len(seat.objects) // columns) * (_TILE + _GAP) for seat in seats]
    width = max(columns, 6) * (_TILE + _GAP) + _GAP
    canvas, top = Image.new("RGB", (width, sum(blocks) + 3 * _LINE + _GAP), _PAPER), 0
    for role, seat, block, caption in zip(ROLES, seats, blocks, (concept, said), strict=True):
        _write(canvas, top, f"{role}, {caption}" + f" (+{seat.hidden:,})" * bool(seat.hidden))
        if len(seat.objects):
            pictures = game.world.shown_to(role).pictures(seat.objects)
            _paste(canvas, top + _LINE, columns, pictures, seat.marks, seat.wrong)
        top += _LINE + block
    _write(canvas, top, guessed)
    return np.array(canvas)


def text_as_image(lines: list[str], room: int, picture: np.ndarray | None = None) -> np.ndarray:
    """With room for that many lines, below the picture if there is one."""
    top, width = (0, 0) if picture is None else picture.shape[:2]
    canvas = Image.new("RGB", (max(width, _TEXT_WIDTH), top + room * _LINE + _GAP), _PAPER)
    if picture is not None:
        canvas.paste(Image.fromarray(picture))
    for line, text in enumerate(lines):
        _write(canvas, top + line * _LINE, text)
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


class _Seat(NamedTuple):
    objects: np.ndarray
    marks: np.ndarray
    wrong: np.ndarray
    hidden: int = 0

    def shortened(self, answer: np.ndarray) -> "_Seat":
        """Of very many objects, a few, with the target and the pick among them."""
        if len(self.objects) <= 2 * MOST_IN_A_SET:
            return self
        kept = np.sort(np.argsort(~(answer | self.marks), kind="stable")[:_SHOWN_OF_MANY])
        hidden = len(self.objects) - len(kept)
        return _Seat(self.objects[kept], self.marks[kept], self.wrong[kept], hidden)


def _seats(game: SetGame, round_: Rounds, guess: np.ndarray | None) -> list[_Seat]:
    labels = round_.speaker["labels"][0] > 0
    speaker = _Seat(round_.speaker["objects"][0], labels, np.zeros_like(labels)).shortened(labels)
    if not round_.listener:
        return [speaker, _Seat(labels[:0], labels[:0], labels[:0])]
    answer = game.as_labels(round_.answer)[0] > 0
    picks = np.zeros_like(answer) if guess is None else game.as_labels(guess)[0] > 0
    wrong = (picks != answer) & (guess is not None)
    return [speaker, _Seat(round_.listener["objects"][0], picks, wrong).shortened(answer)]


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
