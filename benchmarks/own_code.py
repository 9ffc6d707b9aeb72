"""The paths that users' own code takes, for `speed.py`. Most makers give a function from seconds to a rate.

Run as a program, it times whichever package is on its path, so `Checkout` can measure an older commit too.
"""

import contextlib
import functools
import itertools
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import speed_loops as loops
from speed_loops import SEED, Loop, whole_episodes

from dominoes_rl import Game, View
from dominoes_rl._support.checks import need_extra
from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate import evaluate, read_records, record_arrays, tournament

MATCHES = 50  # in a call of `evaluate`, and in a file of records
BOT = "class Bot:\n    def act(self, view, rng):\n        return view.legal_actions[0]\n"
FOLDER = tempfile.TemporaryDirectory()


class FirstMove:
    def act(self, view: View, rng: np.random.Generator) -> int:
        return view.legal_actions[0]


def matches_of(choose: Callable[[View], int]) -> Loop:
    seeds = iter(range(SEED, 10**9))

    def play() -> int:
        game = Game(seed=next(seeds))
        moves = 0
        while game.winner is None:
            game.play(choose(game.view(game.seat)))
            moves += 1
        return moves

    return whole_episodes(play)


def view_and_play() -> Loop:
    rng = random.Random(SEED)
    return matches_of(lambda view: rng.choice(view.legal_actions))


def crazy_eights() -> Loop:
    game = need_extra("pyspiel", "peers").load_game("crazy_eights")
    rng = random.Random(SEED)

    def play() -> int:
        state = game.new_initial_state()
        moves = 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choice(state.chance_outcomes())[0])
                continue
            state.observation_tensor()
            state.apply_action(rng.choice(state.legal_actions()))
            moves += 1
        return moves

    return whole_episodes(play)


def expert_acts() -> Loop:
    expert = load_agent("expert")
    rng = np.random.default_rng(SEED)
    return matches_of(lambda view: expert.act(view, rng))


def evaluation() -> Loop:
    return whole_episodes(lambda: evaluate([FirstMove(), "greedy"], matches=MATCHES, seed=SEED).matches or 0)


@functools.cache
def records_file() -> Path:
    path = Path(FOLDER.name, "games.jsonl")
    evaluate(["heuristic", "greedy"], matches=MATCHES, seed=SEED, record=path, workers=1)
    return path


def reading() -> Loop:
    return whole_episodes(lambda: len(read_records(records_file()).records))


def arrays() -> Loop:
    records = read_records(records_file()).records
    return whole_episodes(lambda: len(record_arrays(records)["action"]))


def seconds_for(agents: Any, patience: float = math.inf) -> float:
    """A tournament is given up after `patience` seconds."""
    start = time.perf_counter()

    def look_at_the_clock(*_: int) -> None:
        if time.perf_counter() - start > patience:
            raise TimeoutError

    with contextlib.suppress(TimeoutError):
        tournament(agents, matches=4, seed=SEED, progress=look_at_the_clock)
    return time.perf_counter() - start


def compiled_tournament() -> Loop:
    """Its seconds, for 50 agents: two rule bots and a network, at many temperatures."""
    seconds_for(["expert"])  # loads the kernels
    kinds = itertools.cycle(("greedy", "heuristic", "expert"))
    return functools.partial(seconds_for, [f"{next(kinds)}@{temperature}" for temperature in range(1, 51)])


def python_tournament(by_file: bool) -> Loop:
    """The seconds a pairing, for 10 agents and `random`. Starting the workers is included."""
    files = [Path(FOLDER.name, f"bot{i}.py") for i in range(10)]
    for file in files:
        file.write_text(BOT)
    agents = {file.stem: f"{file}:Bot" if by_file else FirstMove() for file in files}
    seconds_for([FirstMove()])
    return lambda _: seconds_for(agents) / 55


def python_league(by_file: bool) -> Loop:
    """Matches a second by the wall clock, for 4 agents and `random`. Starting the workers is included."""
    files = [Path(FOLDER.name, f"member{i}.py") for i in range(4)]
    for file in files:
        file.write_text(BOT)
    agents = {file.stem: f"{file}:Bot" if by_file else FirstMove() for file in files}

    def loop(_: float) -> float:
        matches = 1000 if by_file else 100
        start = time.perf_counter()
        tournament(agents, matches=matches, seed=SEED)
        return 10 * matches / (time.perf_counter() - start)

    seconds_for([FirstMove()])
    return loop


def compiled_evaluation() -> Loop:
    return whole_episodes(lambda: evaluate(["heuristic", "greedy"], hands=20_000, seed=SEED, workers=1).hands)


def streaming(matches: float) -> float:
    """The seconds that it takes to read a file, which holds the same 50 matches over and over."""
    from dominoes_rl.evaluate import iter_records

    with open(path := Path(FOLDER.name, "long.jsonl"), "wb") as file:
        file.writelines([records_file().read_bytes()] * (int(matches) // MATCHES))
    read_records(records_file())  # loads the kernels
    start = time.process_time()
    assert sum(1 for _ in iter_records(path)) == matches
    return time.process_time() - start


def peak_megabytes(_: float) -> float:
    """Of this process so far. It is Linux's count, since `getrusage` would include the parent's."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


MAKERS: dict[str, Callable[[], Loop]] = {
    "expert": expert_acts,
    "evaluate": evaluation,
    "read_records": reading,
    "record_arrays": arrays,
    "aec": lambda: loops.aec("dominoes/draw-v0"),
    "batch": lambda: loops.batch(4096),
    "self-play": lambda: loops.learner(4096, "self"),
    "self-play against greedy": lambda: loops.learner(4096, "greedy"),
    "league": lambda: loops.league(1024),
    "gymnasium": loops.single,
    "vector": lambda: loops.vector(256),
    "sb3": lambda: loops.vec_env(256, True),
    "compiled evaluate": compiled_evaluation,
    "league by file": lambda: python_league(by_file=True),
    "league of objects": lambda: python_league(by_file=False),
    "training": lambda: lambda seconds: loops.self_play(20 * seconds),
    "compiled tournament": compiled_tournament,
    "tournament by file": lambda: python_tournament(by_file=True),
    "tournament of objects": lambda: python_tournament(by_file=False),
    "streaming": lambda: streaming,
    "peak memory": lambda: peak_megabytes,
}


class Checkout:
    """A process that runs the loops with the package in some folder."""

    def __init__(self, folder: Path) -> None:
        self.process = subprocess.Popen(
            [sys.executable, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": str(folder.resolve())},
        )

    def loop(self, name: str) -> Loop:
        def ask(seconds: float) -> float:
            assert self.process.stdin and self.process.stdout
            print(seconds, name, file=self.process.stdin, flush=True)
            return float(self.process.stdout.readline())

        return ask

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()


if __name__ == "__main__":
    made = functools.cache(lambda name: MAKERS[name]())
    for request in sys.stdin:
        length, _, wanted = request.strip().partition(" ")
        print(made(wanted)(float(length)), flush=True)
