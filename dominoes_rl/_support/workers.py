"""`Worker`: a Python process that answers requests, and that can be killed if it hangs.

`multiprocessing` would import the caller's script again, and its pools can't kill one hung worker.
"""

import contextlib
import io
import mmap
import os
import pickle
import queue
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import IO, Any, Protocol, Self

from dominoes_rl._support.alarm import POLL, Overdue
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.processes import Process, exit_with_children

SHARED_SIZE = 4096  # bytes
SET_FOR_WORKERS = ("OMP_NUM_THREADS", "PYTHONHASHSEED", "PYTHONPATH")

_users_values: dict[str, str | None] = {}  # in a worker, what those variables were before


class WorkerEndedError(InputError):
    """A worker's process ended before it replied. `how` is its exit code or signal, in words."""

    how = ""

    @classmethod
    def of(cls, process: Process) -> Self:
        how = process.how_it_ended()
        error = cls(f"a worker process ended ({how}); if memory ran out, use fewer workers")
        error.how = how
        return error


class Worker:
    """It answers one request at a time, and ends with its parent. So do its children.

    Args:
        new_server: Called once in the process, with `memory`. It returns the function that answers.
        folders: A working directory and more import paths, if it is not to share this process's.

    Attributes:
        memory: Some bytes that both processes can read and write.
    """

    def __init__(self, new_server: Callable[[Any], Callable[..., Any]], folders: Sequence[str] = ()) -> None:
        handle, self._memory_file = tempfile.mkstemp(prefix="dominoes-rl-pending-")
        os.write(handle, bytes(SHARED_SIZE))
        self.memory = mmap.mmap(handle, SHARED_SIZE)
        os.close(handle)
        users = users_environment()
        paths = os.pathsep.join(os.path.abspath(path) for path in [*sys.path, *folders[1:]])
        environment = {"OMP_NUM_THREADS": "1", **users, "PYTHONPATH": paths, "PYTHONHASHSEED": "0"}
        folder = folders[0] if folders else None
        self._process = Process(python_command(serve, self._memory_file), environment, folder, own_group=True)
        self.dismissed = False
        self._replies = _listen(self._process.output, lambda: None)
        self._process.send(pickle.dumps({name: users.get(name) for name in SET_FOR_WORKERS}))
        self._process.send(pickle.dumps(new_server))

    @property
    def alive(self) -> bool:
        return self._process.alive

    def ask(self, request: tuple, overdue: Overdue) -> Any:
        """The server's reply, or the `InputError` that it raised. A worker that is overdue is stopped."""
        self._process.send(pickle.dumps(request))
        while True:
            was_alive = self.alive
            try:
                reply = self._replies.get(timeout=POLL)
            except queue.Empty:
                if not was_alive:
                    raise WorkerEndedError.of(self._process) from None
                if late := overdue():
                    self.stop()
                    raise late from None
                continue
            if isinstance(reply, BaseException):
                raise reply
            return reply

    def dismiss(self) -> None:
        """Let it end by itself, once it has finished whatever was given to `finish_before_exit`."""
        self.dismissed = True
        self._process.close_input()

    def stop(self) -> None:
        self._process.stop()
        with contextlib.suppress(BufferError, OSError):
            self.memory.close()  # Windows can't remove a file that is mapped
            os.unlink(self._memory_file)


def python_command(function: Callable[[], None], argument: str) -> list[str]:
    """The command that calls a function in a new Python."""
    code = f"from {function.__module__} import {function.__name__}; {function.__name__}()"
    return [sys.executable, "-P", "-c", code, argument]


def users_environment() -> dict[str, str]:
    """The environment variables, without those that are set for a worker's own sake."""
    return {name: value for name, value in {**os.environ, **_users_values}.items() if value is not None}


# The worker's side


class WorthFinishing(Protocol):
    """Work that would be lost if its process were killed."""

    waiting_notice: str  # what the user is told meanwhile

    def finish(self) -> None:
        """Start nothing more, and return when what has begun is safe."""


_worth_finishing: weakref.WeakSet[WorthFinishing] = weakref.WeakSet()


def finish_before_exit(work: WorthFinishing) -> None:
    """If this process is a worker, it will finish this work before it ends, for as long as that exists."""
    _worth_finishing.add(work)


def waiting_notice() -> str:
    """Why this process is worth waiting for, or "" if it may simply be killed."""
    return next((work.waiting_notice for work in _worth_finishing), "")


def serve() -> None:
    """A worker's whole life."""
    requests, replies = own_pipes()
    with open(sys.argv[1], "r+b") as file:
        memory = mmap.mmap(file.fileno(), SHARED_SIZE)
    with contextlib.suppress(OSError):
        os.unlink(sys.argv.pop())
    _users_values.update(pickle.load(requests))
    del os.environ["PYTHONPATH"]  # ours would break any other Python that an agent starts
    if users_paths := _users_values["PYTHONPATH"]:
        os.environ["PYTHONPATH"] = users_paths
    server = pickle.load(requests)(memory)
    inbox = _listen(requests, _finish_and_exit)
    while True:
        try:
            _send(replies, server(*inbox.get()))
        except InputError as error:
            _send(replies, error)


def own_pipes() -> tuple[io.BufferedReader, io.BufferedWriter]:
    """Keep the pipes to ourselves: what the server prints goes to stderr, and it reads nothing."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    disconnect(0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def disconnect(*descriptors: int) -> None:
    """From now on, reading these gives nothing, and what is written to them is thrown away."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


def _finish_and_exit() -> None:
    for work in list(_worth_finishing):
        work.finish()
    exit_with_children()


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
