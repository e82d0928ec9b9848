"""Score the language in a run folder, or in a CSV, TSV, JSON Lines or Parquet log."""

import argparse
import json
from typing import Any


def add_log_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that say how to read an outside log."""
    group = parser.add_argument_group(
        "reading a log", "Columns named meaning, message, guess or concept need no flag."
    )
    add = group.add_argument
    add("--meaning", metavar="COL,COL", help="a column for each attribute, or one with them all")
    add("--message", metavar="COL", help="the column of messages: 1 2 3, [1, 2, 3] or 1,2,3")
    add("--guess", metavar="COL,COL", help="the listener's guess, laid out as the meaning is")
    add("--concept", metavar="COL", help="the column of concept labels (default: the meaning)")
    add("--eos", metavar="TOKEN", help="the end symbol; it and all after it are dropped")
    add("--chars", action="store_true", help="a message is a word, and each character a symbol")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    names = ("meaning", "message", "guess", "concept", "eos", "chars")
    return {name: getattr(args, name) for name in names}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="+", metavar="FILE_OR_RUN", help="several give a mean and a 95%% interval"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_log_arguments(parser)
    add = parser.add_argument_group("scoring").add_argument
    add("--group-by", metavar="COL", help="also score each value of this column (default: split)")
    add("--only", metavar="KEY,KEY", help="compute just these scores, such as ami,topsim")
    add(
        "--permutations",
        type=int,
        metavar="N",
        help="for chance levels and p-values (default: up to 199 for a table, 0 with --json)",
    )
    add("--seed", type=int, default=0, help="for permutations, samples and intervals (default: 0)")
    add("--max-rows", type=int, metavar="N", help="take rho over a seeded sample of N rows")
    add(
        "--meaning-distance",
        default="hamming",
        metavar="NAME",
        help="hamming (default), euclidean, cosine, jaccard or edit",
    )
    add(
        "--message-distance",
        default="edit",
        metavar="NAME",
        help="edit (default), edit_mean, edit_max or hamming",
    )
    add("--correlation", default="spearman", choices=["spearman", "pearson"], help="for rho")


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from ..analysis.score_table import score_table

    with Console(stderr=True).status("Scoring (on a large log, --max-rows makes rho quick)"):
        results = [_score(path, args) for path in args.logs]
    scores = results[0] if len(results) == 1 else _across_runs(results, args)
    if args.json:
        print(json.dumps(scores, indent=2, allow_nan=False))
    else:
        Console().print(score_table(scores))


def _score(path: str, args: argparse.Namespace) -> dict[str, Any]:
    from emcom.metrics import read_episodes, score_episodes

    default: Any = 0 if args.json else "auto"
    return score_episodes(
        read_episodes(path, **reading_options(args)),
        permutations=default if args.permutations is None else args.permutations,
        seed=args.seed,
        meaning_distance=args.meaning_distance,
        message_distance=args.message_distance,
        correlation=args.correlation,
        only=[key.strip() for key in args.only.split(",")] if args.only else None,
        group_by=args.group_by,
        max_rows=args.max_rows,
    )


def _across_runs(results: list[dict[str, Any]], args: argparse.Namespace) -> dict[str, Any]:
    from emcom.metrics import summarize_runs

    runs = [{"path": path} | result for path, result in zip(args.logs, results, strict=True)]
    return summarize_runs(results, seed=args.seed) | {"runs": runs}
