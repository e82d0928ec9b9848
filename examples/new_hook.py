"""A new hook: replace the listener at intervals, and log how many there have been.

From this folder: emcom train --env RefGame-v0 --hooks new_hook:NewListeners --lifetime 500
"""

from emcom.agents import Hook
from emcom.envs import Settings
from emcom.lab import train


class NewListeners(Hook):
    class Settings(Settings):
        lifetime: int = 300
        """Steps after which a listener is replaced."""

    def __init__(self):
        self.listeners = 1  # Attributes go into checkpoints.

    def after_step(self, run):
        if run.step % run.settings.lifetime == 0 and run.step < run.settings.steps:
            run.learner.new_agent("listener")
            self.listeners += 1

    def after_validation(self, run):
        return {"listeners": self.listeners}


if __name__ == "__main__":
    summary = train(env="RefGame-v0", learner="gumbel", hooks=NewListeners, steps=900, patience=0)
    print(f"accuracy {summary['accuracy']['seen']:.2f}")
