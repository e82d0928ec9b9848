"""`emcom check`"""

import argparse

from .flags import parse_settings

TAKES_SETTINGS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env", metavar="ID", default="RefGame-v0", help="module:id or module:function"
    )
    parser.epilog = "It takes the flags of `emcom train`, such as --learner module:Class."


def run(args: argparse.Namespace) -> None:
    from emcom.agents.plugins.checks import check_built
    from emcom.agents.tensors.generators import torch_threads
    from emcom.envs import check_game

    from ..runs.config import resolve
    from ..runs.training.players import build_learner

    # Only a CPU repeats a run exactly, which the checks rely on.
    config = resolve({"env": args.env, "device": "cpu"} | parse_settings(args.settings))
    config.warn_of_unused()
    check_game(config.game)
    print(f"The game {config.run.env} passed.")
    with torch_threads(1):
        check_built(lambda: build_learner(config))
    print(f"The learner {config.run.learner} passed on it.")
