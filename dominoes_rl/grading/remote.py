"""The referee's side of a hand-in: an agent that passes views and positions on to the hand-in's process."""

import functools
import hashlib
import math
import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from dominoes_rl._support.checks import InputError, printable
from dominoes_rl._support.compiler.lending import lend_kernels
from dominoes_rl._support.files import MEGABYTE
from dominoes_rl._support.workers import WorkerEndedError
from dominoes_rl.agents import Positions
from dominoes_rl.agents.compiled.positions import known_of
from dominoes_rl.agents.errors import MAX_QUOTE, ProgramError
from dominoes_rl.agents.protocol import PackageAgent
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.view import game_id_of
from dominoes_rl.evaluate.running.job import LOADING_LIMIT
from dominoes_rl.grading.confinement import clean_environment, installed
from dominoes_rl.grading.hand_ins import Fault, HandIn, HandInError
from dominoes_rl.grading.notebooks import is_notebook, read_cells
from dominoes_rl.grading.student_process import (
    AGENT,
    MAX_WARNINGS,
    STATUSES,
    STRONG,
    News,
    Server,
    fields_of,
    too_late,
)
from dominoes_rl.grading.untrusted import OverLimitError, UntrustedWorker, was_killed

KILLED = "killed"  # the status of a hand-in whose process was ended from outside
GRACE = 3.0  # seconds that the process gets to stop late code itself, before it is killed
LATE_CELL = 2.0  # seconds for each cell once a notebook's time is up, which is enough to define a class
MAX_FATAL_CELLS = 3  # each of which has the notebook start again
MAX_TEXT = 4 * MAX_QUOTE
SPARE_MEMORY = 2048 * MEGABYTE  # with less on the machine, idle processes make way for a new one
GARBLED = Fault("error", "Its process sent something that isn't an answer.")


@dataclass(frozen=True)
class Limits:
    """What every hand-in's process is held to."""

    action: float  # seconds
    loading: float  # seconds, for a script or for one cell
    minutes: float  # for all the cells of a notebook, and again for all its matches
    memory: int  # megabytes
    confined: bool


