"""The estimate behind `max_memory_gb`, beside the peak that each kind of run really reaches.

Each run is a short one in a process of its own. Exits 1 if an estimate is off by more than a factor
of two. With the path of a folder of photographs, the bird games are measured too.
"""

import json
import subprocess
import sys
import tempfile

import numpy as np

REF, CONCEPT = {"env": "RefGame-v0"}, {"env": "ShapeWorldConcept-v1"}
GRUS = REF | {"learner": "gumbel", "network": "gru"}
LARGE = REF | {"attributes": [100, 100], "vocab_size": 100, "message_length": 3}
FEW = {"eval_rounds": 18, "test_rounds": 18}  # Where a usual test would take minutes.
RUNS = {
    "the default": REF,
    "a million objects": REF | {"attributes": [10] * 6, "message_length": 8, "holdout": 0.1},
    "wide GRUs": GRUS | {"hidden": 2_500},
    "a large batch": GRUS | {"hidden": 256, "batch_size": 8_000, "message_length": 10},
    "long messages": GRUS | {"network": "lstm", "hidden": 512, "message_length": 200} | FEW,
    "a large vocabulary": LARGE | {"vocab_size": 30_000, "learner": "reinforce"},
    "Transformers": LARGE | {"network": "transformer", "hidden": 512, "batch_size": 4_000},
    "1,000 candidates": LARGE | {"candidates": 1_000},
    "ratio-pg": LARGE | {"learner": "ratio-pg", "batch_size": 100_000},
    "sb3-ppo": LARGE | {"learner": "sb3-ppo", "batch_size": 8_000},
    "a population": GRUS
    | {"hidden": 500, "speakers": 20, "listeners": 20, "steps": 120, "eval_every": 60}
    | FEW,
    "generations": GRUS | {"hidden": 1_500, "generations": 2, "steps": 10, "eval_every": 5},
    "ShapeWorld": CONCEPT,
    "pursuit": CONCEPT | {"network": "pursuit", "vocab_size": 1_000},
    "Conv4": CONCEPT | {"encoder": "conv4", "image_pool": 0, "batch_size": 16} | FEW,
    "ShapeWorld, paper": CONCEPT | {"preset": "paper", "batch_size": 64} | FEW,
    "sb3-ppo on images": CONCEPT | {"learner": "sb3-ppo"},
    "a table": {"env": "TableRef-v0", "data": "rows.npy", "distractors": 199},
}
BIRDS = {
    "Birds": {"env": "BirdsConcept-v1"},
    "Birds, ResNets that train": {"env": "BirdsConcept-v1", "encoder": "resnet18", "batch_size": 4},
}
ESTIMATE = (
    "from emcom.lab.runs.training.memory import peak_bytes; print(peak_bytes(resolve(given)))"
)
PEAK = (
    "train(sys.argv[2], **given); print(1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
)


def gigabytes(code: str, given: dict, folder: str) -> float:
    start = "import json, resource, sys; from emcom.lab import resolve, train; "
    program = f"{start}given = json.loads(sys.argv[1]); {code}"
    command = [sys.executable, "-W", "ignore", "-c", program, json.dumps(given)]
    return (
        float(subprocess.check_output([*command, tempfile.mkdtemp(dir=folder)], cwd=folder)) / 1e9
    )


if __name__ == "__main__":
    birds = {
        name: run | FEW | {"data_dir": path} for name, run in BIRDS.items() for path in sys.argv[1:]
    }
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        np.save(f"{scratch}/rows.npy", np.random.default_rng(0).normal(size=(20_000, 500)))
        for name, run in (RUNS | birds).items():
            short = {"steps": 4, "eval_every": 2, "device": "cpu", "max_memory_gb": 20}
            given = short | run
            estimate, peak = (gigabytes(code, given, scratch) for code in (ESTIMATE, PEAK))
            ratios.append(estimate / peak)
            print(
                f"{name}: {estimate:.2f} GB against {peak:.2f}, {ratios[-1]:.2f} times", flush=True
            )
    sys.exit(not 0.5 <= min(ratios) <= max(ratios) <= 2)
