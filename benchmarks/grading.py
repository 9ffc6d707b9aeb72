"""How long `dominoes-rl grade` takes over a class of simple bots, and then over a rerun. Needs Unix.

    python benchmarks/grading.py

Each bot weighs three pieces of advice in its own way. The times are of whole commands, workers included.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from dominoes_rl.evaluate.formatting import table

BOT = """
class Bot:
    def act(self, view, rng):
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        return max(view.legal_actions, key=lambda action: self.score(view, action))

    def score(self, view, action):
        matched, opened = view.rules.placement(action)
        replies = sum(opened in tile for tile in view.hand)
        return {:.2f} * (matched + opened) / 6 + {:.2f} * (matched == opened) + {:.2f} * replies
"""


def timed(name: str, *arguments: object) -> list[str]:
    command = [sys.executable, "-m", "dominoes_rl.cli", "grade", "--json", *map(str, arguments)]
    before = os.times()
    began, output = time.perf_counter(), subprocess.check_output(command)
    seconds, after = time.perf_counter() - began, os.times()
    if failed := [each for each in json.loads(output)["grades"] if each["status"] != "ok"]:
        raise click.ClickException(f"a bot couldn't play: {failed[0]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return [name, f"{seconds:.1f}", f"{cpu:.1f}"]


@click.command(help=__doc__)
@click.option("--bots", type=click.IntRange(1, 1000), default=30)
@click.option("--matches", type=click.IntRange(1), default=1000, help="For each bot.")
@click.option("--workers", type=click.IntRange(1), default=2)
@click.option("--seed", type=click.IntRange(0), default=0, help="For the bots' weights and the deals.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder in which to keep the pages.")
def main(bots: int, matches: int, workers: int, seed: int, out: Path | None) -> None:
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "class")
        folder.mkdir()

        def hand_in(number: int) -> None:
            (folder / f"student_{number + 1:02}.py").write_text(BOT.format(*rng.uniform(-0.5, 2, 3)))

        hand_in(0)
        timed("", folder, "--matches", 2, "--out", Path(scratch, "warm"))  # compiles, if that is still to do
        for number in range(bots):
            hand_in(number)
        options = ["--matches", matches, "--workers", workers, "--seed", seed]
        options += ["--out", out or Path(scratch, "grades")]
        rows = [timed(f"{bots} bots, {matches:,} matches each", folder, *options)]
        hand_in(0)
        rows.append(timed("Again, with one bot changed", folder, *options))
    click.echo(table(["Grading", "Seconds", "CPU seconds"], rows, markdown=True))


if __name__ == "__main__":
    main()
