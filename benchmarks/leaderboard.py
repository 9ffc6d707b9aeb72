"""The leaderboard of built-in agents in benchmarks/README.md, generated from the standard suite."""

import json
import re
from pathlib import Path

import click

from dominoes_rl import Rules
from dominoes_rl.evaluate.formatting import duration, made_with, table
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.running.sources import versions
from dominoes_rl.evaluate.suite import (
    STANDARD,
    SUITES,
    Round,
    game_name,
    play_hash,
    play_rounds,
    rounds_of,
    weights_in_rounds,
)

PAGE = Path(__file__).with_name("README.md")
AGENTS = ("random", "greedy", "heuristic", "expert")


@click.command(context_settings={"show_default": True})
@click.option("--fraction", default=1.0, help="The share of every round that is played.")
@click.option("--write", is_flag=True, help="Put the table in benchmarks/README.md.")
@click.option(
    "--pin", is_flag=True, help="First record how the opponents play. Only for an unreleased suite."
)
def main(fraction: float, write: bool, pin: bool) -> None:
    if pin:
        pin_opponents()
    rounds = rounds_of(STANDARD)
    if changed := {each.opponent for each in rounds if play_hash(each) != each.opponent_hash}:
        raise click.ClickException(f"{', '.join(sorted(changed))} no longer plays as {STANDARD} recorded")
    rows, files = [], {}
    with WorkerPool() as pool:
        for name in AGENTS:
            files |= weights_in_rounds(Entrant.of(name), rounds)
            played = play_rounds(Entrant.of(name), rounds, fraction, pool)
            rows.append([name, *map(cell, played), duration(played[0].score.seconds_per_decision)])
    titles = [each.opponent if each.rules == Rules() else game_name(each.rules) for each in rounds]
    text = table(["Agent", *titles, "A decision"], rows, markdown=True)
    text += f"\n\n```text\n{made_with(versions(), files)}\n```"
    print(text)
    if write:
        place = r"(?<=<!-- leaderboard -->\n).*(?=<!-- end -->)"
        page = re.sub(place, lambda _: f"\n{text}\n\n", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL)
        PAGE.write_text(page, encoding="utf-8")


def cell(each: Round) -> str:
    low, high = each.score.match_win_rate_ci
    return f"{100 * each.score.match_win_rate:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def pin_opponents() -> None:
    path = SUITES / f"{STANDARD}.json"
    listed = json.loads(path.read_text(encoding="utf-8"))["rounds"]
    pinned = [
        row | {"opponent_hash": play_hash(each)}
        for row, each in zip(listed, rounds_of(STANDARD), strict=True)
    ]
    lines = ",\n".join(f"    {json.dumps(row)}" for row in pinned)
    path.write_text(f'{{\n  "rounds": [\n{lines}\n  ]\n}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
