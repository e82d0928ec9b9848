"""Peak memory of a `fast` Birds run with a cold cache, on few photographs and on CUB's 11,788.

The photographs are generated, at CUB's usual size. Exits 1 if the peak is 2 GB or more.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

CLASSES = 200


def peak_gigabytes(photos: int) -> float:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(photos):
            folder = Path(scratch, "photos", str(number % min(CLASSES, photos // 10)))
            folder.mkdir(parents=True, exist_ok=True)
            blotches = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
            blotches.resize((500, 375), Image.Resampling.NEAREST).save(folder / f"{number}.jpg")
        command = [sys.executable, "-m", "emcom.lab", "train", "--env", "BirdsConcept-v1", "--json"]
        process = subprocess.Popen(
            [*command, "--data-dir", "photos"],
            cwd=scratch,
            env=os.environ | {"EMCOM_CACHE": str(Path(scratch, "cache"))},
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the run failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


if __name__ == "__main__":
    few, full = peak_gigabytes(500), peak_gigabytes(11_788)
    print(f"500 photographs: {few:.2f} GB; 11,788: {full:.2f} GB, {full / few:.2f} times as much")
    sys.exit(full >= 2)
