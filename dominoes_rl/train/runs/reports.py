"""How a run is going: the live display, the metrics files and the learning curve."""

import contextlib
import copy
import io
import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import Agent, load_agent
from dominoes_rl.agents.protocol import check_rules, is_ours
from dominoes_rl.agents.search.match_odds import typical_hands
from dominoes_rl.engine.chance import AGENTS, stream
from dominoes_rl.engine.rules import sides
from dominoes_rl.evaluate import Score, SmallGame, evaluate
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.runs.folder import Row, RunFolder

MEASURED_AGAINST = ("greedy", "heuristic", "expert")
MEASURED_HANDS = 2000  # roughly, since whole matches are played
MEASURES = {"won": "Matches won", "points": "Net points a hand"}  # by how their columns' names start
EXPLOITABILITY = {"exploitability": "playing its best move", "exploitability_at_1": "at a temperature of 1"}

log = logging.getLogger("dominoes_rl.train")


def measure(policy: Agent, config: TrainConfig) -> Row:
    """Matches won and net points against each bot that suits the rules, on the same deals every time."""
    row: Row = {}
    seed = stream(config.seed, AGENTS, 0)
    matches = _measured_matches(config)
    for name in MEASURED_AGAINST:
        try:
            check_rules(load_agent(name), config.rules)
        except InputError:
            continue
        score = score_against(name, policy, config, matches, seed)
        low, high = score.points_per_hand_ci
        row |= {f"points_vs_{name}": score.points_per_hand, f"margin_vs_{name}": (high - low) / 2}
        assert score.match_win_rate is not None and score.match_win_rate_ci
        won = score.match_win_rate
        low, high = score.match_win_rate_ci
        row |= {f"won_vs_{name}": won, f"won_low_vs_{name}": low, f"won_high_vs_{name}": high}
    return row


def small_game_of(config: TrainConfig) -> SmallGame | None:
    try:
        return SmallGame(config.rules) if config.exact_measurements else None
    except InputError as error:
        raise InputError(f"exact_measurements needs a small game, and {error}") from None


def measure_exactly(policy: Any, game: SmallGame, config: TrainConfig) -> Row:
    """The exploitability of the policy as it is saved, and of its own probabilities."""
    row = {"exploitability": float(game.exploitability(policy))}
    if config.algorithm not in ("dqn", "dmc"):  # whose scores are Q-values, and not logits
        mixed = copy.copy(policy)
        mixed.temperature = 1.0
        row["exploitability_at_1"] = float(game.exploitability(mixed))
    return row


def score_against(bot: str, policy: Agent, config: TrainConfig, matches: int, seed: int) -> Score:
    """How a policy fares against a bot, beside the partner that it trains with, if it has one."""
    side = [policy, load_agent(config.partner)] if config.partner else [policy]
    agents = [each for agent in side for each in (agent, bot)]
    workers = config.threads if all(map(is_ours, side)) else 1
    result = evaluate(agents, config.rules, matches=matches, seed=seed, workers=workers, time_limit=math.inf)
    return result.agents[0]


