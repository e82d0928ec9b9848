"""What training and evaluation show in a terminal."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from emcom.metrics.printing import printable

from ..analysis.terminal import plain_table, progress_bar
from ..runs.config import Config, setting_names
from ..runs.folder import RunFolder

_LEXICON_ROWS = 16
# Past this, permutations would take a good part of the run's time; `emcom score` has them.
_MOST_CONCEPTS_TO_PERMUTE = 1_000
_NETWORK_SETTINGS = (
    *("network", "speaker_network", "listener_network"),
    *("hidden", "speaker_hidden", "listener_hidden"),
)


@contextmanager
def training_bar(config: Config) -> Iterator[Callable[[Any], None]]:
    with progress_bar("Training", config.learner.steps) as update:

        def watch(progress: Any) -> None:
            latest = progress.history[-1] if progress.history else {}
            shares = {k.removeprefix("accuracy/"): v for k, v in latest.items() if "accuracy/" in k}
            update(progress.step, printable(_shares(shares)))

        yield watch


def opening_lines(config: Config, learner: Any) -> RenderableType:
    """What the run chose, where the defaults follow the game."""
    game, values, declared = config.game, config.learner.model_dump(), config.game.declare()
    encodes = declared.world is not None or declared.speaker.kind == "images"
    names = [*_NETWORK_SETTINGS, *["encoder"] * encodes]
    parts = [f"{name.replace('_', ' ')} {values[name]}" for name in names if values.get(name)]
    modules = [part for part in vars(learner).values() if hasattr(part, "parameters")]
    if count := sum(p.numel() for p in {p for module in modules for p in module.parameters()}):
        parts.append(f"{count:,} parameters")
    steps = f"{'up to ' * bool(values['patience'])}{values['steps']:,} steps"
    return _lines(
        f"Game: {config.run.env}, {len(game.concept_names):,} concepts, {game.channel}",
        f"Learner: {config.run.learner} ({', '.join([f'preset {config.run.preset}', *parts])})",
        f"Training: {steps} of {values['batch_size']:,} rounds, on {learner.device.type}",
    )


def settings_table(config: Config) -> Table:
    rows = []
    for part in config.sections.values():
        for name in setting_names(type(part)):
            text = type(part).model_fields[name].description or ""
            rows.append([f"--{name.replace('_', '-')}", printable(getattr(part, name)), text])
    return plain_table(["Flag", "Value", "Meaning"], rows)


def run_report(config: Config, folder: RunFolder, summary: dict[str, Any]) -> RenderableType:
    from emcom.metrics import read_episodes, score_episodes
    from emcom.metrics.scoring import MAX_ROWS_FOR_RHO

    from ..analysis.score_table import score_table

    log = read_episodes(folder.episodes_file)
    advice = (
        line.replace("--resume RUN", f"--resume {folder.path}")
        for line in summary.get("advice", [])
    )
    scores = summary["metrics"]
    if log["concept"].nunique() <= _MOST_CONCEPTS_TO_PERMUTE:
        scores = score_episodes(log, permutations="auto", max_rows=MAX_ROWS_FOR_RHO)
    return Group(
        score_table(scores),
        Text(),
        _language_table(log),
        _verdict(config, summary),
        _lines(*advice, style="yellow"),
        _lines(*_accuracy_lines("Test accuracy", summary), f"Run folder: {folder.path}"),
    )


def evaluation_report(result: dict[str, Any]) -> RenderableType:
    from ..analysis.score_table import score_table

    title = f"{result['run']} on {result['env']}, {result['messages']} messages"
    if result["listener"] != result["run"]:
        title += f", with the listener of {result['listener']}"
    return Group(
        _lines(title, style="bold"),
        score_table(result["metrics"]),
        Text(),
        _lines(
            *_accuracy_lines("Accuracy", result),
            f"Channel muted: {_shares(result['muted'])}",
            f"Messages shuffled: {_shares(result['shuffled'])}",
        ),
    )


def _verdict(config: Config, summary: dict[str, Any]) -> Text:
    steps = f"{summary['steps']:,} steps ({summary['wall_time']:.0f} s)"
    if summary["converged"]:
        return Text(f"Converged in {steps}.", "bold green")
    rules = summary.get("validation", {"target": config.learner.target_accuracy})
    reached, constant = summary["validation_accuracy"]["seen"], rules.get("constant_guess", 0)
    goal = f"the target {rules['target']:.1%}"
    if rules["target"] > config.learner.target_accuracy or reached >= rules["target"]:
        goal += f", since the best constant guess gets {constant:.1%}"
    return Text(
        f"Did not converge in {steps}: validation accuracy is {reached:.1%}, and {goal}.",
        "bold yellow",
    )


def _accuracy_lines(title: str, result: dict[str, Any]) -> Iterator[str]:
    yield f"{title}: {_shares(result['accuracy'] | result['accuracy_by_family'])}"
    if "constant_guess" in result:
        yield f"Best constant guess: {_shares(result['constant_guess'])}"
    if groups := result.get("coverage"):
        yield f"Played: {'; '.join(_played(name, counts) for name, counts in groups.items())}"


def _played(group: str, counts: dict[str, int]) -> str:
    group = group.replace("_", "-")
    if "of" not in counts:
        return f"a sample of {counts['rounds']:,} {group} rounds"
    extent = "all" if counts["played"] >= counts["of"] else f"a sample of {counts['played']:,} of"
    return f"{extent} {counts['of']:,} {group} objects"


def _lines(*lines: str, style: str = "") -> RenderableType:
    return Group(*(Text(printable(line), style) for line in lines))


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
    return plain_table(
        headings, [list(map(printable, row)) for row in rows], f"The language{shown}"
    )


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {share:.1%}" for name, share in shares.items())
