"""`emcom list`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`emcom train --env ID --settings` lists a game's and its learner's settings."


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from emcom.agents import LEARNERS, NETWORKS
    from emcom.envs import GAMES
    from emcom.metrics.terminal.text_tables import plain_table

    from ..studies import STUDIES

    def is_newest(game_id: str) -> bool:
        stem, _, version = game_id.rpartition("-v")
        return not version.isdecimal() or f"{stem}-v{int(version) + 1}" not in GAMES

    sections = {
        "Game": {name: spec.summary for name, spec in GAMES.items() if is_newest(name)},
        "Learner": {name: spec.summary for name, spec in LEARNERS.items()},
        "Network": {name: spec.summary for name, spec in NETWORKS.items()},
        "Study": {name: spec.question for name, spec in STUDIES.items()},
    }
    for heading, entries in sections.items():
        Console().print(plain_table([heading, ""], [list(entry) for entry in entries.items()]))
