"""How a run is going: the live display, the metrics files and the learning curve."""

import io
import time
from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from dominoes_rl._support.files import write_atomically
from dominoes_rl.agents import Agent
from dominoes_rl.engine.chance import AGENTS, stream
from dominoes_rl.evaluate import evaluate
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.runs.folder import Row, RunFolder

MEASURED_AGAINST = ("greedy", "heuristic")
MEASURED_HANDS = 2000


def measure(policy: Agent, config: TrainConfig) -> Row:
    """Net points a hand against each of a few built-in agents, on the same deals every time."""
    row: Row = {}
    seed = stream(config.seed, AGENTS, 0)
    for bot in MEASURED_AGAINST:
        result = evaluate(
            [policy, bot], config.rules, hands=MEASURED_HANDS, seed=seed, workers=config.threads
        ).agents[0]
        low, high = result.points_per_hand_ci
        row |= {f"points_vs_{bot}": result.points_per_hand, f"margin_vs_{bot}": (high - low) / 2}
    return row


class Report:
    def __init__(self, folder: RunFolder, live: bool) -> None:
        self._folder, self._live = folder, live
        self._console = Console(stderr=True, highlight=False)
        columns = TaskProgressColumn(), BarColumn(bar_width=12), TextColumn("{task.description}")
        self._bar = Progress(
            *columns, console=self._console, disable=not (live and self._console.is_terminal)
        )
        self._task = self._bar.add_task("", total=1.0)
        self._logged = 0
        self._shown: Row | None = None

    def start(self, rows: Sequence[Row]) -> None:
        # The rows are the record: events from beyond the checkpoint would otherwise show twice.
        self._events = self._folder.path / "tensorboard" / "events.out.tfevents.0.dominoes-rl"
        self._events.parent.mkdir(exist_ok=True)
        self.add(rows)
        self._bar.start()

    def add(self, rows: Sequence[Row]) -> None:
        self._folder.write_metrics(list(rows))
        if not self._logged:
            self._events.unlink(missing_ok=True)
        with open(self._events, "ab") as file:
            file.write(_tensorboard_events(rows[self._logged :]))
        self._logged = len(rows)

    def show(self, progress: float, steps: int, seconds: float, row: Row) -> None:
        points = ", ".join(f"{bot} {row[f'points_vs_{bot}']:+.1f}" for bot in MEASURED_AGAINST)
        decisions = f"{steps / 1e6:.1f}M" if steps >= 1e6 else f"{steps // 1000}k"
        text = f"{seconds:3.0f} s, {decisions} decisions; points vs {points}"
        self._bar.update(self._task, completed=progress, description=text)
        if self._live and self._bar.disable and row is not self._shown:
            self._console.print(f"{progress:4.0%} {text}", soft_wrap=True)
        self._shown = row

    def say(self, text: str) -> None:
        if self._live:
            self._console.print(text, markup=False, soft_wrap=True)

    def finish(self, rows: Sequence[Row]) -> None:
        write_atomically(self._folder.curve, _learning_curve(rows))

    def close(self) -> None:
        if not self._bar.disable:
            self._bar.stop()


def _tensorboard_events(rows: Sequence[Row]) -> bytes:
    """Written from this thread, unlike a SummaryWriter's, so that a full disk is an error and not a hang."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    data = io.BytesIO()
    for row in rows:
        values = [{"tag": name, "simple_value": value} for name, value in row.items() if name != "steps"]
        event = Event(wall_time=time.time(), step=int(row["steps"]), summary={"value": values})
        RecordWriter(data).write(event.SerializeToString())
    return data.getvalue()


def _learning_curve(rows: Sequence[Row]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    millions = [row["steps"] / 1e6 for row in rows]
    for bot in MEASURED_AGAINST:
        points, margins = (
            np.array([row[f"{name}_vs_{bot}"] for row in rows]) for name in ("points", "margin")
        )
        axes.plot(millions, points, marker=".", label=f"against {bot}")
        axes.fill_between(millions, points - margins, points + margins, alpha=0.2)
    axes.axhline(0, color="gray", linewidth=0.8)
    axes.set(
        xlabel="Decisions (millions)",
        ylabel="Net points a hand",
        title=f"{MEASURED_HANDS:,} hands a point, with 95% intervals",
    )
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