def _measured_matches(config: TrainConfig) -> int:
    return max(round(MEASURED_HANDS / typical_hands(config.rules)), MEASURED_HANDS // 100, 2)


def measured_in(row: Mapping[str, object], measure: str = "points") -> list[str]:
    """The opponents against which a row has this measure."""
    return [name for name in MEASURED_AGAINST if f"{measure}_vs_{name}" in row]


def label_curve(axes: Any, measure: str, config: TrainConfig) -> None:
    """Label a curve's axes, and mark an even result."""
    even = 1 / sides(config.rules) if measure == "won" else 0
    axes.axhline(even, color="gray", linewidth=0.8)
    axes.set_ylabel(MEASURES[measure])
    if measure == "won":
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter("{x:.0%}")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would end the process."""
        self.quiet = True


class Report:
    """Nothing here may end a run. The checkpoints hold the rows, so a missed file is written later."""

    def __init__(self, folder: RunFolder, live: bool) -> None:
        self._folder = folder
        self._live = live
        self._console = _Console(stderr=True, highlight=False)
        text = TextColumn("{task.description}", table_column=Column())  # which wraps in a narrow terminal
        columns = TaskProgressColumn(), BarColumn(bar_width=12), text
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
        self.say("Against each bot: the share of matches won, and net points a hand.")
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
        won = {name: f" {row[f'won_vs_{name}']:.0%}" for name in measured_in(row, "won")}
        bots = [f"{name}{won.get(name, '')} {row[f'points_vs_{name}']:+.1f}" for name in measured_in(row)]
        decisions = f"{steps / 1e6:.1f}M" if steps >= 1e6 else f"{steps // 1000}k"
        text = f"{seconds:3.0f} s, {decisions} decisions; {', '.join(bots)}"
        with self._trying("the display"):
            self._bar.update(self._task, completed=progress, description=text)
        if self._bar.disable and row is not self._shown:
            self.say(f"{progress:4.0%} {text}")
        exact = [f"{row[name]:.4f} {how}" for name, how in EXPLOITABILITY.items() if name in row]
        if exact and row is not self._shown:
            self.say(f"Exact exploitability after {decisions} decisions: {', and '.join(exact)}.")
        self._shown = row

    def say(self, text: str) -> None:
        if self._live:
            with contextlib.suppress(OSError, ValueError):  # nobody is listening
                self._console.print(text, markup=False, soft_wrap=True)

    def finish(self, rows: Sequence[Row], config: TrainConfig) -> None:
        if self._failed:
            self.add(rows)
        with self._trying(self._folder.curve.name):
            self._folder.output.write(self._folder.curve.name, _learning_curve(rows, config))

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


def _learning_curve(rows: Sequence[Row], config: TrainConfig) -> bytes:
    from matplotlib.figure import Figure

    measures = [measure for measure in MEASURES if measured_in(rows[-1], measure)]
    exact = [row for row in rows if "exploitability" in row]
    panels = len(measures) + bool(exact)
    figure = Figure(figsize=(1 + 5 * panels, 4), dpi=120, layout="constrained")
    trained = [row for row in rows if row["steps"]]  # a log scale has no 0
    columns = {
        name: np.array([row.get(name, np.nan) for row in trained]) for name in rows[-1] if "_vs_" in name
    }
    steps = [row["steps"] for row in trained]
    for axes, measure in zip(figure.subplots(1, panels, squeeze=False)[0], measures, strict=False):
        for name in measured_in(rows[-1]):
            values = columns[f"{measure}_vs_{name}"]
            margins = columns[f"margin_vs_{name}"]
            low = columns.get(f"{measure}_low_vs_{name}", values - margins)
            high = columns.get(f"{measure}_high_vs_{name}", values + margins)
            axes.plot(steps, values, marker=".", label=f"against {name}")
            axes.fill_between(steps, low, high, alpha=0.2)
        axes.set(xscale="log" if trained else "linear", xlabel="Decisions (log scale)")
        label_curve(axes, measure, config)
    figure.axes[0].legend()
    if exact:
        _plot_exploitability(figure.axes[-1], exact)
    partner = ", beside the fixed partner" if config.partner else ""
    title = f"The same {_measured_matches(config):,} matches each time{partner}, with 95% intervals"
    figure.suptitle(title, x=0.5 * len(measures) / panels)  # over the panels that it describes
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _plot_exploitability(axes: Any, rows: Sequence[Row]) -> None:
    steps = [row["steps"] for row in rows]
    for (name, how), colour in zip(EXPLOITABILITY.items(), ("C3", "C4"), strict=True):  # not the bots'
        if name in rows[0]:
            axes.plot(steps, [row[name] for row in rows], marker=".", color=colour, label=how)
    axes.set(xscale="log", xlabel="Decisions (log scale)", ylabel="Exact exploitability, in points a hand")
    axes.set_ylim(bottom=0)
    axes.legend()
