"""On a Ray that believes it has a GPU, print what each job sees of it."""

import json
import os
from pathlib import Path

from emcom.lab.sweeps.grid import Cell
from emcom.lab.sweeps.jobs import Job
from emcom.lab.sweeps.on_ray import private_ray, run_on_ray


class Look(Job):
    def run(self, runs):
        return [self.cells[0].settings["device"], os.getenv("CUDA_VISIBLE_DEVICES"), os.getpid()]


if __name__ == "__main__":
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    with private_ray() as ray:
        ray.init("local", num_cpus=1, num_gpus=1, include_dashboard=False, log_to_driver=False)
    try:
        seen = []
        # Apart, since between other jobs Ray ends an idle worker anyway.
        for devices in (["auto"], ["cuda", "cuda"]):
            jobs = [Look([Cell({"device": device})]) for device in devices]
            seen += run_on_ray(jobs, Path("runs"), None, None)
        print(json.dumps(seen))
    finally:
        ray.shutdown()
