"""A learner whose process is killed in mid-run, once on each backend."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from emcom.agents.learners.gumbel import Gumbel


class DiesOnce(Gumbel):
    def step(self, number):
        if number == 50:
            notes, ray = Path(os.environ["DEATHS"]), sys.modules.get("ray")
            if ray:
                (notes / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            with suppress(FileExistsError):
                (notes / f"died-{'ray' if ray else 'local'}").touch(exist_ok=False)
                os._exit(9)  # As sudden as SIGKILL, which Windows lacks.
        return super().step(number)
