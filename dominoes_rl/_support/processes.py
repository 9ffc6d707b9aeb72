"""`Process`: the one supervisor of child processes, be they workers or agents in other languages."""

import contextlib
import io
import os
import select
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import IO, Any, cast

import psutil

READ_SIZE = 2**16  # bytes


class Process:
    """A child process that is asked on its standard input, and answers on its standard output.

    Args:
        command: The program and its arguments. No shell reads them.
        environment: All its environment variables.
        folder: Its working directory, if that is not to be this process's.
        own_group: Whether it is out of reach of Ctrl-C, which is then for its parent to act on. Stopping it
            also ends the orphans that it has left.

    Attributes:
        output: Its standard output, which the caller closes.
    """

    def __init__(
        self,
        command: Sequence[str],
        environment: dict[str, str],
        folder: str | None = None,
        own_group: bool = False,
    ) -> None:
        self._popen = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            **(_new_group() if own_group else {}),
        )
        self._input = cast(IO[bytes], self._popen.stdin)
        self._leads_a_group = own_group
        self.output = cast(io.BufferedReader, self._popen.stdout)
        self.pid = self._popen.pid

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    def how_it_ended(self) -> str:
        return exit_in_words(self._popen.returncode)

    def descendants(self) -> list[psutil.Process]:
        """They can be found only while it lives."""
        return descendants(self.pid) if self.alive else []

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError, ValueError):  # that it has ended shows when its answer is read
            self._input.write(data)
            self._input.flush()

    def read_line(self, limit: int) -> bytes:
        """Wait for a whole line, or for more than `limit` bytes. Whatever came with it is returned too."""
        written = b""
        while b"\n" not in written and len(written) <= limit:
            more = self.output.read1(READ_SIZE)
            if not more:
                break
            written += more
        return written

    def read_waiting(self) -> bytes:
        """What it has written that can be read at once."""
        return self.output.read1(READ_SIZE) if _is_ready(self.output.fileno()) else b""

    def close_input(self) -> None:
        with contextlib.suppress(OSError):
            self._input.close()

    def stop(self, grace: float = 0) -> None:
        """End it and its children. With some seconds of `grace`, it may first end by itself."""
        children = []
        try:
            children = self.descendants()
            if grace:
                self.close_input()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._popen.wait(grace)
        finally:  # a time limit or Ctrl-C may cut the wait short
            if self._leads_a_group and not self._input.closed:  # once, as its number may later be another's
                _kill_group(self.pid)
            self._popen.kill()
            kill_all(children)
            self._popen.wait()
            self.close_input()


def descendants(pid: int | None = None) -> list[psutil.Process]:
    """The children of this process or another, and theirs."""
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def exit_in_words(code: int) -> str:
    return f"signal {-code}" if code < 0 else f"exit code {code}"


def exit_with_children() -> None:
    """End this process, whatever its threads are doing."""
    kill_all(descendants())
    _kill_group(os.getpid())
    os._exit(1)


def _new_group() -> dict[str, Any]:
    """Options for `Popen`."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def _kill_group(leader: int) -> None:
    """Kill the group that a process leads, which holds even its orphans. Windows has no such groups."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _is_ready(pipe: int) -> bool:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
        except BrokenPipeError:
            return False
    watch = select.poll()
    watch.register(pipe, select.POLLIN)
    return bool(watch.poll(0))
