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


def measure(first: str, second: str, hands: int) -> list[str]:
    command = [sys.executable, "-m", "dominoes_rl.cli", "evaluate", first, second, "--hands", str(hands)]
    began = time.perf_counter()
    with subprocess.Popen([*command, "--workers", "2"], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = usage.ru_utime + usage.ru_stime
    return [f"{first} against {second}", f"{hands:,}", f"{seconds:.1f}", f"{cpu:.1f}", f"{megabytes:.0f}"]


if __name__ == "__main__":
    measure(*RUNS[0])  # compiles, if that is still to do
    header = ["Agents", "Hands", "Seconds", "CPU seconds", "Peak MB"]
    print(table(header, [measure(*run) for run in RUNS], markdown=True))
