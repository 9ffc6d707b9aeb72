"""The time and peak memory of whole `dominoes-rl evaluate` commands, start-up included. Needs Unix."""

import os
import subprocess
import sys
import time

from dominoes_rl.evaluate.formatting import table

RUNS = [
    ("greedy", "random", 2_000),
    ("greedy", "random", 1_000_000),
    ("heuristic", "greedy", 1_000_000),
    ("greedy", "random", 10_000_000),
]


def cost_of(*arguments: object) -> tuple[float, float, float]:
    """The seconds, CPU seconds and largest process's megabytes of a `dominoes-rl` command."""
    command = [sys.executable, "-m", "dominoes_rl.cli", *map(str, arguments)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, usage.ru_utime + usage.ru_stime, megabytes


def measure(first: str, second: str, hands: int) -> list[str]:
    seconds, cpu, megabytes = cost_of("evaluate", first, second, "--hands", hands, "--workers", 2)
    return [f"{first} against {second}", f"{hands:,}", f"{seconds:.1f}", f"{cpu:.1f}", f"{megabytes:.0f}"]


if __name__ == "__main__":
    measure(*RUNS[0])  # compiles, if that is still to do
    header = ["Agents", "Hands", "Seconds", "CPU seconds", "Peak MB"]
    print(table(header, [measure(*run) for run in RUNS], markdown=True))
