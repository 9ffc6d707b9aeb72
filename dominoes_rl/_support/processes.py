"""Stopping a process together with the programs that it started."""

import contextlib
import os
import signal


def kill_group(leader: int) -> None:
    """Kill the group that a process leads, if it has one. Windows has no such groups."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def exit_with_group() -> None:
    """End this process at once, whatever its threads are doing."""
    kill_group(os.getpid())
    os._exit(1)
