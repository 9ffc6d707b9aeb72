"""What an agent may use beyond `act`, wherever it plays: prefetching, counts, and knowing its own copies."""

import contextlib
import contextvars
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Protocol, TypeGuard

from dominoes_rl.engine import View

_counts: dict[int, Counter[str]] = {}  # by the thread that is counting
_instance_of = contextvars.ContextVar("instance_of", default="")


class Prefetching(Protocol):
    """An agent that spends its time waiting, as for a server, and so can work on several views at once.

    It is still asked about them in order, so nothing depends on which is ready first.
    """

    concurrency: int  # how many views

    def prefetch(self, view: View) -> None:
        """Start on a view that `act` will be given later."""

    def cancel_prefetches(self) -> None:
        """Drop those that `act` hasn't been given."""


def can_prefetch(agent: object) -> TypeGuard[Prefetching]:
    """From Python 3.12, `isinstance` wouldn't see through a wrapper's `__getattr__`."""
    return all(hasattr(agent, name) for name in ("concurrency", "prefetch", "cancel_prefetches"))


def report(**counts: int) -> None:
    """Add to the counts of the agent that is being asked, by the names that results have for them.

    Any code that the agent runs may call this, so an agent is counted however it is wrapped.
    """
    counters = _counts.copy()
    thread = threading.get_ident()
    if thread not in counters and len(counters) == 1:  # the agent has started this thread
        (thread,) = counters
    if thread in counters:
        counters[thread].update({name: int(count) for name, count in counts.items()})


@contextlib.contextmanager
def counting(counts: Counter[str]) -> Iterator[None]:
    """Add to `counts` whatever is reported meanwhile."""
    thread = threading.get_ident()
    outer = _counts.pop(thread, None)
    _counts[thread] = counts
    try:
        yield
    finally:
        del _counts[thread]
        if outer is not None:
            _counts[thread] = outer


@contextlib.contextmanager
def building_instance_of(agent: str) -> Iterator[None]:
    """What is built meanwhile is an instance of this agent. The name also tells its job from others."""
    token = _instance_of.set(agent)
    try:
        yield
    finally:
        _instance_of.reset(token)


def instance_of() -> str:
    """While an agent is built, a name that all its instances in one job share, in any process. Or else ""."""
    return _instance_of.get()
