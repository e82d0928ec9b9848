"""The result of `score_episodes` or `summarize_runs`, as tables and notes."""

from typing import Any

from rich.console import RenderableType

from emcom.metrics import MIS_CAUTIONS
from emcom.metrics.registry import SCORES

from .results import Findings, Table
from .terminal import findings_report

_SPLITS_BESIDE_TOTAL = 3
_SPLITS_IN_A_TABLE = 5


def score_findings(scores: dict[str, Any]) -> Findings:
    """The scores with their chance levels, a column for each split, then notes and cautions."""
    keys = [key for key in SCORES if key in scores]
    splits = list(scores.get("splits", {}).items())
    if len(splits) <= _SPLITS_BESIDE_TOTAL:
        tables = [_table(keys, scores, splits)]
    else:
        starts = range(0, len(splits), _SPLITS_IN_A_TABLE)
        tables = [_table(keys, scores, [])]
        tables += [_table(keys, None, splits[at : at + _SPLITS_IN_A_TABLE]) for at in starts]
    return Findings(tables=tables, notes=_footnotes(keys, scores))


def score_table(scores: dict[str, Any]) -> RenderableType:
    return findings_report(score_findings(scores))


def _table(
    keys: list[str], total: dict[str, Any] | None, splits: list[tuple[str, dict[str, Any]]]
) -> Table:
    columns = [("Score", [*(SCORES[key].title for key in keys), "Rounds"])]
    columns += _total_columns(keys, total) if total else []
    for name, split in splits:
        columns.append(
            (name, [*(_with_chance(split, key) for key in keys), f"{split['rounds']:,}"])
        )
    headings, cells = zip(*columns, strict=True)
    return Table("", list(headings), [list(row) for row in zip(*cells, strict=True)])


def _total_columns(keys: list[str], scores: dict[str, Any]) -> list[tuple[str, list[str]]]:
    heading = "Mean" if "intervals" in scores else "All" if "splits" in scores else "Value"
    columns = [(heading, [*(_number(scores[key]) for key in keys), f"{scores['rounds']:,}"])]
    chance, intervals = scores.get("chance", {}), scores.get("intervals", {})
    optional = {
        "95% interval": {
            k: f"{_number(v['low'])} to {_number(v['high'])}" for k, v in intervals.items()
        },
        "Chance": {key: _number(level["mean"]) for key, level in chance.items()},
        "p": {key: f"{level['p_value']:.2g}" for key, level in chance.items() if level["p_value"]},
    }
    for name, cells in optional.items():
        if cells:
            columns.append((name, [*(cells.get(key, "") for key in keys), ""]))
    return columns


def _number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:z.{digits}f}"


def _with_chance(scores: dict[str, Any], key: str) -> str:
    level = scores.get("chance", {}).get(key)
    return _number(scores[key]) + (f" ({_number(level['mean'], 2)})" if level else "")


def _footnotes(keys: list[str], scores: dict[str, Any]) -> list[str]:
    overall, splits = scores.get("notes", {}), scores.get("splits", {})
    # A note that several scores or splits share is said once.
    subjects: dict[tuple[str, str], list[str]] = {}
    for key in keys:
        places: dict[str, list[str]] = {overall[key]: []} if key in overall else {}
        for name, split in splits.items():
            if (note := split["notes"].get(key)) and note != overall.get(key):
                places.setdefault(note, []).append(name)
        for note, names in places.items():
            where = f" in {', '.join(names)}" if names else ""
            subjects.setdefault((where, note), []).append(SCORES[key].title)
    lines = [f"{', '.join(titles)}{where}: {note}." for (where, note), titles in subjects.items()]
    if draws := scores.get("permutations"):
        bracketed = " (in brackets for a split)" if splits else ""
        lines.append(f"Chance{bracketed} is the mean over seeded permutations: {draws:,} of them.")
    if any(scores.get(key) is not None for key in ("mis", "speaker_mis")):
        lines += MIS_CAUTIONS
    return lines
