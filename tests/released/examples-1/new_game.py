"""A new game: the speaker sees two dice, and the listener has to name their sum.

From this folder: emcom train --env new_game:DiceGame-v0 --sides 4
"""

from gymnasium import spaces

from emcom.envs import Game, Rounds, register_game


class DiceGame(Game):
    sides: int = 3
    """Sides of a die."""

    @property
    def concept_names(self):
        return [f"sum {total}" for total in range(2, 2 * self.sides + 1)]

    def view_spaces(self, role):
        return {"dice": spaces.MultiDiscrete([self.sides] * 2)} if role == "speaker" else {}

    def guess_space(self):
        return spaces.Discrete(len(self.concept_names))

    def deal(self, rng, count, split="train"):
        dice = rng.integers(self.sides, size=(count, 2))
        return Rounds(concept=dice.sum(axis=1), answer=dice.sum(axis=1), speaker={"dice": dice})


register_game("DiceGame-v0", DiceGame, "name the sum of two dice")

if __name__ == "__main__":
    from emcom.lab import train

    summary = train(env="DiceGame-v0", learner="gumbel")
    print(f"accuracy {summary['accuracy']['seen']:.2f}")
