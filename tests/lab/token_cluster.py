"""Start a Ray head as the manual says, and sweep on it with its token and without."""

import json
import os
import subprocess
import sys
from pathlib import Path

RAY = [sys.executable, "-m", "ray.scripts.scripts"]


def at_home(name):
    Path(name).mkdir(exist_ok=True)
    return os.environ | {"HOME": str(Path(name).absolute()), "PYTHONUNBUFFERED": "1"}


def sweep_from(home):
    words = f"sweep sweep.toml --out {home}/out --backend ray --address 127.0.0.1:6379".split()
    command = [sys.executable, "-m", "emcom.lab", *words]
    done = subprocess.run(command, env=at_home(home), capture_output=True, text=True)
    return done.returncode, done.stderr


if __name__ == "__main__":
    generate = [*RAY, "get-auth-token", "--generate"]
    subprocess.run(generate, env=at_home("head"), check=True, stdout=subprocess.DEVNULL)
    start = "start --head --port 6379 --disable-usage-stats --block --node-ip-address 127.0.0.1"
    start += " --include-dashboard false --num-cpus 1"
    with subprocess.Popen(
        RAY + start.split(), env=at_home("head"), stdout=subprocess.PIPE, text=True
    ) as head:
        try:
            assert any("Ray runtime started" in line for line in head.stdout)
            print(json.dumps([sweep_from("head"), sweep_from("stranger")]))
        finally:
            head.terminate()
