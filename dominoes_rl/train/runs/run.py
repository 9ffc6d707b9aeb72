"""What surrounds every algorithm: a budget, measurements, callbacks, checkpoints and a clean Ctrl-C."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from dominoes_rl._support.checks import InputError, printable
from dominoes_rl._support.output import claim_folder, say_reused
from dominoes_rl._support.shell import notice
from dominoes_rl.agents import Agent
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.torch_model import TorchAgent, arrays_of, load_weights
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.evaluate import SmallGame
from dominoes_rl.train.config import TrainConfig, budget_spent
from dominoes_rl.train.models.users import UserModel
from dominoes_rl.train.runs.devices import Ranks, find_device, repeatable_sums
from dominoes_rl.train.runs.folder import Checkpoint, Row, RunFolder
from dominoes_rl.train.runs.reports import Report, measure, measure_exactly, small_game_of

MEASUREMENTS = 20  # evenly along a run, and one more each time that the number of updates doubles
MEASURING_SHARE = 0.1  # the most of a budget in seconds that they may take


class DivergedError(InputError):
    pass


class Extras(NamedTuple):
    """What a run is given from Python, because a config can't hold it."""

    model: UserModel | None
    callbacks: Sequence[Callable[[Row], object]]
    agents: Mapping[str, Agent]  # opponents that are objects, by their names in the config


class _Update(NamedTuple):
    """What each rank tells the others."""

    decisions: int
    seconds: float
    interrupted: bool
    metrics: Row


