"""A worker process, from both ends of its pipes.

`multiprocessing` would import the caller's script again, and its pools can't kill one hung worker.
"""

import contextlib
import mmap
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import IO, Any, cast

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.processes import exit_with_group, kill_group
from dominoes_rl.evaluate.running.faults import PendingDecision
from dominoes_rl.evaluate.running.job import Job, Played
from dominoes_rl.evaluate.running.referee import Referee

POLL = 0.1  # seconds between looks at a worker's pending decision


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
