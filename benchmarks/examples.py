"""The table in README.md: python -m benchmarks.examples [FRACTION]

Trains examples/ppo.py for a minute and examples/recurrent.py for five, with each kind of input, on two
threads. A FRACTION scales the seconds and the matches, for a quick look.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from benchmarks.players import heading, row, won
from dominoes_rl.evaluate import evaluate
from examples import ppo, recurrent

SEED = 20_283  # used for nothing else
MATCHES = 4000
TIMED_UPDATES = 9


class TorchClock(TorchFunctionMode):
    """Adds up the time in torch's operations, `backward` among them.

    All else is outside: the games, the move features, NumPy, the Python in torch's own classes, and this
    clock's overhead.
    """

    seconds = 0.0

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        began = time.perf_counter()
        result = func(*args, **kwargs or {})
        self.seconds += time.perf_counter() - began
        return result


def outside_torch(update: Callable[[], object]) -> float:
    with TorchClock() as clock:
        began = time.perf_counter()
        update()
        return 1 - clock.seconds / (time.perf_counter() - began)


def measure(example: ModuleType, inputs: str, seconds: float, matches: int) -> None:
    next(example.train(example.Policy(inputs), 0))  # so that compiling isn't counted
    torch.manual_seed(SEED)
    policy = example.Policy(inputs)
    deadline = time.monotonic() + seconds
    training = example.train(policy, SEED)
    updates = next(count for count, _ in enumerate(training, 1) if time.monotonic() > deadline)
    results = [evaluate([policy, bot], matches=matches, seed=SEED + 1) for bot in ("greedy", "heuristic")]
    shares = [outside_torch(lambda: next(training)) for _ in range(TIMED_UPDATES)]
    row(
        f"`{example.__name__.removeprefix('examples.')}.py`",
        f"`{inputs}`",
        f"{seconds:g}",
        f"{updates * example.STEPS * example.GAMES:,}",
        *(won(result.agents[0]) for result in results),
        f"{statistics.median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})",
    )


def main(fraction: float = 1) -> None:
    torch.set_num_threads(2)
    heading(
        "Example", "Reads", "Seconds", "Decisions", "Against `greedy`", "Against `heuristic`", "Outside torch"
    )
    runs = itertools.product([(ppo, 60), (recurrent, 300)], ["move_features", "observation"])
    for (example, seconds), inputs in runs:
        measure(example, inputs, fraction * seconds, 2 * round(fraction * MATCHES / 2))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
