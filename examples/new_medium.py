"""A new medium: real numbers that are sometimes lost, as over a poor radio link.

From this folder: emcom train --env RefGame-v0 --medium new_medium:Lossy --noise 0.2
"""

import numpy as np

from emcom.envs import ContinuousChannel
from emcom.lab import train


class Lossy(ContinuousChannel):
    """Each number is lost with a chance of `noise`, and loud ones are flattened."""

    def draw_noise(self, rng, shape):
        return (rng.random(shape) >= self.noise).astype(np.float32)

    def transmit(self, messages, noise, xp):
        """Environments call this with NumPy's arrays, and learners with torch's tensors."""
        return xp.tanh(2 * (messages if noise is None else messages * noise))


if __name__ == "__main__":
    summary = train(env="RefGame-v0", medium=Lossy, noise=0.2, message_length=8, steps=500)
    print(f"accuracy {summary['accuracy']['seen']:.2f}")
