"""A worker for one hand-in. It throws away what the agent prints, and finds the line at which it goes wrong.

The agent is always the job's first entrant.
"""

import contextlib
import functools
import inspect
import io
import linecache
import os
import signal
import sys
import traceback
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE
from dominoes_rl.agents.asking import unwrapped
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.protocol import AgentError
from dominoes_rl.engine import View
from dominoes_rl.engine.match import as_action
from dominoes_rl.evaluate.grading.hand_ins import Fault
from dominoes_rl.evaluate.running import pool as worker
from dominoes_rl.evaluate.running.job import MAX_QUOTE, Job, PendingDecision, Played
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.running.referee import Referee

GRACE = 2.0  # seconds that a worker gets to stop a late agent itself, before it is killed


class HandInError(InputError):
    """Carries a `Fault` out of the worker."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


def fault_from(error: AgentError, status: str, line: int | None = None, code: str = "") -> Fault:
    """The message's sentence about the game is left out, since it would tell students the seed."""
    reason, _, rest = str(error).partition("\nIt happened")
    return Fault(status, reason[: 3 * MAX_QUOTE], line, code[:MAX_QUOTE], rest.partition("\n")[2])


class _WatchingWorker(worker.Worker):
    module = __name__

    def play(self, job: Job, packed: bytes, start: int, stop: int) -> Played:
        patient = replace(job, time_limit=job.time_limit + GRACE, loading_limit=job.loading_limit + GRACE)
        return super().play(patient, packed, start, stop)

    def _cause_of_death(self, job: Job) -> InputError:
        """A hand-in can end its process between its moves too, from a thread or by using up memory."""
        cause = super()._cause_of_death(job)
        return cause if isinstance(cause, AgentError) else HandInError(Fault("exited", "Its process ended."))


class HandInPool(WorkerPool):
    """One new process, so that nothing which a hand-in does to it can touch another's games."""

    new_worker = _WatchingWorker

    def __init__(self) -> None:
        super().__init__(workers=1)

    def play(self, job: Job, games: int) -> Generator[Played, None, None]:
        """Always in the worker, even against an opponent that was given as an object."""
        yield from self._spread(job, games, functools.partial(self.in_worker, job, worker.pack(job)))

    def stop(self) -> None:
        """End the games in play, from another thread."""
        self._abandon_chunks()


def serve() -> None:
    """The worker's side."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # where the worker sends standard output too
    os.environ["MPLBACKEND"] = "agg"  # so that a forgotten plot opens no window
    worker.serve(_WatchingReferee)


class _Stopped(BaseException):
    """Raised inside the agent, with a status and an `AgentError`. Its `except Exception` lets it through."""


class _Bin(io.RawIOBase):
    """Takes the agent's output, and stops an agent that prints on and on in place of answering."""

    def __init__(self, referee: Referee) -> None:
        self._referee, self._bytes = referee, 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        job, pending = self._referee.job, self._referee.pending
        seconds = (pending.question() or (0,))[0]
        self._bytes = self._bytes + len(data) if seconds > min(1, job.time_limit / 4) else 0
        if self._bytes > MEGABYTE // 4:
            raise _Stopped("endless output", job.blame(pending, "printed without end"))
        return len(data)


class _WatchingReferee(Referee):
    def play(self, start: int, stop: int) -> Played:
        sys.stdout = sys.stderr = io.TextIOWrapper(_Bin(self), "utf-8", "replace")
        try:
            with self._alarm():
                return super().play(start, stop)
        except BaseException as error:
            self.pending.answered()
            raise self._explained(error) from None

    @contextlib.contextmanager
    def _alarm(self) -> Iterator[None]:
        """Interrupting a late agent shows where it was. Windows has no timer, and there it is only killed."""

        def check(*_: Any) -> None:
            if late := self.job.overdue(self.pending):
                raise _Stopped("timed out", late)

        if sys.platform == "win32":
            yield
            return
        signal.signal(signal.SIGALRM, check)
        signal.setitimer(signal.ITIMER_REAL, worker.POLL, worker.POLL)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _explained(self, error: BaseException) -> InputError:
        # Go back through the package's own wrapping, to what was raised in the student's code.
        cause = error
        while not self._own_frames(cause) and cause.__cause__:
            cause = cause.__cause__
        frames = self._own_frames(cause)
        place = (frames[-1].lineno, frames[-1].line or "") if frames else (None, "")
        blame = cause.args[1] if isinstance(cause, _Stopped) else error
        if not isinstance(blame, AgentError):
            blame = AgentError(repr(error), 0)
        if blame.agent != 0:
            return blame  # the teacher's own opponent
        if isinstance(cause, _Stopped):
            return HandInError(fault_from(blame, cause.args[0], *place))
        if frames:
            status = "exited" if isinstance(cause, SystemExit) else "error"
            raised = traceback.format_exception_only(cause)[-1].strip()[:MAX_QUOTE]
            reason = f"The agent {'exited with' if status == 'exited' else 'raised'} {raised}"
            return HandInError(replace(fault_from(blame, status, *place), reason=reason))
        if blame.view and str(blame).startswith(f"{self.job.entrants[0].name} broke the rules"):
            return HandInError(fault_from(blame, "illegal move", *self._illegal_return(blame.view)))
        return HandInError(fault_from(blame, "timed out" if "the time limit" in str(blame) else "error"))

    def _own_frames(self, error: BaseException) -> list[traceback.FrameSummary]:
        return [frame for frame in traceback.extract_tb(error.__traceback__) if self._is_own(frame.filename)]

    def _is_own(self, file: str) -> bool:
        return Path(file).is_relative_to(AgentName.of(str(self.job.entrants[0].agent)).source)

    def _illegal_return(self, view: View) -> tuple[int | None, str]:
        """Ask about the position again, to see which line answers. Failing that, the method's first line."""
        agent, returns = unwrapped(self._players.get(0).agent), []
        method = getattr(inspect.unwrap(getattr(agent, "act", None) or agent.act_batch), "__code__", None)
        if not (method and self._is_own(method.co_filename)):
            return None, ""

        def note(frame: FrameType, event: str, answer: Any) -> None:
            if event == "return" and frame.f_code is method and as_action(answer) not in view.legal_actions:
                returns.append(frame.f_lineno)

        self.pending.ask(0, PendingDecision.LOADING)  # so that it is still held to a time limit
        with contextlib.suppress(BaseException), self._alarm():
            sys.setprofile(note)
            agent.act(view, np.random.default_rng(0))
        sys.setprofile(None)
        line = returns[-1] if returns else method.co_firstlineno
        return line, linecache.getline(method.co_filename, line).strip()
