"""A fixed training set, gone through in epochs, as the generalizations paper has it."""

import numpy as np

from ..rounds import Rounds
from ..world import Hand
from .set_game import SetGame

OBJECTS_A_SIDE = 40


class BaseGames:
    """`count` games of 40 targets and 40 distractors. Each visit deals a random part of one."""

    def __init__(self, game: SetGame, count: int, seed: int) -> None:
        self.game = game
        self.seed = seed
        targets, distractors = (max(OBJECTS_A_SIDE, size) for size in game.hand_size)
        game.world.check("train", targets, distractors)
        rng = np.random.default_rng([game.data_seed, count])
        self.hand = game.world.draw(rng, count, "train", targets, distractors)

    @property
    def objects(self) -> np.ndarray:
        return np.union1d(self.hand.targets, self.hand.distractors)

    def deal(self, rng: np.random.Generator, count: int, batch_number: int) -> Rounds:
        """A batch of the current epoch. An epoch's last batch may be short."""
        total = len(self.hand.concept)
        epoch, batch = divmod(batch_number, -(-total // count))
        order = np.random.default_rng([self.seed, epoch]).permutation(total)
        games = order[batch * count : (batch + 1) * count]
        targets, distractors = self.game.hand_size
        part = Hand(
            self.hand.concept[games],
            self.hand.group[games],
            rng.permuted(self.hand.targets[games], axis=1)[:, :targets],
            rng.permuted(self.hand.distractors[games], axis=1)[:, :distractors],
        )
        return self.game.arrange(rng, part)