class HandInProcess:
    """Runs one hand-in in a copy of its folder, and keeps what it reports. A fault raises `HandInError`."""

    def __init__(self, hand_in: HandIn, rules: Rules, limits: Limits) -> None:
        self.hand_in = hand_in
        self.rules = rules
        self.limits = limits
        self.too_slow_at = math.inf  # the time after which it is asked no more
        self.report = News()  # all that it has told, but for faults
        self.failed_cells: list[Fault] = []
        self._worker: UntrustedWorker | None = None
        self._scratch: tempfile.TemporaryDirectory | None = None
        self._unsent: list[tuple[int, int | None, tuple]] = []
        self._in_play: set[int] = set()  # the ids of its seats

    def load(self) -> None:
        path = self.hand_in.folder / self.hand_in.file
        cells = read_cells(path) if is_notebook(path) else []
        fatal: dict[int, Fault] = {}
        while not self._started_with(cells, fatal):
            pass
        self._answer(self.limits.loading, 1, "load", self.hand_in.named, self.limits.loading)
        if self.report.in_batches or self.hand_in.uses_the_package:
            self._answer(LOADING_LIMIT, 1, "warm_up")

    def stop(self) -> None:
        _running.pop(self, None)
        if self._worker:
            self._worker.stop()
        if self._scratch:
            self._scratch.cleanup()
        self._worker = None
        self._scratch = None
        self._unsent = []
        self._in_play.clear()

    def ask(self, view: View, rng: np.random.Generator) -> Any:
        """The agent is shown every move. A forced one needs no answer, so it goes with the next."""
        game = game_id_of(view)
        seed = None
        if game + view.seat not in self._in_play:
            self._seat([game + view.seat])
            seed = _seed_from(rng)
        self._unsent.append((game, seed, fields_of(view)))
        return view.legal_actions[0] if len(view.legal_actions) == 1 else self._show(is_over=False)

    def ask_batch(self, positions: Positions, rng: np.random.Generator) -> Any:
        self._seat(positions.ids.tolist())
        known = known_of(positions)
        games = positions.ids - known.tables["seat"]
        return self._answer(self.limits.action, 1, "show_batch", known, games, _seed_from(rng))

    def end_games(self) -> None:
        if self._in_play:
            self._show(is_over=True)
            self._in_play.clear()

    def _seat(self, ids: list[int]) -> None:
        if not self._worker:
            self.load()  # in a tournament, at first and whenever it has been stopped since
        self._in_play.update(ids)

    def _show(self, is_over: bool) -> Any:
        views = self._unsent
        self._unsent = []
        return self._answer(self.limits.action, len(views) + is_over, "show", views, is_over)

    def _started_with(self, cells: list[str], fatal: dict[int, Fault]) -> bool:
        """Start afresh, and run the cells. False if one has ended the process, and joins the `fatal`."""
        self._start()
        self.failed_cells = []
        deadline = time.monotonic() + 60 * self.limits.minutes
        for number, cell in enumerate(cells, 1):
            seconds = min(self.limits.loading, max(deadline - time.monotonic(), LATE_CELL))
            fault = fatal.get(number)
            try:
                if not fault:
                    _, fault = self._exchange(seconds, 1, f"Cell {number}", "run_cell", number, cell, seconds)
            except HandInError as error:
                if error.fault.status == KILLED or len(fatal) == MAX_FATAL_CELLS:
                    raise
                fatal[number] = error.fault
                return False
            if fault:
                first_line = cell.strip().partition("\n")[0][:MAX_QUOTE]
                self.failed_cells.append(fault if fault.code else replace(fault, code=first_line))
        return True

    def _start(self) -> None:
        self.stop()
        for other in list(_running):
            if not other._in_play and psutil.virtual_memory().available < SPARE_MEMORY:  # noqa: SLF001
                other.stop()
        self._scratch = tempfile.TemporaryDirectory(
            dir=self.hand_in.folder.parent, ignore_cleanup_errors=True
        )
        folder, home, kernels = (Path(self._scratch.name, name) for name in ("hand-in", "home", "kernels"))
        shutil.copytree(self.hand_in.folder, folder)
        home.mkdir()
        try:
            lenders = lend_kernels(kernels)
        except OSError:  # Windows lets few users make links, and there it finds the kernels by itself
            lenders = set()
        readable = [*installed(), *lenders] if self.limits.confined else None
        self._worker = UntrustedWorker(
            functools.partial(Server, folder, self.hand_in.file, self.rules, self.limits.action, readable),
            str((folder / self.hand_in.file).parent),
            clean_environment(home, kernels if lenders else None),
            self.limits.memory * MEGABYTE,
        )
        _running[self] = None
        try:
            self._answer(LOADING_LIMIT, 1, "start")
        except HandInError as error:  # none of the student's code has run yet
            if error.fault.status == KILLED:
                raise
            raise InputError(f"a process for a hand-in didn't start. {error.fault}") from None

    def _answer(self, limit: float, calls: int, *request: Any) -> Any:
        answer, fault = self._exchange(limit, calls, AGENT, *request)
        if not fault and time.monotonic() > self.too_slow_at:
            fault = Fault("too slow", f"Its matches took over {self.limits.minutes:g} minutes.")
        if fault:
            self.stop()
            raise HandInError(fault)
        return answer

    def _exchange(self, limit: float, calls: int, subject: str, *request: Any) -> tuple[Any, Fault | None]:
        """Each of the request's `calls` of the student's code may take `limit` seconds."""
        assert self._worker
        try:
            answer, news = self._worker.ask((subject, *request), calls * limit + GRACE)
            return answer, None if news is None else self._noted(news)
        except OverLimitError as error:
            fault = Fault("timed out", too_late(subject, limit))
            if error.args == ("memory",):
                fault = Fault("out of memory", f"{subject} used over {self.limits.memory:,} MB of memory.")
        except WorkerEndedError as error:
            fault = Fault("exited", f"{subject} ended its process ({error.how}).")
            if was_killed(str(error)):
                fault = killed(error)
        except (TypeError, ValueError):
            fault = GARBLED
        self.stop()
        raise HandInError(fault)

    def _noted(self, news: object) -> Fault | None:
        """The student's code could have written any of it, so it is checked and cut short."""
        told: News = _report_checker().validate_python(news)
        known = self.report
        if told.agent:
            known.agent = _short(told.agent)
            known.in_batches = told.in_batches
        known.warnings = list(dict.fromkeys([*known.warnings, *map(_short, told.warnings)]))[:MAX_WARNINGS]
        known.loads = sorted(STRONG.intersection([*known.loads, *told.loads]))
        if not (fault := told.fault):
            return None
        if fault.status not in STATUSES:
            return GARBLED
        return replace(fault, reason=_short(fault.reason), code=_short(fault.code), where=_short(fault.where))


