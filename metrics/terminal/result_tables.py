"""The result of `score_episodes` or `summarize_runs`, as tables and notes."""

from collections.abc import Sequence
from typing import Any

from rich.console import RenderableType

from ..scores.cautions import ALSO
from ..scores.mis_estimators import MIS_CAUTIONS
from ..scoring.ranges import scale_of
from ..scoring.registry import BUILT_IN, SCORES, score_title
from ..scoring.selection import score_values
from ..shares import percent_text, share_text
from .text_tables import Table, with_notes

_SPLITS_BESIDE_TOTAL = 3
_SCORES_IN_A_TABLE = 3
_MOST_NAMED, _MOST_WORDS = 8, 60
_FEWEST_FOR_P = 19  # With fewer permutations even a perfect language has p above 0.05.
_NO_PROOF_OF_LISTENING = (
    "Consistency and coordination can be high though nobody listens. Only the return with messages "
    "shuffled, or causal influence, shows that someone does."
)
_PAIRS = {
    "(distinct)": "Rho (distinct) counts the pairs of rounds whose meanings differ.",
    "(all pairs)": "Rho (all pairs) counts every two rounds, as Mu and Goodman do, so repeated "
    "meanings raise it.",
    "(with self)": "Rho (with self) also pairs each round with itself, as Li and Bowling do.",
}


def score_table(scores: dict[str, Any], everything: bool = False) -> RenderableType:
    """For a terminal. Of a result with every score, it shows the main ones unless `everything`."""
    return with_notes(*tables_and_notes(scores, everything))


def tables_and_notes(
    scores: dict[str, Any], everything: bool = False
) -> tuple[list[Table], list[str]]:
    """The scores with their chance levels, then those of each split, then the notes."""
    keys, splits = _shown(scores, everything), list(scores.get("splits", {}).items())
    if len(splits) <= _SPLITS_BESIDE_TOTAL and "transmission_error" not in keys:
        tables = [_table(keys, scores, splits)]
    else:
        known = [key for key in keys if any(split.get(key) is not None for _, split in splits)]
        parts = (
            known[at : at + _SCORES_IN_A_TABLE] for at in range(0, len(known), _SCORES_IN_A_TABLE)
        )
        tables = [_table(keys, scores, []), *(_groups_table(part, splits) for part in parts)]
    if "concept_best_match" in keys and scores.get("dictionary"):
        tables.append(dictionary_table(scores["dictionary"]))
    return tables, _footnotes(keys, scores)


def _shown(scores: dict[str, Any], everything: bool) -> list[str]:
    values = score_values(scores)
    keys = [k for k in values if not (k.endswith("_chance") and k[: -len("_chance")] in values)]
    if "speaker_consistency" in keys and not everything:  # Most scores are for one message.
        results = [scores, *scores.get("splits", {}).values()]
        known = {key for key in keys if any(result.get(key) is not None for result in results)}
        keys = [
            k for k in keys if k in known or k not in BUILT_IN or SCORES[k].needs_info == "turns"
        ]
    if everything or any(key not in values for key in BUILT_IN if not SCORES[key].needs_info):
        return keys
    brief = [key for key in keys if key not in SCORES or SCORES[key].brief]
    return [key for key in brief if key != "topsim_z" or "transmission_error" in brief]


def _table(
    keys: list[str], total: dict[str, Any], splits: list[tuple[str, dict[str, Any]]]
) -> Table:
    columns = [("Score", [*map(score_title, keys), _counted(total)])]
    columns += _total_columns(keys, total)
    for name, split in splits:
        columns.append(
            (
                name,
                [
                    *(_with_chance(split, key, _p(split, key)) for key in keys),
                    f"{split['rounds']:,}",
                ],
            )
        )
    return _from_columns(columns)


def _groups_table(keys: list[str], splits: list[tuple[str, dict[str, Any]]]) -> Table:
    """A row for each group, with its own p for each score."""
    columns = [("Group", [name for name, _ in splits])]
    columns.append((_counted(splits[0][1]), [f"{split['rounds']:,}" for _, split in splits]))
    for key in keys:
        columns.append((score_title(key), [_with_chance(split, key) for _, split in splits]))
        if any(p_values := [_p(split, key) for _, split in splits]):
            columns.append(("p", p_values))
    return _from_columns(columns)


def _counted(scores: dict[str, Any]) -> str:
    return "Messages" if "speaker_consistency" in scores else "Rounds"


def _from_columns(columns: list[tuple[str, list[str]]]) -> Table:
    headings, cells = zip(*columns, strict=True)
    return Table("", list(headings), [list(row) for row in zip(*cells, strict=True)])


