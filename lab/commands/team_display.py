"""What training and evaluation show in a terminal, for a game of several turns."""

from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from emcom.envs.parts import part_title
from emcom.metrics import read_episodes, score_table
from emcom.metrics.shares import percent_text
from emcom.metrics.terminal.printing import printable
from emcom.metrics.terminal.text_tables import with_notes

from ..analysis.team_results import dialogue_tables, returns_table
from ..runs.config import Config
from ..runs.folder.run_folder import RunFolder

_MOST_MESSAGES = 8


def opening_lines(config: Config, learner: Any) -> RenderableType:
    game, values = config.game, config.learner.model_dump()
    parts = [
        f"{name} {part_title(str(values[name]))}"
        for name in ("network", "hidden")
        if name in values
    ]
    remarks = {"supervised": "supervised by the right answers", "share_weights": "shared weights"}
    parts += [remark for name, remark in remarks.items() if values.get(name)]
    steps = f"{'up to ' * bool(values['patience'])}{values['steps']:,} steps"
    episodes = config.learner.rounds_a_batch
    lines = [
        f"Game: {config.run.env}, with {', '.join(game.seats)}, for up to {game.turns:,} turns",
        f"Learner: {part_title(config.run.learner)} ({', '.join(['preset fast', *parts])})",
        f"Training: {steps} of {episodes:,} episodes, on {learner.device.type}",
        *config.notes,
    ]
    return Group(*(Text(printable(line)) for line in lines))


def run_report(config: Config, folder: RunFolder, summary: dict[str, Any]) -> RenderableType:
    dialogue = dialogue_tables(read_episodes(folder.episodes_file), 1, _MOST_MESSAGES)
    return Group(
        *_scores(summary),
        with_notes([*dialogue, returns_table(summary)], []),
        _verdict(summary),
        *(Text(printable(line), "yellow") for line in summary["advice"]),
        Text(printable(f"Run folder: {folder.path}")),
    )


def evaluation_report(result: dict[str, Any]) -> RenderableType:
    title = f"{result['run']} on {result['env']}, {result['messages']} moves"
    returns = with_notes([returns_table(result)], [])
    return Group(Text(printable(title), "bold"), *_scores(result), returns)


def _scores(result: dict[str, Any]) -> list[RenderableType]:
    return [score_table(result["metrics"]), Text()] if result["metrics"]["rounds"] else []


def _verdict(summary: dict[str, Any]) -> Text:
    steps = f"{summary['steps']:,} steps ({summary['wall_time']:.0f} s)"
    if summary["converged"] is None:
        return Text(f"Trained for {steps}, and tested as of step {summary['best_step']:,}.", "bold")
    if summary["converged"]:
        return Text(f"Converged in {steps}.", "bold green")
    rules = summary["validation"]
    if "oracle" in summary["return"]:
        reached, target = f"gets a return of {rules['return']:z.3f}", f"{rules['target']:.3f}"
    else:
        reached = f"wins {percent_text(summary['validation_accuracy']['seen'])}"
        target = percent_text(rules["target"])
    shortfall = f"the team {reached} in validation, and the target is {target}"
    return Text(f"Did not converge in {steps}: {shortfall}.", "bold yellow")
