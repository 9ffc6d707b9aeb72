"""How long a class waits for the table: everyone plays `expert` at once, against `dominoes-rl serve`.

    python benchmarks/classroom.py

It starts its own server on loopback, with a temporary store, and prints the table in README.md. The
players share the server's computer, so their own work counts against it. Deals come from the server, which
takes no seed.
"""

import http.client
import json
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
import numpy as np
from scipy.stats import binom

# A name, the mean pause before a move in seconds, and whether the coach is asked about every position.
CLASSES = (
    ("a move a second each", 1, False),
    ("never pausing", 0, False),
    ("a move every 3 s each, coach always open", 3, True),
)


class Student:
    def __init__(self, port: int, seed: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.random = random.Random(seed)
        self.waits: dict[str, list[float]] = {"moves": [], "coach": []}

    def ask(self, method: str, path: str, body: Any = None) -> Any:
        start = time.perf_counter()
        headers = {"X-Dominoes": "1", "Content-Type": "application/json"}
        self.connection.request(method, f"/api/{path}", body and json.dumps(body).encode(), headers)
        response = self.connection.getresponse()
        content = response.read()
        self.waits["coach" if method == "GET" else "moves"].append(1000 * (time.perf_counter() - start))
        if response.status >= 300:
            raise click.ClickException(f"{method} {path} got {response.status}: {content.decode()}")
        return content and json.loads(content)

    def play(
        self, bell: threading.Barrier, opponent: str, seconds: float, pause: float, coached: bool
    ) -> None:
        bell.wait()
        stop = time.monotonic() + seconds
        game = self.ask("POST", "games", {"agents": [opponent]})
        while time.monotonic() < stop:
            path = f"games/{game['id']}"
            frame = game["frames"][-1]
            if coached and len(self.waits["moves"]) > 1:  # a game opens with the coach shut
                question = f"hands/{frame['hand']}/review" if frame["result"] else f"hint?turn={game['turn']}"
                self.ask("GET", f"{path}/{question}")
            time.sleep(self.random.uniform(0, 2 * pause))
            if game["over"]:
                game = self.ask("POST", "games", {"agents": [opponent]})
            elif frame["result"]:
                game = self.ask("POST", f"{path}/deal", {"turn": game["turn"]})
            else:
                action = self.random.choice(frame["moves"])["action"]
                game = self.ask("POST", f"{path}/moves", {"turn": game["turn"], "action": action})
        self.connection.close()


def lesson(port: int, players: int, seed: int, *habits: Any) -> dict[str, np.ndarray]:
    """The waits for moves and for the coach, in milliseconds, shortest first."""
    students = [Student(port, seed * players + n) for n in range(players)]
    bell = threading.Barrier(players)
    with ThreadPoolExecutor(players) as pool:
        list(pool.map(lambda student: student.play(bell, *habits), students))
    return {kind: np.sort([w for s in students for w in s.waits[kind]]) for kind in ("moves", "coach")}


def row(name: str, kind: str, waits: np.ndarray, alone: np.ndarray) -> str:
    ranks = np.clip(binom.interval(0.95, len(waits), 0.95), 0, len(waits) - 1).astype(int)
    low, high = waits[ranks]
    slow = np.quantile(waits, 0.95)
    return (
        f"| {name} | {kind} | {len(waits):,} | {np.median(waits):.0f} | {slow:.0f} ({low:.0f} to {high:.0f}) "
        f"| {slow / np.quantile(alone, 0.95):.1f} |"
    )


@click.command(help=__doc__)
@click.option("--players", type=click.IntRange(1, 200), default=30)
@click.option("--seconds", type=click.FloatRange(0.1, 300), default=15, help="For each row.")
@click.option("--opponent", default="expert")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the players' moves and pauses.")
def main(players: int, seconds: float, opponent: str, seed: int) -> None:
    command = [sys.executable, "-m", "dominoes_rl.cli", "serve", "--port", "0", "--no-open"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*command, "--store", f"{folder}/games"], stdout=subprocess.PIPE, text=True
        ) as server,
    ):
        try:
            if not (address := re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())):
                raise click.ClickException("the server didn't start")
            port = int(address[1])
            alone = lesson(port, 1, seed, opponent, seconds / 5, 0, True)
            print(
                "| Players | Asking for | Replies | Median ms | 95th percentile ms (95% CI) | Times alone |"
            )
            print("|---|---|---|---|---|---|")
            for kind, waits in alone.items():
                print(row("1", kind, waits, waits))
            for name, pause, coached in CLASSES:
                for kind, waits in lesson(port, players, seed, opponent, seconds, pause, coached).items():
                    if len(waits):
                        print(row(f"{players}, {name}", kind, waits, alone[kind]), flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
