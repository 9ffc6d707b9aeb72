"""Spreading a job's games over threads or worker processes, and handing them back in order."""

import contextlib
import functools
import mmap
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, Self, cast

from dominoes_rl._support.checks import InputError, whole_number
from dominoes_rl._support.processes import exit_with_group, kill_group
from dominoes_rl.evaluate.running.batched_games import DEALS
from dominoes_rl.evaluate.running.job import Job, PendingDecision, Played
from dominoes_rl.evaluate.running.referee import Referee, play_compiled

POLL = 0.1  # seconds between looks at a worker's pending decision

MAX_WORKERS = 256
MAX_CHUNK = 8192  # deals handed out at once, which bounds the memory in use

Play = Callable[[int, int], Played]


# A worker process, from both ends of its pipes.
#
# `multiprocessing` would import the caller's script again, and its pools can't kill one hung worker.


class CannotCopyError(InputError):
    """An agent object doesn't survive pickling."""


def pack(job: Job) -> bytes:
    import cloudpickle  # unlike pickle, it carries classes defined in a script or a notebook

    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise CannotCopyError(f"an agent can't be copied to another process ({error})") from error


def _out_of_reach_of_ctrl_c() -> dict[str, Any]:
    """Options for `Popen`. Ctrl-C is for the parent, which then stops its workers."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


class Worker:
    module = __name__  # whose `serve` the process runs

    def __init__(self, folders: Sequence[str] = ()) -> None:
        """`folders` are a working directory and more import paths, if it is not to share this process's."""
        handle, self._pending_file = tempfile.mkstemp(prefix="dominoes-rl-pending-")
        os.write(handle, bytes(PendingDecision.SIZE))
        self._memory = mmap.mmap(handle, PendingDecision.SIZE)
        self._pending = PendingDecision(self._memory)
        os.close(handle)
        paths = os.pathsep.join(os.path.abspath(path) for path in [*sys.path, *folders[1:]])
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {self.module} import serve; serve()", self._pending_file],
            cwd=folders[0] if folders else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OMP_NUM_THREADS": "1", **os.environ, "PYTHONPATH": paths, "PYTHONHASHSEED": "0"},
            **_out_of_reach_of_ctrl_c(),
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = _listen(cast(IO[bytes], self._process.stdout), lambda: None)
        self._packed = b""

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def play(self, job: Job, packed: bytes, start: int, stop: int) -> Played:
        with contextlib.suppress(OSError):  # a dead worker is reported below
            _send(self._requests, (None if packed is self._packed else packed, start, stop))
        self._packed = packed
        while True:
            was_alive = self.alive
            try:
                reply = self._replies.get(timeout=POLL)
            except queue.Empty:
                reply = job.overdue(self._pending) if was_alive else self._cause_of_death(job)
            if isinstance(reply, Played):
                return reply
            if reply is not None:
                self.stop()
                raise reply

    def _cause_of_death(self, job: Job) -> InputError:
        code = self._process.returncode
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        return job.blame(self._pending, f"ended its process ({how})") or InputError(
            f"a worker process ended ({how}); if memory ran out, use fewer workers"
        )

    def stop(self) -> None:
        if not self._requests.closed:  # only once, since its number may later be another's
            kill_group(self._process.pid)
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._requests.close()
        with contextlib.suppress(BufferError, OSError):
            self._memory.close()  # Windows can't remove a file that is mapped
            os.unlink(self._pending_file)


def serve(new_referee: type[Referee] = Referee) -> None:
    """Play what the parent asks for, until it goes away."""
    # Keep the pipes to ourselves: what an agent prints goes to stderr, and it reads nothing.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with open(sys.argv[1], "r+b") as file:
        pending = PendingDecision(mmap.mmap(file.fileno(), PendingDecision.SIZE))
    with contextlib.suppress(OSError):
        os.unlink(sys.argv.pop())
    inbox = _listen(requests, exit_with_group)
    while True:
        packed, start, stop = inbox.get()
        try:
            if packed:
                referee = new_referee(unpack(packed), pending, owns_process=True)
            _send(replies, referee.play(start, stop))
        except InputError as error:
            _send(replies, error)


def unpack(packed: bytes) -> Job:
    try:
        return pickle.loads(packed)
    except Exception as error:
        raise CannotCopyError(f"an agent can't be rebuilt in another process ({error})") from error


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _listen(pipe: IO[bytes], when_closed: Callable[[], None]) -> queue.SimpleQueue:
    """A queue of the messages that arrive on a pipe."""
    messages: queue.SimpleQueue = queue.SimpleQueue()

    def read() -> None:
        with pipe, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        when_closed()

    threading.Thread(target=read, daemon=True).start()
    return messages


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
