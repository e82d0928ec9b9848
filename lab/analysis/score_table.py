"""The result of `score_episodes` or `summarize_runs`, as findings for a report."""

from math import isclose
from typing import Any

from emcom.metrics.scores.cautions import ALSO
from emcom.metrics.scoring.registry import BUILT_IN
from emcom.metrics.scoring.selection import score_values
from emcom.metrics.terminal.result_tables import tables_and_notes

from .results import Findings


def score_findings(scores: dict[str, Any], everything: bool = False) -> Findings:
    tables, notes = tables_and_notes(scores, everything)
    return Findings(tables=tables, notes=notes)


def with_stored_scores(scores: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """Add what a log alone does not give, from another result for it such as a run's summary.

    That is the user's scores, and those that the run took over its whole language.
    """
    whole = stored.get("whole_language", [])
    own = {k: v for k, v in score_values(stored).items() if k not in {*scores, *BUILT_IN}}
    own |= {key: stored[key] for key in whole if key in scores}
    notes = {key: note for key, note in stored.get("notes", {}).items() if key in own}
    chance = {key: level for key, level in stored.get("chance", {}).items() if key in own}
    if chance and stored["permutations"] != scores.get("permutations"):
        draws = f"its chance level is over {stored['permutations']} permutations"
        notes |= {key: ALSO.join(filter(None, [notes.get(key), draws])) for key in chance}
    merged = scores | own | {"notes": scores["notes"] | notes}
    levels = {key: level for key, level in scores.get("chance", {}).items() if key not in whole}
    merged |= {"chance": levels | chance} if chance or "chance" in scores else {}
    if "splits" in scores:
        theirs = stored.get("splits", {})
        merged["splits"] = {
            name: with_stored_scores(split, theirs.get(name, {}))
            for name, split in scores["splits"].items()
        }
    return merged


def with_stored_levels(scores: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """With the chance levels of a summary that took them from other permutations.

    A page then agrees with the summary of its run, whichever version of emcom wrote that.
    """
    merged = scores | {"chance": dict(scores.get("chance", {})), "notes": dict(scores["notes"])}
    for key, level in scores.get("chance", {}).items():
        value, mean = stored.get(key), stored.get(f"{key}_chance")
        if value is None or mean is None or isclose(mean, level["mean"]):
            continue
        if isclose(value, scores[key], abs_tol=1e-6):  # Or it is the level of another measure.
            merged["chance"][key] = level | {"mean": mean}
            said = [scores["notes"].get(key), "its chance level is the one in the run's summary"]
            merged["notes"][key] = ALSO.join(filter(None, said))
    if "splits" in scores:
        theirs = stored.get("splits", {})
        merged["splits"] = {
            name: with_stored_levels(split, theirs.get(name, {}))
            for name, split in scores["splits"].items()
        }
    return merged
