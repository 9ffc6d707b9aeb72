"""Spreading a job's games over threads or worker processes, and handing them back in order."""

import functools
import math
import os
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self

from dominoes_rl._support.alarm import Interruption, alarm
from dominoes_rl._support.checks import InputError, whole_number
from dominoes_rl._support.shell import notice
from dominoes_rl._support.workers import Worker, WorkerEndedError
from dominoes_rl.evaluate.running.job import Job, Played
from dominoes_rl.evaluate.running.referee import Referee
from dominoes_rl.evaluate.running.watching import PendingDecision

MAX_WORKERS = 256
MAX_CHUNK = 8192  # deals handed out at once, which bounds the memory in use
MAX_GROWTH = 16  # from one chunk to the next, since a few games say little of the others' pace
DEALS = 512  # in a chunk for `act_batch`. It is fixed, so that results don't depend on the workers.
DEALS_A_PREFETCH = 16  # in a chunk, times an agent's concurrency, so that little is idle as its games end

Play = Callable[[int, int], Played]


class CannotCopyError(InputError):
    """An agent object doesn't survive pickling."""


def pack(job: object) -> bytes:
    import cloudpickle  # unlike pickle, it carries classes defined in a script or a notebook

    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise CannotCopyError(f"an agent can't be copied to another process ({error})") from error


