"""The figures in README.md: python -m benchmarks.training default [RIVAL ...] | start | torchrun"""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.loopback_torchrun import torchrun
from benchmarks.players import SEED, heading, points, row, won
from dominoes_rl.evaluate import evaluate

COMMAND = [sys.executable, "-m", "dominoes_rl.cli"]


def decisions_a_second(run: Path) -> float:
    last = list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))[-1]
    return int(last["steps"]) / float(last["seconds"])


def default(folder: Path, *rivals: str) -> None:
    """Two minutes of default training: its speed, its memory, and its strength."""
    training = psutil.Popen([*COMMAND, "train", "--out", folder, "--seed", "7"], stdout=subprocess.DEVNULL)
    megabytes = []
    while training.poll() is None:
        if (folder / "metrics.csv").exists():
            megabytes.append(training.memory_info().rss / 1e6)
        time.sleep(0.25)
    size = len(megabytes) // 4
    quarters = ", ".join(f"{max(megabytes[i * size : (i + 1) * size]):.0f}" for i in range(4))
    print(f"{decisions_a_second(folder):,.0f} decisions a second; peak MB in each quarter: {quarters}\n")
    heading("Against", "Won, of 10,000 matches", "Net points in 40,000 single hands")
    for rival in rivals or ("greedy", "heuristic", "expert"):
        matches, hands = (
            evaluate([folder, rival], seed=SEED, **size).agents[0]
            for size in ({"matches": 10_000}, {"hands": 40_000})
        )
        row(f"`{rival}`", won(matches), points(hands))


def start(folder: Path) -> None:
    """How long commands take with nothing compiled, and afterwards."""

    def seconds(*arguments: str) -> float:
        began = time.perf_counter()
        cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
        subprocess.run([*COMMAND, *arguments], env=os.environ | cache, check=True, capture_output=True)
        return time.perf_counter() - began

    short = ("evaluate", "greedy", "random", "--hands", "2000")
    print(f"first evaluate: {seconds(*short):.1f} s")
    for arguments in (short, ("--help",)):
        times = [seconds(*arguments) for _ in range(5)]
        print(f"{' '.join(arguments)}: {statistics.median(times):.2f} s (up to {max(times):.2f})")
    print(f"first train, one update: {seconds('train', '--steps', '1', '--out', str(folder)):.1f} s")


def ranks(folder: Path) -> None:
    """Two ranks against one, with a thread each and the same games in all."""
    (folder / "one.toml").write_text("threads = 1\nsteps = 600_000\n")
    speeds = []
    for count in (1, 2):
        torchrun(count, "train", folder / "one.toml", "--out", folder / str(count))
        speeds.append(decisions_a_second(folder / str(count)))
    print(f"decisions a second: {speeds[0]:,.0f} and {speeds[1]:,.0f}; {speeds[1] / speeds[0]:.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"default": default, "start": start, "torchrun": ranks}[sys.argv[1]](Path(scratch), *sys.argv[2:])
