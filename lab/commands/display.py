"""What training and evaluation show in a terminal."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ..analysis.terminal import plain_table, progress_bar
from ..runs.config import Config, setting_names
from ..runs.folder import RunFolder

_LEXICON_ROWS = 16


@contextmanager
def training_bar(config: Config) -> Iterator[Callable[[Any], None]]:
    with progress_bar("Training", config.learner.steps) as update:

        def watch(progress: Any) -> None:
            latest = progress.history[-1] if progress.history else {}
            shares = {k.removeprefix("accuracy/"): v for k, v in latest.items() if "accuracy/" in k}
            update(progress.step, _shares(shares))

        yield watch


def settings_table(config: Config) -> Table:
    rows = []
    for part in config.sections.values():
        for name in setting_names(type(part)):
            text = type(part).model_fields[name].description or ""
            rows.append([f"--{name.replace('_', '-')}", str(getattr(part, name)), text])
    return plain_table(["Flag", "Value", "Meaning"], rows)


def run_report(config: Config, folder: RunFolder, summary: dict[str, Any]) -> RenderableType:
    from emcom.metrics import read_episodes, score_episodes
    from emcom.metrics.scoring import MAX_ROWS_FOR_RHO

    from ..analysis.score_table import score_table

    log = read_episodes(folder.episodes_file)
    steps = f"{summary['steps']:,} steps ({summary['wall_time']:.0f} s)"
    if summary["converged"]:
        verdict = Text(f"Converged in {steps}.", "bold green")
    else:
        reached, target = summary["validation_accuracy"]["seen"], config.learner.target_accuracy
        verdict = Text(
            f"Did not converge in {steps}: validation accuracy is {reached:.1%}, and the target "
            f"{target:.1%}. Try more --steps or another --seed.",
            "bold yellow",
        )
    accuracy = _shares(summary["accuracy"] | summary["accuracy_by_family"])
    return Group(
        score_table(score_episodes(log, permutations="auto", max_rows=MAX_ROWS_FOR_RHO)),
        Text(),
        _language_table(log),
        verdict,
        Text(f"Test accuracy: {accuracy}"),
        Text(f"Run folder: {folder.path}"),
    )


def evaluation_report(result: dict[str, Any]) -> RenderableType:
    from ..analysis.score_table import score_table

    lines = {
        "Accuracy": result["accuracy"] | result["accuracy_by_family"],
        "Channel muted": result["muted"],
        "Messages shuffled": result["shuffled"],
    }
    title = f"{result['run']} on {result['env']}, {result['messages']} messages"
    if result["listener"] != result["run"]:
        title += f", with the listener of {result['listener']}"
    accuracies = (Text(f"{name}: {_shares(shares)}") for name, shares in lines.items())
    return Group(Text(title, "bold"), score_table(result["metrics"]), Text(), *accuracies)


def _language_table(log: Any) -> Table:
    from ..analysis.lexicon import cell_text, lexicon, message_text

    entries = lexicon(log)
    names_objects = log.attrs["emcom"]["guess"] == "meaning"
    rows = []
    for concept in list(entries)[:: -(-len(entries) // _LEXICON_ROWS)]:
        entry = entries[concept]
        message, count = entry.messages.most_common()[0]
        if names_objects:
            guesses = Counter(map(cell_text, log["guess"].iloc[entry.rows]))
            rows.append([concept, message_text(message), guesses.most_common()[0][0]])
        else:
            said = f"{message_text(message)} ({count / len(entry.rows):.0%} of rounds)"
            rows.append([concept, said, f"{entry.accuracy:.0%} right"])
    concepts = log["concept"].nunique()
    shown = f": {len(rows)} of {concepts:,} concepts" if len(rows) < concepts else ""
    headings = ["Object" if names_objects else "Concept", "Message", "Guess"]
    return plain_table(headings, rows, f"The language{shown}")


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {share:.1%}" for name, share in shares.items())
