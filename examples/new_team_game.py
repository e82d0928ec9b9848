"""A new game of several turns: a relay. Only the first agent sees a number, the last has to name
it, and they cannot hear each other, so the one between them must pass it on.

From this folder: emcom train --env new_team_game:Relay-v0 --numbers 5
"""

from gymnasium import spaces

from emcom.envs import EpisodicGame, Seat, register_game


class Relay(EpisodicGame):
    numbers: int = 4
    """How many numbers there are."""
    vocab_size: int = 8
    """Symbols that each of the first two can choose from."""

    @property
    def seats(self):
        number, nothing = spaces.Discrete(self.numbers), spaces.Discrete(1)
        return {
            "first": Seat(view=number, vocabulary=self.vocab_size),
            "middle": Seat(view=nothing, vocabulary=self.vocab_size, hears=("first",)),
            "last": Seat(view=nothing, action=number, hears=("middle",)),
        }

    @property
    def turns(self):
        return 3

    def start(self, rng, count, split):
        number = rng.integers(self.numbers, size=count)
        return {"number": number, "guess": 0 * number - 1}

    def is_present(self, state, turn, agent):
        return agent == ("first", "middle", "last")[turn]

    def view(self, state, turn, agent):
        return state["number"] * (agent == "first")

    def advance(self, state, turn, actions):
        if "last" not in actions:
            return state, 0.0, False
        state = state | {"guess": actions["last"]}
        return state, 1.0 * self.won(state), True

    def won(self, state):
        return state["guess"] == state["number"]


register_game("Relay-v0", Relay, "pass a number along a chain of three")

if __name__ == "__main__":
    from emcom.lab import train

    summary = train(env="Relay-v0", learner="dial", network="mlp", steps=400)
    print(f"accuracy {summary['accuracy']['seen']:.2f}, muted {summary['muted']['seen']:.2f}")
