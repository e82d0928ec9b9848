"""What training and evaluation show in a terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from .config import Config, setting_names
from .run_folder import RunFolder

if TYPE_CHECKING:
    from .findings import Findings

_LEXICON_ROWS = 16
_SECONDS_BETWEEN_LINES = 15


def plain_table(headings: list[str], rows: list[list[str]], title: str | None = None) -> Table:
    """Cells are shown as they are: a name in brackets is not markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, title=title and Text(title, "bold"))
    table.title_justify = "left"
    for heading in headings:
        table.add_column(Text(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def frame_table(frame: Any, title: str | None = None) -> Table:
    rows = [list(map(str, row)) for row in frame.itertuples(index=False)]
    return plain_table(list(frame.columns), rows, title)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Yield a function that takes the count done and a remark. Log files get lines, not a bar."""
    console = Console(stderr=True)
    name, *columns = Progress.get_default_columns()
    remarks = TextColumn("{task.fields[remark]}", markup=False)
    with Progress(
        name, columns[0], MofNCompleteColumn(), columns[2], remarks, console=console
    ) as bar:
        task = bar.add_task(title, total=total, remark="")
        written = time.monotonic()

        def update(done: int, remark: str = "") -> None:
            nonlocal written
            bar.update(task, completed=done, remark=remark)
            if not console.is_terminal and time.monotonic() - written > _SECONDS_BETWEEN_LINES:
                console.print(Text(f"{title} {done}/{total} {remark}"))
                written = time.monotonic()

        yield update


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

    from .evaluation import MAX_ROWS_FOR_RHO
    from .score_table import score_table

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
    from .score_table import score_table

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


def findings_report(findings: "Findings") -> RenderableType:
    tables = [*findings.tables, *([findings.claims_table] if findings.claims else [])]
    drawn = (plain_table(table.headings, table.rows, table.title) for table in tables)
    return Group(*drawn, *(Text(note, "dim") for note in findings.notes))


def _language_table(log: Any) -> Table:
    from .lexicon import lexicon, message_text

    entries = lexicon(log)
    names_objects = log.attrs["emcom"]["guess"] == "meaning"
    rows = []
    for concept in list(entries)[:: -(-len(entries) // _LEXICON_ROWS)]:
        entry = entries[concept]
        (message, count), (guess, _) = (
            entry.messages.most_common()[0],
            entry.guesses.most_common()[0],
        )
        if names_objects:
            rows.append([concept, message_text(message), f"({', '.join(map(str, guess))})"])
        else:
            said = f"{message_text(message)} ({count / entry.rounds:.0%} of rounds)"
            rows.append([concept, said, f"{entry.accuracy:.0%} right"])
    shown = f": {len(rows)} of {len(entries)} concepts" if len(rows) < len(entries) else ""
    headings = ["Object" if names_objects else "Concept", "Message", "Guess"]
    return plain_table(headings, rows, f"The language{shown}")


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {share:.1%}" for name, share in shares.items())
