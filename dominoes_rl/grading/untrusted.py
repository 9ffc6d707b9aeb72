"""`UntrustedWorker`: a Python process that runs a stranger's code, within limits of time and memory."""

import contextlib
import ctypes
import itertools
import json
import math
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

import psutil

from dominoes_rl._support.alarm import POLL
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.processes import Process, descendants, exit_in_words, exit_with_children, kill_all
from dominoes_rl._support.workers import WorkerEndedError, disconnect, own_pipes, python_command

MAX_REPLY = 2**20  # bytes
FROM_OUTSIDE = 1, 2, 9, 15  # SIGHUP, SIGINT, SIGKILL and SIGTERM, not all of which Windows names
PR_SET_CHILD_SUBREAPER = 36


class OverLimitError(InputError):
    """An `UntrustedWorker` was stopped. Its argument is what it had too much of: "time" or "memory"."""


class UntrustedWorker:
    """A worker that shares no memory with this process, and replies in JSON, since a pickle can run code.

    It may be asked at every move, so the caller reads the pipe itself, and a thread only watches the limits.

    Args:
        new_server: Called once in the process. It returns the function that answers.
        folder: Its working directory.
        environment: All its environment variables.
        max_memory: How many bytes it and its children may hold together.
    """

    def __init__(
        self,
        new_server: Callable[[], Callable[..., Any]],
        folder: str,
        environment: dict[str, str],
        max_memory: float,
    ) -> None:
        self._process = Process(python_command(serve, str(os.getpid())), environment, folder, own_group=True)
        self._max_memory = max_memory
        self._deadline = math.inf
        self._over_limit: OverLimitError | None = None
        self._stopping = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()
        self._process.send(pickle.dumps(new_server))

    def ask(self, request: tuple, seconds: float) -> Any:
        """The server's reply. Without one, the worker is stopped, and an `InputError` says why."""
        self._deadline = time.monotonic() + seconds
        self._process.send(pickle.dumps(request))
        reply = b""
        try:
            reply = self._process.read_line(MAX_REPLY)
            return json.loads(reply.decode())
        except (RecursionError, ValueError):
            self.stop()
            if self._over_limit:
                raise self._over_limit from None
            if reply:
                raise InputError("a worker's reply can't be read") from None
            raise WorkerEndedError.of(self._process) from None
        finally:
            self._deadline = math.inf

    def stop(self) -> None:
        with self._stopping:
            self._process.stop()
            self._process.output.close()

    def _watch(self) -> None:
        processes: list[psutil.Process] = []
        for look in itertools.count():
            time.sleep(POLL)
            is_busy = self._deadline < math.inf
            if look % (5 if is_busy else 50) == 0:  # finding them reads every process on the machine
                processes = self._process.descendants()
                with contextlib.suppress(psutil.Error):
                    processes.append(psutil.Process(self._process.pid))
            if time.monotonic() > self._deadline:
                self._over_limit = OverLimitError("time")
            elif _hold_more_than(processes, self._max_memory):
                self._over_limit = OverLimitError("memory")
            if self._over_limit or not self._process.alive:
                self.stop()
                return


def was_killed(message: str) -> bool:
    """Whether this tells of a process that ended by a signal which is sent from outside, unlike a crash's."""
    return any(f"({exit_in_words(-number)})" in message for number in FROM_OUTSIDE)


def _hold_more_than(processes: list[psutil.Process], limit: float) -> bool:
    def total(size: Callable[[psutil.Process], int]) -> int:
        held = 0
        for process in processes:
            with contextlib.suppress(psutil.Error):
                held += size(process)
        return held

    def own_share(process: psutil.Process) -> int:
        sizes = process.memory_full_info()
        return getattr(sizes, "pss", sizes.uss)

    # The first is quick to read, but counts shared pages once for each process.
    return total(lambda process: process.memory_info().rss) > limit and total(own_share) > limit


# The worker's side


def serve() -> None:
    """The worker's whole life."""
    _end_with_parent(int(sys.argv.pop()))
    requests, replies = own_pipes()
    if hasattr(os, "register_at_fork"):  # or a copy of the process would answer too
        os.register_at_fork(after_in_child=lambda: disconnect(requests.fileno(), replies.fileno()))
    try:
        server = pickle.load(requests)()
        while requests.peek(1):
            replies.write(json.dumps(server(*pickle.load(requests))).encode() + b"\n")
            replies.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # without waiting for any threads that the server has left


def _end_with_parent(parent: int) -> None:
    """On Linux, only a copy of this process returns. The first stays, to end whatever the copy leaves."""

    def wait_for_parent() -> None:
        while psutil.pid_exists(parent):
            time.sleep(5 * POLL)
        exit_with_children()

    copy = None
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that orphans stay its descendants
        copy = os.fork()
        if copy == 0:
            with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
                file.write("1000")  # the first to go if the machine's memory runs out
            return
    threading.Thread(target=wait_for_parent, daemon=True).start()
    while copy:
        child, status = os.wait()
        if child == copy:
            kill_all(descendants())
            _exit_as(os.waitstatus_to_exitcode(status))


def _exit_as(code: int) -> None:
    if code < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler to remove
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    os._exit(code)
