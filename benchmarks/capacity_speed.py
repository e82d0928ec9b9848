"""The whole of `emcom reproduce capacity` with one worker, beside the same at the last release.

Run it in a git clone. Exits 1 if today's takes more than half as long.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from against_release import unpack_release
from timing import compare


def pairs_a_minute(environment: dict[str, str], *flags: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "emcom.lab", "reproduce", "capacity", "--workers", "1"]
        started = time.perf_counter()
        subprocess.run(
            [*command, "--out", out, *flags], env=environment, check=True, capture_output=True
        )
        seconds, table = time.perf_counter() - started, pd.read_csv(Path(out, "results.csv"))
    assert table["error"].isna().all()
    if not flags:
        steps = table["steps_trained"].mean()
        print(f"{len(table):,} pairs of {steps:,.0f} steps on average took {seconds:.0f} s")
    return 60 * len(table) / seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        versions = [dict(os.environ), unpack_release(Path(folder))]
        rates = []
        for version in versions:
            pairs_a_minute(version, "--quick")  # The first run on a machine compiles the kernel.
            rates.append(pairs_a_minute(version))
    sys.exit(not compare("Pairs a minute, today against the release", *rates, 2))
