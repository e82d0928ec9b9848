"""`emcom acre`"""

import argparse
import json
from pathlib import Path
from typing import Any

from .flags import parse_settings

TAKES_SETTINGS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a ShapeWorld run, best trained with --holdout 0")
    add(
        "--say", action="append", default=[], metavar="FORMULA", help='such as "red and not circle"'
    )
    add("--out", type=Path, metavar="DIR", help="default: RUN/acre")
    add("--preset", choices=["fast", "paper"], help="default: fast")
    add("--quick", action="store_true", help="a small version, to see that it runs")
    add("--device", default="auto", metavar="D", help="auto (default), cpu, cuda or mps")
    add("--json", action="store_true", help="print one JSON object")
    parser.epilog = "After RUN, ACRe's settings are flags too, such as --seed or --epochs."


def run(args: argparse.Namespace) -> None:
    from emcom.agents.acre.settings import acre_settings
    from emcom.envs.worlds.shapeworld.expressions import parse_expression

    from ..analysis.terminal import progress_bar
    from ..storage.formats import ACRE_FORMAT
    from ..storage.json_files import read_json

    for formula in args.say:
        parse_expression(formula)  # A slip should not wait for the fitting.
    settings = parse_settings(args.settings) | ({"preset": args.preset} if args.preset else {})
    epochs = acre_settings(args.quick, **settings).epochs

    from emcom.agents.acre.model import ARITIES

    from ..runs.evaluation.acre import RESULT_FILE, acre, check_same_run, load_acre

    out = args.out or args.run / "acre"
    if (out / RESULT_FILE).exists() and not (settings or args.quick or args.out):
        result = read_json(out / RESULT_FILE, ACRE_FORMAT)  # Whatever its settings were.
        check_same_run(result, args.run, out)
    else:
        with progress_bar("Fitting ACRe", len(ARITIES) * epochs) as update:
            result = acre(args.run, out, args.quick, args.device, update, **settings)
    model = load_acre(out)
    said = {formula: model.say(formula) for formula in args.say}
    if args.json:
        print(json.dumps(result | {"said": said}, indent=2))
    else:
        _show(result, said)


def _show(result: dict[str, Any], said: dict[str, list[int]]) -> None:
    from rich.console import Console

    from emcom.metrics.terminal.printing import printable
    from emcom.metrics.terminal.text_tables import Table

    from ..analysis.lexicon import message_text
    from ..analysis.results import Findings
    from ..analysis.terminal import findings_report
    from ..analysis.uncertainty import number_text
    from ..studies.generalizations.acre import FIGURES, HEADINGS, LANGUAGES, NOTES

    rows = [
        [name, *(number_text(result["languages"][key][g][s], percent=True) for s, g in FIGURES)]
        for key, name in LANGUAGES.items()
    ]
    table = Table("ACRe and its baselines", ["Message", *HEADINGS], rows)
    Console().print(findings_report(Findings(tables=[table], notes=NOTES)))
    for formula, message in said.items():
        print(printable(f"{formula}: {message_text(message)}"))