def unpack(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except Exception as error:
        raise CannotCopyError(f"an agent can't be rebuilt in another process ({error})") from error


class _RefereeServer:
    """A worker's side. It is sent each job once, and then only the numbers of the games to play."""

    def __init__(self, new_referee: type[Referee], memory: Any) -> None:
        self._new_referee = new_referee
        self._pending = PendingDecision(memory)

    def __call__(self, packed: bytes | None, start: int, stop: int) -> Played:
        if packed:
            self._referee = self._new_referee(unpack(packed), self._pending, owns_process=True)
        return self._referee.play(start, stop)


def play_compiled(job: Job, start: int, stop: int) -> Played:
    """Threads can do this at once, each with a referee of its own."""
    return Referee(job).play(start, stop)


def cores() -> int:
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(found or 1, MAX_WORKERS)


class WorkerPool:
    """This machine's cores. Worker processes start when they are needed, and serve one job after another."""

    chunk_seconds = 0.1  # chunks of games grow until they take this long
    folders: Sequence[str] = ()  # see `Worker`
    new_referee: type[Referee] = Referee  # for a worker

    def __init__(self, workers: int | None = None) -> None:
        self._workers_given = workers is not None
        self.workers = cores() if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
        self._idle: list[tuple[Worker, bytes]] = []  # with the job that each has loaded
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop()[0].stop()

    def play(self, job: Job, games: int, first: int = 0) -> Generator[Played, None, None]:
        """Chunks of whole deals from game `first` on, in order, so any workers meet the same fault first."""
        if job.is_compiled:
            yield from self.spread(job, games, functools.partial(play_compiled, job), first)
        elif self._stays_here(job):
            yield from self.play_here(Referee(job), games, first)
        else:
            try:
                yield from self.spread(job, games, functools.partial(self.in_worker, job, pack(job)), first)
            except CannotCopyError as error:
                warnings.warn(f"{error}, so it plays in this process, on one core", stacklevel=2)
                yield from self.play_here(Referee(job), games, first)

    def _stays_here(self, job: Job) -> bool:
        if any(entrant.is_users_object for entrant in job.entrants):  # copied only if the user asks for that
            return self.workers == 1 or not self._workers_given
        has_named_code = any(isinstance(entrant.agent, str) for entrant in job.entrants)
        return self.workers == 1 and not has_named_code

    def play_here(self, referee: Referee, games: int, first: int) -> Iterator[Played]:
        job = referee.job

        def play(start: int, stop: int) -> Played:
            try:
                with alarm(lambda: referee.pending.overdue(job)):
                    return referee.play(start, stop)
            except Interruption as late:
                raise late.args[0] from None

        chunks = _Chunks(job, range(first, games), 1, self.chunk_seconds, play(0, 0))
        while span := chunks.next():
            yield chunks.timed(play, *span)

    def spread(self, job: Job, games: int, play: Play, first: int = 0) -> Iterator[Played]:
        """Call `play` for each chunk, from a thread for each worker."""
        waiting: deque[Future[Played]] = deque()
        loaded = None
        with ThreadPoolExecutor(self.workers, "dominoes-rl") as threads:
            try:
                # Only a loaded agent can tell whether it acts in batches, so the workers first play no games.
                if not job.is_compiled:
                    needed = min(self.workers, math.ceil(games / job.rotations))
                    waiting.extend(threads.submit(play, 0, 0) for _ in range(needed))
                loaded = waiting[0].result() if waiting else None
                chunks = _Chunks(job, range(first, games), self.workers, self.chunk_seconds, loaded)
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
                self._end_chunks(waiting, loaded.waiting_notice if loaded else "")

    def _end_chunks(self, chunks: Sequence[Future[Played]], waiting_notice: str) -> None:
        """With a notice, the workers first finish what would be lost. The time limit still holds."""
        in_play = [chunk for chunk in chunks if not chunk.done()]
        try:
            if waiting_notice and in_play and self._busy:
                notice(waiting_notice)
                while self._busy and wait(in_play, 0.01).not_done:
                    with self._lock:
                        for worker in self._busy:
                            worker.dismiss()
        finally:
            while not all(chunk.done() for chunk in in_play):
                self.abandon_chunks()
                time.sleep(0.01)

    def in_worker(self, job: Job, packed: bytes, start: int, stop: int) -> Played:
        with self._lock:
            if self._idle:
                worker, loaded = self._idle.pop()
            else:
                worker = Worker(functools.partial(_RefereeServer, self.new_referee), self.folders)
                loaded = b""
            self._busy.add(worker)
        try:
            new_job = None if packed is loaded else packed
            return worker.ask((new_job, start, stop), lambda: _pending_in(worker).overdue(job))
        except InputError as error:
            blame = None
            if isinstance(error, WorkerEndedError):
                blame = _pending_in(worker).blame(job, "exit", f"ended its process ({error.how})")
            worker.stop()  # an agent that has failed may have left anything behind
            raise blame or error from None
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.dismissed:
                    worker.stop()
                elif worker.alive:
                    self._idle.append((worker, packed))

    def abandon_chunks(self) -> None:
        """End the games in play. Any thread may call this."""
        with self._lock:
            for worker in self._busy:
                worker.stop()


def _pending_in(worker: Worker) -> PendingDecision:
    """A copy, since the worker's memory can't be closed while anything points into it."""
    return PendingDecision(bytearray(worker.memory))


class _Chunks:
    """Cuts a job into chunks: short for slow agents, to share them evenly, and long for fast ones."""

    def __init__(self, job: Job, games: range, workers: int, seconds: float, loaded: Played | None) -> None:
        self._fixed = DEALS if loaded and loaded.in_batches else 0
        if loaded and loaded.concurrency > 1:
            self._fixed = self._fixed or DEALS_A_PREFETCH * loaded.concurrency
        self._rotations = job.rotations
        self._workers = workers
        self._seconds = seconds
        self._start = games.start
        self._games = games.stop
        self._deals = 64 if job.is_compiled else 1

    def next(self) -> tuple[int, int] | None:
        start = self._start
        fair_share = (self._games - start) // (self._rotations * self._workers)
        deals = self._fixed or min(self._deals, fair_share + 1)
        self._start = min(start + self._rotations * deals, self._games)
        return (start, self._start) if start < self._games else None

    def timed(self, play: Play, start: int, stop: int) -> Played:
        began = time.perf_counter()
        played = play(start, stop)
        spare = self._seconds / max(time.perf_counter() - began, 1e-6)
        if spare > 1:
            deals = (stop - start) // self._rotations * min(max(int(spare), 2), MAX_GROWTH)
            self._deals = max(self._deals, min(deals, MAX_CHUNK))
        return played