def _total_columns(keys: list[str], scores: dict[str, Any]) -> list[tuple[str, list[str]]]:
    heading = "Mean" if "intervals" in scores else "All" if "splits" in scores else "Value"
    columns = [
        (heading, [*(score_text(key, scores[key]) for key in keys), f"{scores['rounds']:,}"])
    ]
    intervals = scores.get("intervals", {})
    optional = {
        "95% interval": {
            k: f"{score_text(k, v['low'])} to {score_text(k, v['high'])}"
            for k, v in intervals.items()
        },
        "Chance": {k: score_text(k, v) for k in keys if (v := _chance(scores, k)) is not None},
        "p": {key: p for key in keys if (p := _p(scores, key))},
    }
    for name, cells in optional.items():
        if cells.keys() & keys:
            columns.append((name, [*(cells.get(key, "") for key in keys), ""]))
    return columns


def dictionary_table(words: list[dict[str, Any]], attributes: Sequence[str] = ()) -> Table:
    """The matching of concept best match. `attributes` are names to show in place of numbers."""
    if attributes:
        words = [word | {"attribute": attributes[word["attribute"]]} for word in words]
    kept = sorted(words, key=lambda word: -word["rounds"])[:_MOST_WORDS]
    cut = f": the {len(kept)} commonest of {len(words):,} symbols" if len(kept) < len(words) else ""
    rows = [
        [*(str(word[name])[:60].strip() or "(space)" for name in ("symbol", "attribute", "value"))]
        + [percent_text(word[name], 0) for name in ("precision", "recall")]
        for word in words
        if word in kept
    ]
    return Table(f"Dictionary{cut}", ["Symbol", "Attribute", "Value", "Precision", "Recall"], rows)


def score_text(key: str, value: float | None, digits: int = 3) -> str:
    """A share of rounds or of runs gets more digits where these would round it to 0 or 1."""
    if value is None:
        return "n/a"
    is_share = scale_of(key) in ("accuracy", "converged")
    return share_text(value, digits) if is_share else f"{value:z.{digits}f}"


def _chance(scores: dict[str, Any], key: str) -> float | None:
    return scores.get("chance", {}).get(key, {}).get("mean", scores.get(f"{key}_chance"))


def _p(scores: dict[str, Any], key: str) -> str:
    p_value = scores.get("chance", {}).get(key, {}).get("p_value")
    return f"{p_value:.2g}" if p_value and scores.get("permutations", 0) >= _FEWEST_FOR_P else ""


def _with_chance(scores: dict[str, Any], key: str, p: str = "") -> str:
    if key not in scores:
        return ""
    level, tested = _chance(scores, key), p and f", p {p}"
    beside = "" if level is None else f" ({score_text(key, level, 2)}{tested})"
    return score_text(key, scores[key]) + beside


def _footnotes(keys: list[str], scores: dict[str, Any]) -> list[str]:
    lines = [f"Note: {note.removesuffix('.')}." for note in scores.get("log_notes", [])]
    lines += _notes_on_scores(keys, scores)
    defined = [key for key in keys if scores[key] is not None]
    titles = " ".join(map(score_title, defined))
    lines += [line for pairs, line in _PAIRS.items() if pairs in titles]
    bracketed = " (in brackets for a split)" if "splits" in scores else ""
    if draws := scores.get("permutations"):
        most = max(split["permutations"] for split in [scores, *scores.get("splits", {}).values()])
        count = f"{draws:,} of them" + f", and {most:,} for a small split" * (most > draws)
        lines.append(f"Chance{bracketed} is the mean over seeded permutations: {count}.")
        if most < _FEWEST_FOR_P:
            lines[-1] += f" A p-value needs --permutations {_FEWEST_FOR_P} or more."
    elif any(_chance(scores, key) is not None for key in keys):
        lines.append(f"Chance{bracketed} is the score when the messages are dealt at random.")
    if scores.get("intervals"):
        lines.append("The intervals are Student's, for the mean over runs.")
    if {"speaker_consistency", "instantaneous_coordination"} & set(defined):
        lines.append(_NO_PROOF_OF_LISTENING)
    if {"mis", "speaker_mis"} & set(defined):
        lines += MIS_CAUTIONS
    return lines


def _notes_on_scores(keys: list[str], scores: dict[str, Any]) -> list[str]:
    """A note that several scores or splits share is said once."""

    def clauses(result: dict[str, Any], key: str) -> list[str]:
        return note.split(ALSO) if (note := result.get("notes", {}).get(key)) else []

    subjects: dict[tuple[str, str], list[str]] = {}
    for key in keys:
        overall = clauses(scores, key)
        places: dict[str, list[str]] = {note: [] for note in overall}
        for name, split in scores.get("splits", {}).items():
            for note in clauses(split, key):
                if note not in overall:
                    places.setdefault(note, []).append(name)
        for note, names in places.items():
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            where = f" in {'; '.join(names[:_MOST_NAMED])}{more}" if names else ""
            subjects.setdefault((where, note), []).append(score_title(key))
    return [f"{', '.join(titles)}{where}: {note}." for (where, note), titles in subjects.items()]
