"""Slow calls that may fail, such as those to a hosted model: made side by side, tried again, and logged."""

import asyncio
import functools
import hashlib
import inspect
import json
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, printable, readable_version
from dominoes_rl._support.files import ordinary_file
from dominoes_rl._support.shell import notice

LOG_VERSION = 1
_LINE_START = b'{"format_version": '
_LOCK = threading.Lock()  # one for all, since an object that holds a lock can't be copied to a worker


class Threads:
    """Makes calls in order, `most` at once. Unlike an executor, it lets a program end while one hangs."""

    def __init__(self, most: int) -> None:
        self._idle, self._waiting = most, deque[tuple[Future, Callable[[], Any]]]()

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
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)


def call_patiently(function: Callable[[str], Any], prompt: str, attempts: int) -> Any:
    """What a plain or an async function returns. Ten attempts wait for under 46 seconds between them."""
    import tenacity

    def call() -> Any:
        result = function(prompt)
        return _awaited(result) if inspect.isawaitable(result) else result

    def tell(state: Any) -> None:
        if state.attempt_number == 4:  # rare for a busy server, and soon enough for a bug
            notice(printable(f"A call keeps failing, and is tried again: {state.outcome.exception()!r:.200}"))

    stop, wait = tenacity.stop_after_attempt(attempts), tenacity.wait_random_exponential(0.1, max=20)
    return tenacity.Retrying(stop=stop, wait=wait, before_sleep=tell, reraise=True)(call)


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


class ReplyLog:
    """A file with a line of JSON for each prompt and its reply. Threads and processes may share one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path: Path = ordinary_file(Path(path))
        self._replies: dict[bytes, str | None] = {}  # by the hash of the prompt, which is far shorter
        self._read_up_to = 0
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._catch_up()
        except OSError as error:
            raise InputError(f"can't write {path}: {error.strerror}") from error

    def reply_to(self, prompt: str, ask: Callable[[str], str | None]) -> str | None:
        """The first reply that the log has to this prompt. Only if it has none is one asked for."""
        self._catch_up()
        if (key := _hash(prompt)) not in self._replies:
            entry = {"format_version": LOG_VERSION, "prompt": prompt, "reply": ask(prompt)}
            self._catch_up(json.dumps(entry).encode() + b"\n")
        return self._replies[key]

    def _catch_up(self, new_line: bytes = b"") -> None:
        """Read what anybody has added, and then add a line."""
        from filelock import FileLock

        with _LOCK, FileLock(f"{self._path}.lock"), open(self._path, "a+b") as file:
            file.seek(self._read_up_to)
            for line in file:
                self._note(line)
                if not line.endswith(b"\n"):
                    file.write(b"\n")
            self._note(new_line)
            file.write(new_line)
            self._read_up_to = file.tell()

    def _note(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
            readable_version(self._path, entry["format_version"], LOG_VERSION)
            self._replies.setdefault(_hash(entry["prompt"]), entry["reply"])
        except InputError:
            raise
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            begun_by_us = _LINE_START.startswith(line.strip()[: len(_LINE_START)])
            if not (isinstance(error, json.JSONDecodeError) and begun_by_us):  # a kill may cut a line short
                raise InputError(f"{self._path} isn't a log of replies; name a new file") from None


def _hash(prompt: str) -> bytes:
    return hashlib.sha256(prompt.encode(errors="surrogatepass")).digest()
