"""Spreading a job's games over threads or worker processes, and handing them back in order."""

import contextlib
import functools
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from dominoes_rl._support.checks import whole_number
from dominoes_rl.evaluate.running.batched_games import DEALS
from dominoes_rl.evaluate.running.faults import PendingDecision
from dominoes_rl.evaluate.running.job import Job, Played
from dominoes_rl.evaluate.running.referee import Referee, play_compiled
from dominoes_rl.evaluate.running.worker import POLL, CannotCopyError, Worker, pack

MAX_WORKERS = 256
MAX_CHUNK = 8192  # deals handed out at once, which bounds the memory in use

Play = Callable[[int, int], Played]


def cores() -> int:
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(found or 1, MAX_WORKERS)


class WorkerPool:
    """This machine's cores. Worker processes start when they are needed, and serve one job after another."""

    chunk_seconds = 0.1  # chunks of games grow until they take this long
    folders: Sequence[str] = ()  # see `Worker`
    new_worker = Worker

    def __init__(self, workers: int | None = None) -> None:
        self._asked = workers is not None
        self.workers = cores() if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop().stop()

    def play(self, job: Job, games: int) -> Generator[Played, None, None]:
        """Chunks of whole deals, in order. So the first fault is the same one for any number of workers."""
        named_code = any(isinstance(entrant.agent, str) for entrant in job.entrants)
        objects = any(entrant.is_users_object for entrant in job.entrants)
        # Objects stay here unless several workers were asked for. Named code always goes to a worker.
        one_worker = self.workers == 1
        stays_here = (one_worker or not self._asked) if objects else (one_worker and not named_code)
        if job.is_compiled:
            yield from self._spread(job, games, functools.partial(play_compiled, job))
        elif stays_here:
            yield from self._play_here(job, games)
        else:
            try:
                yield from self._spread(job, games, functools.partial(self.in_worker, job, pack(job)))
            except CannotCopyError as error:
                warnings.warn(f"{error}, so it plays in this process, on one core", stacklevel=2)
                yield from self._play_here(job, games)

    def _play_here(self, job: Job, games: int) -> Iterator[Played]:
        referee = Referee(job, PendingDecision())
        with _alarm(referee):
            chunks = _Chunks(job, games, 1, self.chunk_seconds, referee.play(0, 0).in_batches)
        while span := chunks.next():
            with _alarm(referee):
                played = chunks.timed(referee.play, *span)
            yield played

    def _spread(self, job: Job, games: int, play: Play) -> Iterator[Played]:
        waiting: deque[Future[Played]] = deque()
        with ThreadPoolExecutor(self.workers, "dominoes-rl") as threads:
            try:
                # Only a loaded agent can tell whether it acts in batches, so the workers first play no games.
                if not job.is_compiled:
                    waiting.extend(
                        threads.submit(play, 0, 0)
                        for _ in range(min(self.workers, -(-games // job.rotations)))
                    )
                in_batches = bool(waiting) and waiting[0].result().in_batches
                chunks = _Chunks(job, games, self.workers, self.chunk_seconds, in_batches)
                while True:
                    while len(waiting) < 3 * self.workers and (span := chunks.next()):
                        waiting.append(threads.submit(chunks.timed, play, *span))
                    if not waiting:
                        return
                    played = waiting[0].result()
                    waiting.popleft()
                    if len(played.outcomes):
                        yield played
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
                while not all(future.done() for future in waiting):
                    self._abandon_chunks()
                    time.sleep(0.01)

    def in_worker(self, job: Job, packed: bytes, start: int, stop: int) -> Played:
        with self._lock:
            worker = self._idle.pop() if self._idle else self.new_worker(self.folders)
            self._busy.add(worker)
        try:
            return worker.play(job, packed, start, stop)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive:
                    self._idle.append(worker)

    def _abandon_chunks(self) -> None:
        with self._lock:
            for worker in self._busy:
                worker.stop()


class _Chunks:
    """Cuts a job into chunks: short for slow agents, to share them evenly, and long for fast ones."""

    def __init__(self, job: Job, games: int, workers: int, seconds: float, in_batches: bool) -> None:
        self._in_batches = in_batches
        self._rotations, self._games, self._workers, self._seconds = job.rotations, games, workers, seconds
        self._start, self._deals = 0, 64 if job.is_compiled else 1

    def next(self) -> tuple[int, int] | None:
        start = self._start
        fair_share = (self._games - start) // (self._rotations * self._workers)
        deals = DEALS if self._in_batches else min(self._deals, fair_share + 1)
        self._start = min(start + self._rotations * deals, self._games)
        return (start, self._start) if start < self._games else None

    def timed(self, play: Play, start: int, stop: int) -> Played:
        began = time.perf_counter()
        played = play(start, stop)
        if time.perf_counter() - began < self._seconds:
            twice_as_many = 2 * (stop - start) // self._rotations
            self._deals = max(self._deals, min(twice_as_many, MAX_CHUNK))
        return played


class _OutOfTime(BaseException):
    """Not an `Exception`, so that an agent's own `except Exception` lets it through."""


@contextlib.contextmanager
def _alarm(referee: Referee) -> Iterator[None]:
    """Interrupt an overdue agent in this process, where the system has a timer to spare."""

    def check(*_: Any) -> None:
        if referee.job.overdue(referee.pending):
            raise _OutOfTime

    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and hasattr(signal, "setitimer")) or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    before = signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, POLL, POLL)
    try:
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)
    except _OutOfTime as error:
        raise referee.job.overdue(referee.pending) or error from None