class Run:
    """An algorithm calls `start`, then `advance` after each update for as long as `going` says so."""

    def __init__(
        self, config: TrainConfig, extras: Extras, folder: RunFolder, ranks: Ranks, report: Report
    ) -> None:
        self.config = config
        self.folder = folder
        self.ranks = ranks
        self._report = report
        self.model, self._callbacks, self.agents = extras
        self.device = find_device(config.device)
        self.updates = 0
        self.steps = 0
        self.seconds = 0.0
        self.policy_steps = 0  # the decisions that the policy has learned from, which leaves out a warm-up
        self.checkpoint: Checkpoint | None = None
        self.small_game: SmallGame | None = None  # the leading rank's, if the run is measured exactly
        self.started = False
        self.interrupted = False
        self._stopping = False
        self.rows: list[Row] = []

    def rng(self, update: int | None = None) -> np.random.Generator:
        """This update's random numbers. They depend on nothing earlier, so no checkpoint holds them."""
        update = self.updates + 1 if update is None else update
        return np.random.default_rng([self.config.seed, self.ranks.rank, update])

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return budget_spent(self.config, self.steps, self.seconds)

    def annealed(self, first: float, last: float) -> float:
        """A setting that goes evenly from one value to another over the run."""
        return float(np.interp(self.progress, [0, 1], [first, last]))

    def start(self, export: Callable[[], Network | TorchAgent], **parts: Any) -> None:
        """Start the clock. `parts` (see `snapshot_parts`) are restored on a resume, and saved from now on."""
        self._export = export
        self._parts = parts
        self._measuring = 0.0
        modules = {name: part for name, part in parts.items() if isinstance(part, torch.nn.Module)}
        # A model may hold -inf on purpose.
        self._not_finite_at_start = _not_finite(snapshot_parts(modules, self.ranks))
        if self.checkpoint:
            self.updates = self.checkpoint.updates
            self.steps = self.checkpoint.steps
            self.seconds = self.checkpoint.seconds
            self.rows = self.checkpoint.rows
            self.policy_steps = self.checkpoint.policy_steps
            restore_parts(parts, self.checkpoint.arrays, self.ranks)
        row = None
        if self.ranks.leads:
            first = {"steps": 0, "seconds": 0.0, **self._strength()}  # on a resume too, to compile it now
            if self.checkpoint and self.progress < 1:
                self._keep_finished_policy(self.checkpoint)
            self.folder.describe(self.config, self.model.files if self.model else {})
            if self.progress == 1:
                self._report.say("This run has spent its budget. To train it further, raise the budget.")
            self._report.start(self.rows)
            if not self.rows:
                row = self._add_row(first)
        self._measuring = 0.0
        self._saved_at = self.seconds
        self._saved_steps = -1
        self._call_back(row)
        self._origin = time.perf_counter() - self.seconds
        self.started = True

    def going(self) -> bool:
        """Whether to make another update. If not, it saves first."""
        if self.progress < 1 and not self._stopping:
            return True
        self.save()
        return False

    def advance(self, decisions: int, metrics: Row, policy_learned: bool = True) -> None:
        seconds = time.perf_counter() - self._origin
        updates = self.ranks.gather(_Update(decisions, seconds, self.interrupted, metrics))
        if not all(math.isfinite(value) for update in updates for value in update.metrics.values()):
            raise self._diverged()
        before = self.progress
        decisions = sum(update.decisions for update in updates)
        self.updates += 1
        self.steps += decisions
        if policy_learned:
            self.policy_steps += decisions
        self.seconds = updates[0].seconds  # the leading rank's, so that all stop together
        self._stopping = any(update.interrupted for update in updates)
        row = None
        if self.ranks.leads:
            exact = self._exploitability(before)
            if exact or self.progress == 1 or self._stopping or self._time_to_measure(before):
                timing = {"steps": self.steps, "seconds": round(self.seconds, 2)}
                row = self._add_row({**timing, **self._strength(), **metrics, **exact})
            self._report.show(self.progress, self.steps, self.seconds, self.rows[-1])
        self._call_back(row)
        if self.seconds - self._saved_at >= self.config.checkpoint_seconds:
            self.save()

    def save(self) -> None:
        if self._saved_steps == self.steps:
            return
        arrays = snapshot_parts(self._parts, self.ranks)
        self._saved_at = self.seconds
        self._saved_steps = self.steps
        if _not_finite(arrays) - self._not_finite_at_start:
            raise self._diverged()
        if self.ranks.leads:
            counts = self.updates, self.steps, self.seconds
            self.folder.save(Checkpoint(arrays, *counts, self.rows, self.policy_steps, self.progress == 1))
            self.folder.output.write(self.folder.policy.name, self._exported().to_bytes())

    def _keep_finished_policy(self, checkpoint: Checkpoint) -> None:
        if kept := self.folder.keep_finished_policy(checkpoint):
            notice(printable(f"The policy with which this run had finished is kept as {kept}."))

    def _call_back(self, row: Row | None) -> None:
        """Show the callbacks a new row, which only the leading rank has. They may load the saved policy."""
        if not self._callbacks or self.ranks.gather(row)[0] is None:
            return
        self.save()
        answers = [callback(dict(row)) for callback in self._callbacks] if row else []
        stop = any(isinstance(answer, bool | np.bool_) and answer for answer in answers)
        self._stopping |= self.ranks.gather(stop)[0]

    def _time_to_measure(self, progress_before: float) -> bool:
        """With a budget in steps this rests only on the checkpoint, so a resumed run has the same rows."""
        if self.config.steps is None and self._measuring > MEASURING_SHARE * self.seconds:
            return False
        passed_a_mark = int(self.progress * MEASUREMENTS) > int(progress_before * MEASUREMENTS)
        return passed_a_mark or (self.updates.bit_count() == 1 and self.progress < 1 / MEASUREMENTS)

    def _strength(self) -> Row:
        began = time.perf_counter()
        strength = measure(self._agent(), self.config)
        self._measuring += time.perf_counter() - began
        return strength

    def _exploitability(self, progress_before: float) -> Row:
        """It is empty unless a measurement is due. One can take seconds, so the run's clock stands still."""
        marks = (0.5**halvings for halvings in range(self.config.exact_measurements))
        if not (self.small_game and any(progress_before < mark <= self.progress for mark in marks)):
            return {}
        began = time.perf_counter()
        row = measure_exactly(self._agent(), self.small_game, self.config)
        self._origin += time.perf_counter() - began
        return row

    def _agent(self) -> Policy | TorchAgent:
        policy = self._exported()
        return Policy(policy) if isinstance(policy, Network) else policy

    def _add_row(self, row: Row) -> Row:
        self.rows.append(row)
        self._report.add(self.rows)
        return row

    def _exported(self) -> Network | TorchAgent:
        try:
            return self._export()
        except InputError as error:
            raise self._diverged() from error

    def _diverged(self) -> InputError:
        return DivergedError(
            f"training diverged after {self.steps:,} decisions: the loss or the weights aren't finite. Any "
            f"checkpoint in {self.folder.checkpoints} is intact. Start again with a lower learning_rate"
        )


