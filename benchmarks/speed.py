"""Our environments against their peers, in one run of under two minutes. Needs the `peers` extra.

    python benchmarks/speed.py --docs docs

prints the tables, and with --docs also writes them into speed.md there, and the chart beside it.
"""

import os
import platform
import statistics
import time
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import click
import speed_loops as loops

from dominoes_rl._support.checks import InputError, need_extra
from dominoes_rl._support.files import write_atomically

ROUNDS = 5
SIZES = (4096, 40_960, 409_600)
START, END = "<!-- measured: start -->", "<!-- measured: end -->"


class Race(NamedTuple):
    path: str
    ours: list[float]  # steps a second, in each round
    peer: str
    theirs: list[float]

    @property
    def ratios(self) -> list[float]:
        return [a / b for a, b in zip(self.ours, self.theirs, strict=True)]


def rounds(seconds: float, *contenders: loops.Loop) -> list[list[float]]:
    """They take turns, so that a busy moment costs all of them alike."""
    return [
        list(rates)
        for rates in zip(*([loop(seconds) for loop in contenders] for _ in range(ROUNDS)), strict=True)
    ]


def environment_races(seconds: float) -> list[Race]:
    wall = time.perf_counter
    aec, four, block = rounds(
        seconds, loops.aec("dominoes/draw-v0"), loops.aec("classic/connect_four-v3"), loops.openspiel()
    )
    two, one = rounds(seconds, loops.batch(65_536, wall, threads=2), loops.batch(65_536, wall))
    native, dummy = rounds(seconds, loops.vec_env(256, True), loops.vec_env(256, False))
    batch, pgx = rounds(seconds, loops.batch(4096), loops.pgx(4096))
    return [
        Race("AEC loop", aec, "PettingZoo's Connect Four", four),
        Race("AEC loop", aec, "OpenSpiel's block dominoes", block),
        Race("`BatchEnv.step`, 4,096 games", batch, "Pgx's tic-tac-toe", pgx),
        Race("`BatchEnv.step`, 65,536 games, two threads", two, "one thread", one),
        Race("`SB3VecEnv` against `greedy`, 256 games", native, "`DummyVecEnv`", dummy),
    ]


def race_table(races: list[Race]) -> list[str]:
    lines = [
        "| Path | Steps a second | Peer | Its steps a second | Ratio (range of rounds) |",
        "|---|--:|---|--:|--:|",
    ]
    for race in races:
        spread = f" ({min(race.ratios):.3g} to {max(race.ratios):.3g})" if len(race.ratios) > 1 else ""
        lines.append(
            f"| {race.path} | {rounded(race.ours)} | {race.peer} | {rounded(race.theirs)} "
            f"| {statistics.median(race.ratios):.3g}{spread} |"
        )
    return lines


def rounded(rates: list[float]) -> str:
    return f"{float(f'{statistics.median(rates):.3g}'):,.0f}"


def scaling_table(seconds: float) -> list[str]:
    lines = [
        "| Games | ns a step | Of that, observation and mask | Bytes a game |",
        "|--:|--:|--:|--:|",
    ]
    for games in SIZES:
        timings = rounds(seconds / 2, loops.batch(games), loops.batch_observations(games))
        cells = " | ".join(f"{1e9 / statistics.median(rates):.0f}" for rates in timings)
        lines.append(f"| {games:,} | {cells} | {loops.batch_bytes(games):,.0f} |")
    return lines


def machine() -> str:
    info = Path("/proc/cpuinfo")
    models = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    processor = models[0].partition(":")[2].strip() if models else platform.machine()
    names = "numba", "pettingzoo", "open-spiel", "pgx", "jax", "sb3-contrib"
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in names)
    return (
        f"Measured on {os.cpu_count()} cores of {processor}; Python {platform.python_version()}, {versions}."
    )


def draw_chart(races: list[Race], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.4), dpi=110, layout="constrained")
    axes, bars, place = figure.subplots(), [], 0.0
    for index, race in enumerate(races):
        if index == 0 or race.ours is not races[index - 1].ours:
            bars.append((place := place + 1.5, race.path, race.ours, "#1f6f50"))
        bars.append((place := place + 1, race.peer, race.theirs, "#b0b0b0"))
    places, names, rates, colours = zip(*bars, strict=True)
    drawn = axes.barh(places, [statistics.median(each) for each in rates], color=colours)
    axes.bar_label(drawn, [rounded(each) for each in rates], padding=3)
    axes.set_yticks(places, [name.replace("`", "") for name in names])
    limits = min(map(min, rates)) / 5, 10 * max(map(max, rates))
    axes.set(xscale="log", xlabel="Steps a second (log scale)", xlim=limits)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path)


@click.command(help=__doc__)
@click.option(
    "--docs", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The docs folder."
)
@click.option("--seconds", type=click.FloatRange(0.01, 60), default=0.3, help="Of each timed round.")
def main(docs: Path | None, seconds: float) -> None:
    try:
        for module in ("pygame", "pyspiel", "pgx"):
            need_extra(module, "peers")
    except InputError as error:
        raise click.ClickException(str(error)) from error
    races, scaling = environment_races(seconds), scaling_table(seconds)
    training = [loops.self_play(80 * seconds)]
    races.append(
        Race(
            "Self-play training, two cores",
            training,
            "stock MaskablePPO, one core",
            [loops.stock_maskable_ppo()],
        )
    )
    text = "\n".join(
        [*race_table(races), "", "`BatchEnv.step` as the batch grows:", "", *scaling, "", machine()]
    )
    print(text)
    if docs:
        before, _, rest = (docs / "speed.md").read_text("utf-8").partition(START)
        write_atomically(docs / "speed.md", f"{before}{START}\n{text}\n{END}{rest.partition(END)[2]}")
        draw_chart(races, docs / "images" / "speed.png")


if __name__ == "__main__":
    main()
