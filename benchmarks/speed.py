"""Our environments against their peers, in one run of a few minutes. Needs the `peers` extra.

    python benchmarks/speed.py --docs benchmarks

prints the tables, and with --docs also writes them into README.md there, and the chart beside it. With
--old, it also measures another checkout of this package, in turns with this one.
"""

import contextlib
import os
import platform
import statistics
import time
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import own_code
import speed_loops as loops

from dominoes_rl._support.checks import InputError, need_extra
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl._support.files import write_atomically
from dominoes_rl.agents import load_agent
from dominoes_rl.engine.observation import observe, write_mask
from dominoes_rl.envs import BatchEnv
from dominoes_rl.envs.batch import batch_of

ROUNDS = 5
SIZES = (4096, 40_960, 409_600)
HERE = Path(__file__).parents[1]
RATES = {
    "expert": "`expert.act(view)` in both seats, moves a second",
    "evaluate": "`evaluate` with a Python bot against `greedy`, matches a second",
    "read_records": "`read_records`, matches a second",
    "record_arrays": "`record_arrays`, rows a second",
}
DURATIONS = {
    "tournament by file": "A tournament of 10 Python bots named by file, seconds a pairing",
    "tournament of objects": "The same bots as objects, seconds a pairing",
    "compiled tournament": "A tournament of 50 compiled agents, seconds",
}
START = "<!-- measured: start -->"
END = "<!-- measured: end -->"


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
    batch, kept, pgx = rounds(seconds, loops.batch(4096), loops.batch_kept(4096), loops.pgx(4096))
    views, eights = rounds(seconds, own_code.view_and_play(), own_code.crazy_eights())
    return [
        Race("`view` and `play`", views, "OpenSpiel's Crazy Eights", eights),
        Race("AEC loop", aec, "PettingZoo's Connect Four", four),
        Race("AEC loop", aec, "OpenSpiel's block dominoes", block),
        Race("`BatchEnv.step`, 4,096 games", batch, "Pgx's tic-tac-toe", pgx),
        Race("The same, keeping 64 steps", kept, "Pgx's tic-tac-toe", pgx),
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


def own_code_table(seconds: float, old: Path | None, patience: float) -> list[str]:
    lines = ["| Path | This checkout | The old one | Times as fast (range of rounds) |", "|---|--:|--:|--:|"]
    with contextlib.ExitStack() as stack:
        checkouts = [stack.enter_context(own_code.Checkout(each)) for each in (HERE, old) if each]
        for name, path in RATES.items():
            ours, *theirs = rounds(seconds, *(each.loop(name) for each in checkouts))
            cells = [path, rounded(ours)]
            if theirs:
                ratios = Race(path, ours, "", theirs[0]).ratios
                spread = f"({min(ratios):.3g} to {max(ratios):.3g})"
                cells += [rounded(theirs[0]), f"{statistics.median(ratios):.3g} {spread}"]
            lines.append(f"| {' | '.join(cells)} |")
        for name, path in DURATIONS.items():
            taken = [each.loop(name)(patience) for each in checkouts]
            cells = [path, *(f"{each:.3g}" if each < patience else f"over {patience:g}" for each in taken)]
            if old:
                cells.append(f"{'over ' * (taken[1] >= patience)}{taken[1] / taken[0]:.3g}")
            lines.append(f"| {' | '.join(cells)} |")
    return lines if old else ["| Path | Measured |", "|---|--:|", *lines[2:]]


def streaming_table() -> list[str]:
    lines = ["| Matches | Seconds | Peak memory of the process, MB |", "|--:|--:|--:|"]
    for matches in (10_000, 100_000):
        with own_code.Checkout(HERE) as fresh:
            seconds = fresh.loop("streaming")(matches)
            megabytes = fresh.loop("peak memory")(0)
        lines.append(f"| {matches:,} | {seconds:.3g} | {megabytes:.0f} |")
    return lines


def batch_observations(games: int) -> loops.Loop:
    """Only the part of `BatchEnv.step` that writes the observation and the mask."""
    env = BatchEnv(games)
    bot = load_agent("random")
    rng = np.random.default_rng(loops.SEED)
    step = env.reset(loops.SEED)
    return loops.timed(
        lambda _: _show_all(batch_of(env).tables, step.observation, step.action_mask),
        lambda: env.step(env.ask(bot, rng)),
        games,
        time.process_time,
    )


@kernel
def _show_all(tables: np.ndarray, observation: np.ndarray, mask: np.ndarray) -> None:
    for game in range(len(tables)):
        observe(tables[game], tables[game].seat, observation[game])
        write_mask(tables[game], tables[game].seat, mask[game])


def scaling_table(seconds: float) -> list[str]:
    lines = [
        "| Games | ns a step | Of that, observation and mask | Just filling their bytes | Bytes a game |",
        "|--:|--:|--:|--:|--:|",
    ]
    for games in SIZES:
        makers = loops.batch, batch_observations, loops.batch_writing
        timings = [rounds(seconds / 2, maker(games))[0] for maker in makers]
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

    figure = Figure(figsize=(8, 5.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    bars = []
    place = 0.0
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
@click.option(
    "--old", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Another checkout."
)
@click.option("--patience", type=click.FloatRange(1), default=300, help="Seconds to wait for a tournament.")
def main(docs: Path | None, seconds: float, old: Path | None, patience: float) -> None:
    if old and not (old / "dominoes_rl").is_dir():
        raise click.ClickException(f"{old} has no folder dominoes_rl; give the top of a checkout")
    try:
        for module in ("pygame", "pyspiel", "pgx"):
            need_extra(module, "peers")
    except InputError as error:
        raise click.ClickException(str(error)) from error
    races = environment_races(seconds)
    scaling = scaling_table(seconds)
    training = [loops.self_play(80 * seconds)]
    races.append(
        Race(
            "Self-play training, two cores",
            training,
            "stock MaskablePPO, one core",
            [loops.stock_maskable_ppo()],
        )
    )
    tables = {
        "Against the peers:": race_table(races),
        "`BatchEnv.step` as the batch grows:": scaling,
        "The paths that your own code takes:": own_code_table(seconds, old, patience),
        "`iter_records` as the file grows:": streaming_table(),
    }
    text = "".join("\n".join([title, "", *lines, "", ""]) for title, lines in tables.items()) + machine()
    print(text)
    if docs:
        before, _, rest = (docs / "README.md").read_text("utf-8").partition(START)
        write_atomically(docs / "README.md", f"{before}{START}\n{text}\n{END}{rest.partition(END)[2]}")
        draw_chart(races, docs / "speed.png")


if __name__ == "__main__":
    main()