_running: dict[HandInProcess, None] = {}  # the oldest first


def killed(error: WorkerEndedError) -> Fault:
    reason = f"Its process was killed from outside ({error.how}), perhaps since the machine's memory ran out."
    return Fault(KILLED, reason, may_pass=True)


class BatchAgent(PackageAgent):
    """A hand-in whose agent has `act_batch`. Its own process has the `Seats` that keeps notes apart."""

    runs_users_code = True
    keeps_time_itself = True

    def __init__(self, process: HandInProcess) -> None:
        self._process = process
        self.own_fingerprint = hashlib.sha256(
            repr((process.hand_in.sha256, process.hand_in.file)).encode()
        ).hexdigest()

    def act(self, view: View, rng: np.random.Generator) -> Any:
        try:
            return self._process.ask(view, rng)
        except HandInError as error:
            raise _for_the_referee(error) from error

    def act_batch(self, positions: Positions, rng: np.random.Generator) -> Any:
        try:
            return self._process.ask_batch(positions, rng)
        except HandInError as error:
            raise _for_the_referee(error) from error

    def forget(self, ids: np.ndarray) -> None:
        """The referee ends all its games at once."""
        try:
            self._process.end_games()
        except HandInError as error:
            raise _for_the_referee(error) from error

    def __reduce__(self) -> tuple:
        process = self._process
        return _agent_in_worker, (type(self), process.hand_in, process.rules, process.limits)


class ViewAgent(BatchAgent):
    """A hand-in whose agent has only `act`. Overriding that has the referee ask for one move at a time."""

    act = BatchAgent.act


def agent_for(process: HandInProcess, in_batches: bool) -> BatchAgent:
    return BatchAgent(process) if in_batches else ViewAgent(process)


_copies: dict[Path, BatchAgent] = {}  # in a tournament's worker, so that a hand-in is loaded there only once


def _agent_in_worker(kind: type[BatchAgent], hand_in: HandIn, rules: Rules, limits: Limits) -> BatchAgent:
    return _copies.setdefault(hand_in.folder, kind(HandInProcess(hand_in, rules, limits)))


def _for_the_referee(error: HandInError) -> ProgramError:
    where = f"\nIt was asked about this. {error.fault.where}" if error.fault.where else ""
    return ProgramError(f"failed ({error.fault.status}). {error.fault}{where}".removesuffix("."))


def _seed_from(rng: np.random.Generator) -> int:
    """The generator itself would give away the seed of the deals."""
    return int.from_bytes(hashlib.sha256(str(rng.bit_generator.random_raw()).encode()).digest()[:7])


def _short(text: str) -> str:
    return printable(text[:MAX_TEXT])


@functools.cache
def _report_checker() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(News)
