"""How `dominoes-rl grade` scales, from one class to another of ten times the size. Needs Unix.

    python benchmarks/grading.py
    python benchmarks/grading.py --students 30 --matches 1000 --against greedy --against heuristic

Each class is a zip file as Canvas makes it, in which every student has a bot and a `helper.py` with weights
of their own. The times are of whole commands, workers included, and the memory is the largest process's. By
default there is only one match, since matches cost each student the same in any class.
"""

import csv
import os
import tempfile
import zipfile
from pathlib import Path

import click
import numpy as np
from many_hands import cost_of

from dominoes_rl.evaluate.formatting import table

BOT = """
from helper import DOTS, DOUBLES, REPLIES

class Bot:
    def act(self, view, rng):
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        return max(view.legal_actions, key=lambda action: self.score(view, action))

    def score(self, view, action):
        matched, opened = view.rules.placement(action)
        replies = sum(opened in tile for tile in view.hand)
        return DOTS * (matched + opened) / 6 + DOUBLES * (matched == opened) + REPLIES * replies
"""


def measured(weights: np.ndarray, out: Path, *options: object) -> np.ndarray:
    """The seconds, CPU seconds and peak megabytes of grading a student for each row of `weights`."""
    with zipfile.ZipFile(download := out.with_suffix(".zip"), "w") as archive:
        for number, row in enumerate(weights.tolist()):
            archive.writestr(f"student_{number}_1_bot.py", BOT)
            archive.writestr(f"student_{number}_2_helper.py", f"DOTS, DOUBLES, REPLIES = {row}")
    cost = cost_of("grade", download, "--out", out, *options)
    with open(out / "grades.csv", encoding="utf-8-sig") as file:
        if [row["status"] for row in csv.DictReader(file)] != ["ok"] * len(weights):
            raise click.ClickException("not every student was graded")
    return np.array(cost)


@click.command(help=__doc__)
@click.option("--students", type=click.IntRange(1, 1000), multiple=True, default=[30, 300], help="Repeat it.")
@click.option("--matches", type=click.IntRange(1), default=1, help="For each student.")
@click.option("--against", multiple=True, default=["greedy"])
@click.option("--workers", type=click.IntRange(1), default=2)
@click.option("--seed", type=click.IntRange(0), default=0, help="For the bots' weights and the deals.")
def main(students: tuple[int, ...], matches: int, against: tuple[str, ...], workers: int, seed: int) -> None:
    weights = np.random.default_rng(seed).uniform(-0.5, 2, (max(students), 3))
    options = ["--matches", matches, "--workers", workers, "--seed", seed]
    options += [f"--against={each}" for each in against]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as scratch:
        measured(weights[:1], Path(scratch, "warm"), "--matches", 2)  # compiles, if that is still to do
        runs = {f"{n} students": measured(weights[:n], Path(scratch, str(n)), *options) for n in students}
        weights[0] += 1
        again = measured(weights[: students[0]], Path(scratch, str(students[0])), *options)
    rows = [[name, *(f"{each:.1f}" for each in figures)] for name, figures in runs.items()]
    if len(runs) > 1:
        first, *_, last = runs.values()
        rows.append(["The last as a multiple of the first", *(f"{each:.2f}" for each in last / first)])
    rows.append([f"{students[0]} again, with one changed", *(f"{each:.1f}" for each in again)])
    click.echo(table(["Class", "Seconds", "CPU seconds", "Peak MB"], rows, markdown=True))


if __name__ == "__main__":
    main()
