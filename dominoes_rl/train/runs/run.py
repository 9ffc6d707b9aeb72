"""What every trainer needs around its algorithm: a budget, measurements, checkpoints and a clean Ctrl-C."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import claim_folder
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.runs.device import find_device, repeatable_sums
from dominoes_rl.train.runs.folder import Checkpoint, Row, RunFolder
from dominoes_rl.train.runs.ranks import Ranks
from dominoes_rl.train.runs.reports import Report, measure
from dominoes_rl.train.runs.checkpoints import restore_parts, snapshot_parts

MEASUREMENTS = 30  # along a whole run


class Run:
    """A trainer calls `start`, then `advance` after each update for as long as `going` says so."""

    def __init__(self, config: TrainConfig, folder: RunFolder, ranks: Ranks, report: Report) -> None:
        self.config, self.folder, self.ranks, self._report = config, folder, ranks, report
        self.device = find_device(config.device)
        self.updates, self.steps, self.seconds = 0, 0, 0.0
        self.checkpoint: Checkpoint | None = None
        self.interrupted = self._stopping = False
        self.rows: list[Row] = []

    def rng(self, update: int | None = None) -> np.random.Generator:
        """This update's random numbers. They depend on nothing earlier, so no checkpoint holds them."""
        return np.random.default_rng(
            [self.config.seed, self.ranks.rank, self.updates + 1 if update is None else update]
        )

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return min(
            max(
                self.steps / (self.config.steps or math.inf),
                self.seconds / (self.config.time_limit or math.inf),
            ),
            1.0,
        )

    def start(self, export: Callable[[], Network], **parts: Any) -> None:
        """Start the clock. `parts` (see checkpoints.py) are restored if the run resumes, and saved from now on."""
        self._export, self._parts = export, parts
        if self.checkpoint:
            arrays, self.updates, self.steps, self.seconds, self.rows = self.checkpoint
            restore_parts(parts, arrays, self.ranks)
        if self.ranks.leads:
            strength = measure(Policy(export()), self.config)
            self.rows = self.rows or [{"steps": 0, "seconds": 0.0, **strength}]
            self.folder.describe(self.config)
            if self.progress == 1:
                self._report.say("This run has spent its budget. To train it further, raise the budget.")
            self._report.start(self.rows)
        self._saved_at, self._saved_steps, self._measured_at = self.seconds, -1, self.progress
        self._origin = time.perf_counter() - self.seconds

    def going(self) -> bool:
        if self.progress < 1 and not self._stopping:
            return True
        self._save()
        return False

    def advance(self, decisions: int, metrics: Row) -> None:
        news = self.ranks.gather((decisions, time.perf_counter() - self._origin, self.interrupted, metrics))
        if not all(math.isfinite(value) for *_, their_metrics in news for value in their_metrics.values()):
            raise self._diverged()
        self.updates += 1
        self.steps += sum(decided for decided, *_ in news)
        self.seconds, self._stopping = news[0][1], any(interrupted for _, _, interrupted, _ in news)
        if self.ranks.leads:
            if self.progress == 1 or self._stopping or self.progress - self._measured_at >= 1 / MEASUREMENTS:
                self._measured_at = self.progress
                strength = measure(Policy(self._network()), self.config)
                row = {"steps": self.steps, "seconds": round(self.seconds, 2), **strength, **metrics}
                # A run that an earlier release began keeps its columns, so that its file only grows.
                columns = self.rows[-1] if len(self.rows) > 1 else row
                self.rows.append({name: value for name, value in row.items() if name in columns})
                self._report.add(self.rows)
            self._report.show(self.progress, self.steps, self.seconds, self.rows[-1])
        if self.seconds - self._saved_at >= self.config.checkpoint_seconds:
            self._save()

    def _save(self) -> None:
        if self._saved_steps == self.steps:
            return
        arrays, self._saved_at, self._saved_steps = (
            snapshot_parts(self._parts, self.ranks),
            self.seconds,
            self.steps,
        )
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self._diverged()
        if self.ranks.leads:
            self.folder.save(Checkpoint(arrays, self.updates, self.steps, self.seconds, self.rows))
            self._network().save(self.folder.policy)

    def _network(self) -> Network:
        try:
            return self._export()
        except InputError as error:
            raise self._diverged() from error

    def _diverged(self) -> InputError:
        return InputError(
            f"training diverged after {self.steps:,} decisions: the loss or the weights aren't finite. Any "
            f"checkpoint in {self.folder.checkpoints} is intact. Start again with a lower learning_rate"
        )


@contextlib.contextmanager
def open_run(config: TrainConfig, out: Path, resume: bool, progress: bool) -> Iterator[Run]:
    ranks, folder = Ranks(), RunFolder(out)
    with contextlib.ExitStack() as stack:
        stack.callback(ranks.close)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(max(config.threads // ranks.size, 1))
        report = Report(folder, progress)
        run = Run(config, folder, ranks, report)
        found: Checkpoint | InputError | None = None
        try:
            if ranks.leads:
                stack.enter_context(claim_folder(out))
                found = folder.admit(config, resume)
        except InputError as error:
            found = error
        if isinstance(found := ranks.gather(found)[0], InputError):
            raise found
        run.checkpoint = found
        stack.callback(report.close)
        stack.enter_context(repeatable_sums(run.device))
        stack.enter_context(_deferred_interrupt(run))
        yield run
        if ranks.leads:
            report.finish(run.rows)
    if run.interrupted and run.progress < 1:
        raise KeyboardInterrupt


@contextlib.contextmanager
def _deferred_interrupt(run: Run) -> Iterator[None]:
    """The first Ctrl-C, or SIGTERM, lets the update finish and be saved. A second stops at once."""

    def note(*_: Any) -> None:
        if run.interrupted:
            raise KeyboardInterrupt
        run.interrupted = True

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
