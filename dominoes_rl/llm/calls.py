"""Slow calls that may fail, such as those to a hosted model: made side by side, and tried again."""

import asyncio
import email.utils
import functools
import inspect
import os
import re
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from dominoes_rl._support.checks import printable
from dominoes_rl._support.shell import notice

MAX_WAIT = 600  # seconds. A server that asks for longer is taken to have refused.

_PASSING_STATUSES = {408, 409, 425, 429, *range(500, 600)} - {501, 505}
# Each HTTP library has classes of its own for these, and most don't inherit from Python's.
_PASSING_ERRORS = re.compile(
    "Connect|Timeout|Network|RateLimit|RemoteProtocol|ChunkedEncoding|IncompleteRead|ClientPayload|gaierror"
)
_LOCK = threading.Lock()  # one for all, since an object that holds a lock can't be copied to a worker


class Threads:
    """Makes calls in order, `most` at once. Unlike an executor, it lets a program end while one hangs."""

    def __init__(self, most: int) -> None:
        self.stopped = threading.Event()
        self._idle = most
        self._waiting = deque[tuple[Future, Callable[[], Any]]]()
        self._failure: BaseException | None = None

    def submit(self, call: Callable[[], Any]) -> Future:
        future: Future = Future()
        with _LOCK:
            self._waiting.append((future, call))
            if self._idle:
                self._idle -= 1
                threading.Thread(target=self._work, daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            with _LOCK:
                if not self._waiting:
                    self._idle += 1
                    return
                future, call = self._waiting.popleft()
                failure = self._failure
            if failure:  # play will stop at the earlier call, so this one would be wasted
                future.set_exception(failure)
                continue
            try:
                future.set_result(call())
            except BaseException as error:
                self._failure = error
                future.set_exception(error)


def call_patiently(call: Callable[[], Any], attempts: int, stopped: threading.Event) -> Any:
    """Make a call again while its error may pass. Ten attempts wait under 46 seconds, unless told to."""
    import tenacity

    def attempt() -> Any:
        if stopped.is_set():
            raise CancelledError
        return call()

    def wait(state: Any) -> float:
        error = state.outcome.exception()
        seconds = max(_wait_asked_by(error) or 0, tenacity.wait_random_exponential(0.1, max=20)(state))
        if state.attempt_number == 4:  # rare for a server that is only busy
            notice(printable(f"A call keeps failing, and is tried again: {error!r:.200}"))
        return seconds

    may_pass = tenacity.retry_if_exception(lambda error: _wait_asked_by(error) is not None)
    stop = tenacity.stop_after_attempt(attempts)
    sleep: Any = stopped.wait
    return tenacity.Retrying(sleep=sleep, stop=stop, wait=wait, retry=may_pass, reraise=True)(attempt)


def _wait_asked_by(error: BaseException) -> float | None:
    """The seconds to wait before a call is made again, or None if its error can't pass."""
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while isinstance(cause, Exception) and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    for cause in causes:
        # openai, anthropic, httpx and requests keep a response. urllib's and aiohttp's errors are like one.
        sources = getattr(cause, "response", None), cause
        codes = [getattr(each, name, None) for each in sources for name in ("status_code", "status", "code")]
        if status := next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None):
            if status not in _PASSING_STATUSES or "insufficient_quota" in codes:  # OpenAI's 429 for no credit
                return None
            seconds = max(_retry_after(getattr(each, "headers", None) or {}) for each in sources)
            return seconds if seconds <= MAX_WAIT else None
    kinds = " ".join(kind.__name__ for cause in causes for kind in type(cause).__mro__)
    return 0.0 if _PASSING_ERRORS.search(kinds) else None


def _retry_after(headers: Any) -> float:
    """The header gives seconds or a date."""
    text = next((str(value) for name, value in headers.items() if name.lower() == "retry-after"), "")
    if re.fullmatch(r"\s*[0-9]+(\.[0-9]*)?\s*", text):
        return float(text)
    date = email.utils.parsedate_tz(text)
    return email.utils.mktime_tz(date) - time.time() if date else 0.0


def result_of(function: Callable[[str], Any], prompt: str) -> Any:
    """What a plain or an async function returns."""
    result = function(prompt)
    return _awaited(result) if inspect.isawaitable(result) else result


def _awaited(awaitable: Awaitable) -> Any:
    outcome: Future = Future()

    async def settle() -> None:
        try:
            outcome.set_result(await awaitable)
        except BaseException as error:  # asyncio would let some of these end the loop
            outcome.set_exception(error)

    with _LOCK:
        task = asyncio.run_coroutine_threadsafe(settle(), _event_loop(os.getpid()))
    task.result()
    return outcome.result()


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """A client's connections belong to one loop, so it lasts. A notebook's own is busy waiting for us."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