@contextlib.contextmanager
def open_run(config: TrainConfig, extras: Extras, out: Path, resume: bool, progress: bool) -> Iterator[Run]:
    ranks = Ranks()
    folder = RunFolder(out)
    with contextlib.ExitStack() as stack:
        stack.callback(ranks.close)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(max(config.threads // ranks.size, 1))
        report = Report(folder, progress)
        run = Run(config, extras, folder, ranks, report)
        found: Checkpoint | InputError | None = None
        try:
            if ranks.leads:
                stack.enter_context(claim_folder(out))
                found = folder.admit(config, resume)
                run.small_game = small_game_of(config)
                if found:
                    say_reused(f"the checkpoint after {found.steps:,} decisions", out)
                elif resume:
                    report.say(
                        printable(
                            f"There is no checkpoint in {out} yet, so this run starts from the beginning."
                        )
                    )
        except InputError as error:
            found = error
        found = ranks.gather(found)[0]
        if isinstance(found, InputError):
            raise found
        run.checkpoint = found
        stack.callback(report.close)
        stack.enter_context(repeatable_sums(run.device, bool(run.model)))
        stack.enter_context(_deferred_interrupt(run))
        try:
            yield run
        except (Exception, SystemExit) as error:
            # Saving needs every rank, and the others don't know of this one's error.
            if run.started and ranks.size == 1 and not isinstance(error, DivergedError):
                with contextlib.suppress(Exception):  # the first error is the one to tell
                    run.save()
            raise
        if ranks.leads:
            report.finish(run.rows, config)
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


def _not_finite(arrays: dict[str, np.ndarray]) -> set[str]:
    return {key for key, array in arrays.items() if array.dtype.kind == "f" and not np.isfinite(array).all()}


def snapshot_parts(parts: dict[str, Any], ranks: Ranks) -> dict[str, np.ndarray]:
    """A trainer's moving parts as named arrays, so that checkpoints hold no pickle.

    A part is a torch module, a torch optimizer, or an object with `snapshot()` and `restore(snapshot)`. Each
    rank has its own of the last kind.
    """
    arrays: dict[str, np.ndarray] = {}
    for name, part in parts.items():
        if isinstance(part, torch.nn.Module):
            arrays |= arrays_of(part.state_dict(prefix=f"{name}/"))
        elif isinstance(part, torch.optim.Optimizer):
            for index, state in part.state_dict()["state"].items():
                arrays |= arrays_of({f"{name}/{index}/{key}": tensor for key, tensor in state.items()})
        else:
            for rank, snapshot in enumerate(ranks.gather(part.snapshot())):
                prefix = f"{name}/{rank}of{ranks.size}/"
                arrays |= {prefix + key: np.array(array, order="C") for key, array in snapshot.items()}
    return arrays


def restore_parts(parts: dict[str, Any], arrays: dict[str, np.ndarray], ranks: Ranks) -> None:
    def under(prefix: str) -> dict[str, np.ndarray]:
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    try:
        for name, part in parts.items():
            if isinstance(part, torch.nn.Module):
                load_weights(part, under(f"{name}/"), "the latest checkpoint")
            elif isinstance(part, torch.optim.Optimizer):
                state: dict[int, dict[str, torch.Tensor]] = {}
                for path, array in under(f"{name}/").items():
                    index, key = path.split("/")
                    state.setdefault(int(index), {})[key] = torch.tensor(array)
                part.load_state_dict({**part.state_dict(), "state": state})
            elif snapshot := under(f"{name}/{ranks.rank}of{ranks.size}/"):  # other ranks start new games
                part.restore(snapshot)
    except InputError:
        raise
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            "the latest checkpoint doesn't fit this run's config; remove it, or start a new run"
        ) from error
