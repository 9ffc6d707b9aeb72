"""`dominoes-rl review`."""

import click

from dominoes_rl._support.checks import InputError, brief, printable, suggest
from dominoes_rl.cli.options import SEED, Count


@click.command()
@click.argument("file")
@click.option("--top", type=Count(1, 10_000), default=10, help="How many moves to list.")
@click.option("--player", metavar="NAME|SEAT", help="Review only this player's moves.")
@click.option("--coach", metavar="AGENT", help="search, expert or master (master where it knows the rules).")
@click.option("--seed", type=SEED, default=0, help="For a coach that samples deals.")
def review(file: str, top: int, player: str | None, coach: str | None, seed: int) -> None:
    """List the costliest moves in a file of game records."""
    import heapq
    import itertools
    import os
    from collections import defaultdict

    from rich.console import Console
    from rich.progress import track

    from dominoes_rl.evaluate.review.coach import load_coach, review_record, verdict_in_words
    from dominoes_rl.evaluate.review.losses import Losses
    from dominoes_rl.evaluate.stats.formatting import table
    from dominoes_rl.records.file import iter_records
    from dominoes_rl.render.words import bracketed, counted, seat_names

    damaged: list[str] = []
    # A file is read twice, so that it needn't fit in memory. A pipe can be read only once.
    piped = None if os.path.isfile(file) else list(iter_records(file, damaged.append))
    games, hands, rule_sets, tables = 0, 0, set(), set()
    for record in iter_records(file, damaged.append) if piped is None else piped:
        games, hands = games + 1, hands + len(record.results)
        rule_sets.add(record.rules)
        tables.add(record.agents)
    for problem in damaged:
        click.echo(printable(f"{file}, {problem}"), err=True)
    if not games:
        raise InputError(f"{file} has no whole record; play, serve and evaluate --record write them")

    coaches = {rules: load_coach(rules, coach) for rules in rule_sets}
    if not any(_seats_of(player, agents) for agents in tables):
        names = sorted({name for agents in tables for name in agents})
        raise InputError(f"nobody in {file} is called {brief(player)}; {suggest(player, names)}")
    losses: dict[str, Losses] = defaultdict(lambda: Losses(coaches))
    worst, console = [], Console(stderr=True)
    records = piped or itertools.islice(iter_records(file, lambda _: None), games)
    bar = track(
        records, "Reviewing", total=games, console=console, transient=True, disable=not console.is_terminal
    )
    for number, record in enumerate(bar, 1):
        names, seats = seat_names(record.rules, record.agents), _seats_of(player, record.agents)
        for verdict in review_record(record, coaches[record.rules], seats=seats, seed=seed):
            losses[names[verdict.view.seat]].add(verdict)
            if verdict.is_mistake:
                worst.append((number, names[verdict.view.seat], verdict))
        worst = heapq.nlargest(top, worst, key=lambda entry: entry[2].cost)

    skipped = f", {counted(len(damaged), 'damaged line')} skipped" if damaged else ""
    click.echo(f"{counted(games, 'game')}, {counted(hands, 'hand')}{skipped}.")
    click.echo("\nThe costliest moves, in expected points:" if worst else "\nThe coach found no mistake.")
    for rank, (number, name, verdict) in enumerate(worst, 1):
        view = verdict.view
        ends = "ends {} and {}".format(*view.ends) if view.ends else "to lead"
        click.echo(
            f"{rank:>3}. Game {number}, hand {verdict.hand + 1}, turn {len(view.history)}: {name}, {ends}\n"
            f"     holding {bracketed(view.hand)}\n"
            f"     {verdict_in_words(verdict)}"
        )
    if losses:
        click.echo("\nPoints lost a decision, beside what built-in agents would lose in the same positions:")
        rows = [
            [name, f"{each.decisions:,}", *(f"{loss:.2f}" for loss in (each.own, *each.built_in.values()))]
            for name, each in sorted(losses.items())
        ]
        click.echo(table(["Player", "Decisions", "Lost", *next(iter(losses.values())).built_in], rows))


def _seats_of(player: str | None, names: tuple[str, ...]) -> list[int]:
    return [
        seat
        for seat, name in enumerate(names)
        if player is None or player.strip().lower() in (name.lower(), str(seat))
    ]
