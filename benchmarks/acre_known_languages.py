"""Check ACRe, at full size, on two languages whose answer is known."""

import argparse
import time

import numpy as np
import torch

from emcom.agents.acre.settings import acre_settings
from emcom.envs import ScriptedPair, make_game
from emcom.lab.runs.evaluation.acre import study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["compositional", "arbitrary"])
    args = parser.parse_args()
    torch.set_num_threads(1)
    game = make_game("ShapeWorldConcept-v1", observation="attributes", holdout=0.0)
    formulas = ScriptedPair(game).lexicon
    # The same messages, dealt to the concepts at random.
    dealt = np.random.default_rng(args.seed).permutation(formulas)
    for name, lexicon in {"compositional": formulas, "arbitrary": dealt}.items():
        if args.only in (None, name):
            torch.manual_seed(args.seed)
            started = time.monotonic()
            _, result = study(game, ScriptedPair(game, lexicon), acre_settings(seed=args.seed))
            print(f"{name}, on held-out concepts ({time.monotonic() - started:.0f} s)")
            for language, groups in result["languages"].items():
                figures = ", ".join(f"{key} {value:.1%}" for key, value in groups["test"].items())
                print(f"  {language}: {figures}")


if __name__ == "__main__":
    main()
