"""The command that scores logs: `emcom score`, `emcom-score` and `python -m emcom.metrics`."""

import argparse
import json
import os
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import InputError
from .terminal.shell import Parser, exit_code

_READING = (
    *("meaning", "message", "guess", "concept", "correct", "episode", "generation", "chain"),
    *("where", "eos", "sos", "chars", "words", "circular", "decimal", "meaning_separator"),
    *("fold_case", "literal", "header", "delimiter", "encoding", "sender", "action", "turn"),
)
_ON: dict[str, Any] = {"action": "store_true", "default": None}
SCORING = (
    *("group_by", "meaning_distance", "message_distance", "correlation"),
    *("max_rows", "permutations", "seed", "segment_threshold"),
)


def main(argv: Sequence[str] | None = None) -> int:
    as_script = Path(sys.argv[0]).stem == "emcom-score"
    parser = Parser(
        prog="emcom-score" if as_script else "python -m emcom.metrics",
        description="score the language in a run folder or a log file",
        allow_abbrev=False,
    )
    add_arguments(parser)
    return exit_code(lambda: run(parser.parse_args(argv)))


def add_log_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that say how to read an outside log."""
    group = parser.add_argument_group(
        "reading a log",
        "Columns named meaning, message, guess or concept need no flag. "
        "A column can also be given by its place, from 1.",
    )
    add = group.add_argument
    add("--meaning", metavar="COL,COL", help="a column for each attribute, or one with them all")
    add("--message", metavar="COL", help="the column of messages: 1 2 3, [1, 2, 3] or 1,2,3")
    add("--guess", metavar="COL,COL", help="the listener's guess, laid out as the meaning is")
    add("--concept", metavar="COL", help="the column of concept labels (default: the meaning)")
    add("--correct", metavar="COL", help="whether the round was won: true and false, or 1 and 0")
    add("--episode", metavar="COL,COL", help="a row is a turn, and these columns name its round")
    add("--sender", metavar="COL", help="who moved; the turns are then scored one by one")
    add("--action", metavar="COL", help="with --sender, what it did in that turn")
    add("--turn", metavar="COL", help="rows with one value in it are moves made at once; or none")
    add("--generation", metavar="COL", help="of a transmission chain; each is also scored alone")
    add("--chain", metavar="COL", help="the column that tells several chains apart")
    add("--eos", metavar="TOKEN", help="the end symbol, dropped with all after it; or none")
    add("--sos", metavar="TOKEN", help="the start symbol, which is dropped; or none")
    add(
        "--chars",
        action=argparse.BooleanOptionalAction,
        help="whether a message is a word, and each character a symbol",
    )
    add("--words", **_ON, help="a message is natural language: fold case and drop punctuation")
    add(
        "--circular",
        action="append",
        metavar="COL=PERIOD",
        help="an attribute that wraps around, as in angle=360; it can be repeated",
    )
    add("--fold-case", **_ON, help="values that differ only in case or a full stop are one")
    add("--literal", **_ON, help="take cells as written, though they look like gaps or slips")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns; without one they are 1, 2 and so on",
    )
    add("--delimiter", metavar="MARK", help="between the cells: a character, tab, space or none")
    add(
        "--where",
        action="append",
        metavar="COL=VALUE",
        help="keep these rows only; also COL!=VALUE and COL=A,B, and it can be repeated",
    )
    add("--encoding", metavar="NAME", help="of a text file that is not UTF-8, such as cp1251")
    add("--decimal", metavar="MARK", help="',' reads 0,9 as a number; '.' says that it is not one")
    add(
        "--meaning-separator",
        metavar="MARK",
        help="between the attributes in a cell; '' for each character, 'none' to keep it whole",
    )


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `read_episodes`."""
    return {name: getattr(args, name) for name in _READING if getattr(args, name, None) is not None}


def add_scoring_arguments(parser: argparse.ArgumentParser) -> Any:
    """The flags for scoring that a report takes too. It returns their group."""
    group = parser.add_argument_group("scoring")
    add = group.add_argument
    add(
        "--group-by",
        metavar="COL,COL",
        help="also score each combination of these columns' values (default: split)",
    )
    add(
        "--meaning-distance",
        metavar="NAME",
        help="hamming, euclidean, mixed, cosine, jaccard or edit (default: by the kind of meaning)",
    )
    add(
        "--message-distance",
        metavar="NAME",
        help="edit (default), edit_mean, edit_max or hamming; for vectors, euclidean or cosine",
    )
    add(
        "--score",
        action="append",
        metavar="MODULE:FUNCTION",
        help="your own score, a function of (meanings, messages); it can be repeated",
    )
    add(
        "--permutations",
        type=int,
        metavar="N",
        help="for chance levels and p-values (default: up to 199; with --json 0, but for a chain)",
    )
    add("--seed", type=int, help="for permutations and samples (default: 0)")
    add("--max-rows", type=int, metavar="N", help="take rho over a seeded sample of N rows")
    add("--correlation", choices=["spearman", "pearson"], help="for rho (default: spearman)")
    add(
        "--segment-threshold",
        type=float,
        metavar="BITS",
        help="the rise in branching entropy that ends a segment (default: 0.5)",
    )
    return group


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that `add_scoring_arguments` gives to `score_episodes`."""
    options = {name: value for name in SCORING if (value := getattr(args, name, None)) is not None}
    functions = [_function(name) for name in getattr(args, "score", None) or []]
    return options | ({"scores": functions} if functions else {})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="+", metavar="FILE_OR_RUN", help="several give a mean and a 95%% interval"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_log_arguments(parser)
    add = add_scoring_arguments(parser).add_argument
    add(
        "--only",
        metavar="KEY,KEY",
        help="just these scores, such as ami,tre, or all (default: the main ones; all with --json)",
    )


def run(args: argparse.Namespace) -> None:
    # Imported here, so that --help does not wait for pandas.
    from rich.console import Console

    from . import read_episodes, score_episodes, score_table, summarize_runs, table_keys

    asked = [key.strip() for key in args.only.split(",")] if args.only else None
    options = {
        "only": table_keys(asked) if asked or not args.json else None,
        "permutations": 0 if args.json and not (args.generation or args.chain) else "auto",
        **scoring_options(args),
    }
    with Console(stderr=True).status("Scoring (on a large log, --max-rows makes rho quick)"):
        logs = (read_episodes(path, **reading_options(args)) for path in args.logs)
        results = [score_episodes(log, **options) for log in logs]
    scores = results[0]
    if len(results) > 1:
        runs = [{"path": path} | result for path, result in zip(args.logs, results, strict=True)]
        scores = summarize_runs(results, sources=args.logs) | {"runs": runs}
    if args.json:
        print(json.dumps(scores, indent=2, allow_nan=False))
    else:
        Console().print(score_table(scores, everything=bool(asked)))


def _function(name: str) -> Any:
    if os.getcwd() not in sys.path:  # An installed command does not look there.
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot load the score {name} ({error}); write it as module:function, and run from "
            "the folder that holds the module"
        ) from None
