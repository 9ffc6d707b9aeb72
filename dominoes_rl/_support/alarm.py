"""Interrupting code in this process that takes too long."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

POLL = 0.1  # seconds between looks at whether something is overdue

Overdue = Callable[[], BaseException | None]  # gives the error to raise, once the time is up


class Interruption(BaseException):
    """Stops code with the error that is its argument. An `except Exception` there lets it through."""


@contextlib.contextmanager
def alarm(overdue: Overdue) -> Iterator[None]:
    """Raise an `Interruption` in this thread once it is overdue, where the system has a timer to spare."""

    def check(*_: Any) -> None:
        if error := overdue():
            raise Interruption(error)

    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and hasattr(signal, "setitimer")) or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    before = signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, POLL, POLL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
