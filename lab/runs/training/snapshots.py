"""Keep a run's weights and its validation messages as they were at some of its steps."""

import shutil

from emcom.agents.plugins.learner import LearnerBase
from emcom.agents.tensors.generators import own_generators
from emcom.metrics import write_episodes
from emcom.metrics.io.atomic import move_into_place

from ...storage.checkpoints import save_checkpoint
from ..folder.run_folder import RunFolder
from ..tasks.task import Task


class Snapshots:
    def __init__(self, folder: RunFolder, every: int, task: Task, learner: LearnerBase) -> None:
        self.folder, self.every, self.task, self.learner = folder, every, task, learner

    def start(self, step: int) -> None:
        """Drop those that a killed run took after its last checkpoint."""
        for taken_at, snapshot in self.folder.snapshots().items():
            if taken_at > step:
                shutil.rmtree(snapshot.path)
        self.after_step(step)

    def after_step(self, step: int, is_last: bool = False) -> None:
        if self.every and (is_last or step % self.every == 0):
            self._take(step)

    def _take(self, step: int) -> None:
        learner, path = self.learner, self.folder.snapshots_folder / str(step)
        if path.exists():
            return
        scratch = RunFolder(path.with_name(".taking"))
        shutil.rmtree(scratch.path, ignore_errors=True)
        scratch.path.mkdir(parents=True)
        save_checkpoint(scratch.checkpoint_file, {"best": learner.state_dict()})
        # A speaker may draw random numbers, and a snapshot must not change the run.
        before = learner.rng.bit_generator.state
        with own_generators(learner.device.type):
            log = self.task.snapshot_log(learner, step)
        learner.rng.bit_generator.state = before
        write_episodes(scratch.episodes_file, log)
        move_into_place(scratch.path, path)
