"""The sizes and times in README.md: python -m benchmarks.app [AGENT ...] | install | browser FOLDER

Times are CPU seconds of the command's own process, so a busy machine changes them little.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np
import psutil
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.players import SEED, heading, row
from dominoes_rl import Game
from dominoes_rl.notation.messages import position_of

COMMAND = [sys.executable, "-m", "dominoes_rl.cli"]
REQUESTS = 100
MEGABYTE = 1e6


def requests() -> list[str]:
    """Decisions of the standard game, from random play."""
    game = Game(seed=SEED)
    rng = np.random.default_rng(SEED)
    lines: list[str] = []
    while len(lines) < REQUESTS:
        if game.winner is not None:
            game = Game(seed=SEED + len(lines))
        if len(game.legal_actions) > 1:
            lines.append(json.dumps(position_of(game.view(game.seat))))
        game.play(int(rng.choice(game.legal_actions)))
    return lines


def answering(agent: str, lines: list[str], settings: dict[str, str]) -> tuple[np.ndarray, float]:
    """The CPU seconds of each reply of `dominoes-rl move`, its start included, and its memory in MB."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*COMMAND, "move", agent], env=os.environ | settings, text=True, **pipes) as process:
        clock = [0.0]
        for line in lines:
            print(line, file=process.stdin, flush=True)
            if "move" not in (reply := json.loads(process.stdout.readline())):
                raise RuntimeError(reply)
            clock.append(sum(process.cpu_times()[:2]))
        return np.diff(clock), process.memory_info().rss / MEGABYTE


def compiling_ahead(agent: str, settings: dict[str, str]) -> float:
    before = sum(psutil.Process().cpu_times()[2:4])
    command = [*COMMAND, "compile-ahead", agent]
    subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
    return sum(psutil.Process().cpu_times()[2:4]) - before


def agents(*names: str) -> None:
    """A first move with nothing compiled, and then the recipe for an image, which suits any processor."""
    lines = requests()
    columns = ("First move, with nothing compiled", "`compile-ahead`", "First move after it", "Later moves")
    heading("Agent", *columns, "Slowest", "Compiled code", "Memory")
    for name in names or ("expert", "master"):
        with tempfile.TemporaryDirectory() as cold, tempfile.TemporaryDirectory() as ahead:
            first, _ = answering(name, lines[:1], {"NUMBA_CACHE_DIR": cold})
            image = {"NUMBA_CACHE_DIR": ahead, "NUMBA_CPU_NAME": "generic"}
            compiling = compiling_ahead(name, image)
            files = sorted(Path(ahead).rglob("*.nbc"))
            seconds, memory = answering(name, lines, image)
            if sorted(Path(ahead).rglob("*.nbc")) != files:
                raise RuntimeError(f"{name} compiled more after compile-ahead")
            size = sum(file.stat().st_size for file in files) / MEGABYTE
        row(
            f"`{name}`",
            f"{first[0]:.0f} s",
            f"{compiling:.0f} s",
            f"{seconds[0]:.1f} s",
            f"{1000 * seconds[1:].mean():.1f} ms",
            f"{seconds[1:].max():.2f} s",
            f"{size:.0f} MB",
            f"{memory:.0f} MB",
        )


def install() -> None:
    """What a plain install brings with it, as it lies in this environment."""
    sizes: dict[str, float] = {}
    unread = ["dominoes-rl"]
    while unread:
        name = canonicalize_name(unread.pop())
        if name not in sizes:
            package = metadata.distribution(name)
            files = [Path(str(file.locate())) for file in package.files or ()]
            sizes[name] = sum(file.stat().st_size for file in files if file.is_file()) / MEGABYTE
            needs = map(Requirement, package.requires or ())
            unread += [each.name for each in needs if not each.marker or each.marker.evaluate({"extra": ""})]
    print(
        f"{sum(sizes.values()):,.0f} MB, of which torch {metadata.version('torch')} is {sizes['torch']:,.0f}"
    )


def browser(folder: str) -> None:
    """The runtime's .wasm files. `folder` is one in which onnxruntime-web has been installed with npm."""
    heading("File", "MB", "With gzip")
    for file in sorted(Path(folder, "node_modules/onnxruntime-web/dist").glob("*.wasm")):
        content = file.read_bytes()
        row(file.name, f"{len(content) / MEGABYTE:.1f}", f"{len(gzip.compress(content, 6)) / MEGABYTE:.1f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["install"]:
            install()
        case ["browser", folder]:
            browser(folder)
        case names:
            agents(*names)
