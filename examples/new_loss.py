"""A new loss: pay the speaker for each time it says symbol 0. Paid enough, it says nothing else.

From this folder: emcom train --env RefGame-v0 --losses new_loss:FavouriteSymbol --pay 0.5
"""

from emcom.envs import Settings
from emcom.lab import train


class FavouriteSymbol:
    """A plain function of the trace is enough where a loss has no settings."""

    class Settings(Settings):
        pay: float = 0.1
        """What the speaker gets for each position that holds symbol 0."""

    def __call__(self, trace):
        times = (trace.message[:, :, 0] * trace.mask).sum(dim=1)
        return -trace.settings.pay * times.mean()


if __name__ == "__main__":
    for pay in (0, 20):
        summary = train(
            env="RefGame-v0", learner="gumbel", losses=FavouriteSymbol, pay=pay, steps=600
        )
        print(f"pay {pay}: accuracy {summary['accuracy']['seen']:.2f}")
