"""How a run is going: the live display, the metrics files and the learning curve."""

import contextlib
import io
import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import write_atomically
from dominoes_rl.agents import Agent, load_agent
from dominoes_rl.agents.protocol import check_rules, is_ours
from dominoes_rl.engine.chance import AGENTS, stream
from dominoes_rl.evaluate import evaluate
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.runs.folder import Row, RunFolder

MEASURED_AGAINST = ("greedy", "heuristic", "expert")
MEASURED_HANDS = 2000

log = logging.getLogger("dominoes_rl.train")


def measure(policy: Agent, config: TrainConfig) -> Row:
    """Net points a hand against each of those agents that suits the rules, on the same deals every time."""
    row: Row = {}
    seed, workers = stream(config.seed, AGENTS, 0), config.threads if is_ours(policy) else 1
    for name in MEASURED_AGAINST:
        try:
            check_rules(load_agent(name), config.rules)
        except InputError:
            continue
        result = evaluate(
            [policy, name],
            config.rules,
            hands=MEASURED_HANDS,
            seed=seed,
            workers=workers,
            time_limit=math.inf,
        )
        points, (low, high) = result.agents[0].points_per_hand, result.agents[0].points_per_hand_ci
        row |= {f"points_vs_{name}": points, f"margin_vs_{name}": (high - low) / 2}
    return row


def measured_in(row: Mapping[str, object]) -> list[str]:
    return [name for name in MEASURED_AGAINST if f"points_vs_{name}" in row]


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would end the process."""
        self.quiet = True


class Report:
    """Nothing here may end a run. The checkpoints hold the rows, so a missed file is written later."""

    def __init__(self, folder: RunFolder, live: bool) -> None:
        self._folder, self._live = folder, live
        self._console = _Console(stderr=True, highlight=False)
        columns = TaskProgressColumn(), BarColumn(bar_width=12), TextColumn("{task.description}")
        self._bar = Progress(
            *columns, console=self._console, disable=not (live and self._console.is_terminal)
        )
        self._task = self._bar.add_task("", total=1.0)
        self._events: Path | None = None
        self._logged = 0
        self._shown: Row | None = None
        self._failed: set[str] = set()

    def start(self, rows: Sequence[Row]) -> None:
        if rows:
            self.add(rows)
        with self._trying("the display"):
            self._bar.start()

    def add(self, rows: Sequence[Row]) -> None:
        with self._trying(self._folder.metrics.name):
            self._folder.write_metrics(list(rows))
        with self._trying("TensorBoard's file"):
            self._events = self._events or self._new_events_file()
            with open(self._events, "ab") as file:
                file.write(_tensorboard_events(rows[self._logged :], restart=not self._logged))
            self._logged = len(rows)

    def show(self, progress: float, steps: int, seconds: float, row: Row) -> None:
        points = ", ".join(f"{name} {row[f'points_vs_{name}']:+.1f}" for name in measured_in(row))
        decisions = f"{steps / 1e6:.1f}M" if steps >= 1e6 else f"{steps // 1000}k"
        text = f"{seconds:3.0f} s, {decisions} decisions; points vs {points}"
        with self._trying("the display"):
            self._bar.update(self._task, completed=progress, description=text)
        if self._bar.disable and row is not self._shown:
            self.say(f"{progress:4.0%} {text}")
        self._shown = row

    def say(self, text: str) -> None:
        if self._live:
            with contextlib.suppress(OSError, ValueError):  # nobody is listening
                self._console.print(text, markup=False, soft_wrap=True)

    def finish(self, rows: Sequence[Row]) -> None:
        if self._failed:
            self.add(rows)
        with self._trying(self._folder.curve.name):
            write_atomically(self._folder.curve, _learning_curve(rows))

    def close(self) -> None:
        if not self._bar.disable:
            with self._trying("the display"):
                self._bar.stop()

    def _new_events_file(self) -> Path:
        """A running TensorBoard moves on only to a later name, and only while the last file is there."""
        folder = self._folder.path / "tensorboard"
        folder.mkdir(exist_ok=True)
        numbers = [path.name.split(".")[3] for path in folder.glob("events.out.tfevents.*.dominoes-rl")]
        latest = max((int(number) for number in numbers if number.isdecimal()), default=0)
        return folder / f"events.out.tfevents.{latest + 1:06d}.dominoes-rl"

    @contextlib.contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            if what not in self._failed:
                self._failed.add(what)
                log.warning("Training goes on without updating %s: %s", what, error)


def _tensorboard_events(rows: Sequence[Row], restart: bool) -> bytes:
    """Written from this thread, unlike a SummaryWriter's, so that a full disk is an error and not a hang."""
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.summary.writer.record_writer import RecordWriter

    data = io.BytesIO()
    if restart:  # TensorBoard forgets the earlier files, which may have rows from beyond the checkpoint
        for event in (Event(file_version="brain.Event:2"), Event(session_log={"status": SessionLog.START})):
            RecordWriter(data).write(event.SerializeToString())
    for row in rows:
        values = [{"tag": name, "simple_value": value} for name, value in row.items() if name != "steps"]
        event = Event(wall_time=time.time(), step=int(row["steps"]), summary={"value": values})
        RecordWriter(data).write(event.SerializeToString())
    return data.getvalue()


def _learning_curve(rows: Sequence[Row]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    for name in measured_in(rows[-1]):
        trained = [row for row in rows if row["steps"] and name in measured_in(row)]  # a log scale has no 0
        steps, points, margins = (
            np.array([row[key] for row in trained])
            for key in ("steps", f"points_vs_{name}", f"margin_vs_{name}")
        )
        axes.plot(steps, points, marker=".", label=f"against {name}")
        axes.fill_between(steps, points - margins, points + margins, alpha=0.2)
    axes.axhline(0, color="gray", linewidth=0.8)
    axes.set(
        xscale="log" if rows[-1]["steps"] else "linear",
        xlabel="Decisions (log scale)",
        ylabel="Net points a hand",
        title=f"{MEASURED_HANDS:,} hands a point, with 95% intervals",
    )
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
