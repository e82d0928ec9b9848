"""Keep a run's weights and its validation messages as they were at some of its steps."""

import shutil
from dataclasses import replace

from emcom.agents import Learner
from emcom.agents.tensors.generators import own_generators
from emcom.envs import Rounds
from emcom.envs.log import episode_log
from emcom.metrics import write_episodes
from emcom.metrics.io.atomic import move_into_place

from ...storage.checkpoints import save_checkpoint
from ..config.resolving import Config
from ..folder.run_folder import RunFolder
from ..tasks import playing


class Snapshots:
    """Every snapshot plays the same rounds, so that their logs can be compared row by row."""

    def __init__(self, config: Config, folder: RunFolder, exam: list[Rounds]) -> None:
        self.config, self.folder, self.exam = config, folder, exam

    def start(self, learner: Learner, step: int) -> None:
        """Drop those that a killed run took after its last checkpoint."""
        for taken_at, snapshot in self.folder.snapshots().items():
            if taken_at > step:
                shutil.rmtree(snapshot.path)
        self.after_step(learner, step)

    def after_step(self, learner: Learner, step: int, is_last: bool = False) -> None:
        every = self.config.run.snapshot_every
        if every and (is_last or step % every == 0):
            self._take(learner, step)

    def _take(self, learner: Learner, step: int) -> None:
        game, path = self.config.game, self.folder.snapshots_folder / str(step)
        if path.exists():
            return
        scratch = RunFolder(path.with_name(".taking"))
        shutil.rmtree(scratch.path, ignore_errors=True)
        scratch.path.mkdir(parents=True)
        save_checkpoint(scratch.checkpoint_file, {"best": learner.state_dict()})
        # A speaker may draw random numbers, and a snapshot must not change the run.
        before = learner.rng.bit_generator.state
        with own_generators(learner.device.type):
            noiseless = replace(game.channel, noise=0.0).deliver
            played = playing.play(game, learner.pair, self.exam, tamper=noiseless)
        learner.rng.bit_generator.state = before
        log = episode_log(game, self.config.run.env, played, step)
        write_episodes(scratch.episodes_file, log.drop(columns="received", errors="ignore"))
        move_into_place(scratch.path, path)
