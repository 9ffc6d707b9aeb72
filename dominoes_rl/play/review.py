"""Reviewing a file of records in the terminal."""

import heapq
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import click
from rich.console import Console
from rich.progress import track

from dominoes_rl._support.checks import InputError, brief, printable, suggest
from dominoes_rl.engine import Rules
from dominoes_rl.evaluate.coach import (
    Verdict,
    load_coach,
    looks_worse,
    review_record,
    severity,
    verdict_in_words,
)
from dominoes_rl.evaluate.formatting import table
from dominoes_rl.play.advice import Losses
from dominoes_rl.records.file import iter_records
from dominoes_rl.records.record import Record
from dominoes_rl.render.words import bracketed, counted, seat_names


@dataclass
class _Contents:
    games: int = 0
    hands: int = 0
    rule_sets: set[Rules] = field(default_factory=set)
    tables: set[tuple[str, ...]] = field(default_factory=set)  # the names in the seats


def review_file(file: str, top: int, player: str | None, coach: str | None, seed: int) -> None:
    damaged: list[str] = []
    # A file is read twice, so that it needn't fit in memory. A pipe can be read only once.
    piped = None if os.path.isfile(file) else list(iter_records(file, damaged.append))
    contents = _contents_of(iter_records(file, damaged.append) if piped is None else piped)
    for problem in damaged:
        click.echo(printable(f"{file}, {problem}"), err=True)
    if not contents.games:
        raise InputError(f"{file} has no whole record; play, serve and evaluate --record write them")
    coaches = {rules: load_coach(rules, coach) for rules in contents.rule_sets}
    if not any(_seats_of(player, agents) for agents in contents.tables):
        names = sorted({name for agents in contents.tables for name in agents})
        raise InputError(f"nobody in {file} is called {brief(player)}; {suggest(player, names)}")

    losses: dict[str, Losses] = defaultdict(lambda: Losses(coaches))
    worst = []
    records = piped or itertools.islice(iter_records(file, lambda _: None), contents.games)
    console = Console(stderr=True)
    bar = track(
        records,
        "Reviewing",
        total=contents.games,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    for number, record in enumerate(bar, 1):
        names = _told_apart(seat_names(record.rules, record.agents))
        seats = _seats_of(player, record.agents)
        for verdict in review_record(record, coaches[record.rules], seats=seats, seed=seed):
            losses[names[verdict.view.seat]].add(verdict)
            if looks_worse(verdict):
                worst.append((number, names[verdict.view.seat], verdict))
        worst = heapq.nlargest(top, worst, key=lambda entry: severity(entry[2]))

    skipped = f", {counted(len(damaged), 'damaged line')} skipped" if damaged else ""
    click.echo(f"{counted(contents.games, 'game')}, {counted(contents.hands, 'hand')}{skipped}.")
    _show_costliest(worst)
    if losses:
        _show_losses(dict(sorted(losses.items())))


def _contents_of(records: Iterable[Record]) -> _Contents:
    contents = _Contents()
    for record in records:
        contents.games += 1
        contents.hands += len(record.results)
        contents.rule_sets.add(record.rules)
        contents.tables.add(record.agents)
    return contents


def _show_costliest(worst: list[tuple[int, str, Verdict]]) -> None:
    """Each has the game's number and the mover's name."""
    click.echo("\nThe costliest moves:" if worst else "\nThe coach found no clear mistake.")
    for rank, (number, name, verdict) in enumerate(worst, 1):
        view = verdict.view
        words = verdict_in_words(verdict).replace(". ", "\n     ")
        ends = "ends {} and {}".format(*view.ends) if view.ends else "to lead"
        click.echo(
            f"{rank:>3}. Game {number}, hand {verdict.hand + 1}, turn {len(view.history)}: {name}, {ends}\n"
            f"     holding {bracketed(view.hand)}\n"
            f"     {words}"
        )


def _show_losses(losses: dict[str, Losses]) -> None:
    click.echo("".join(f"\n{name}: {each}" for name, each in losses.items()))
    click.echo("\nPoints lost a decision, beside what built-in agents would lose in the same positions:")
    rows = [
        [name, f"{each.decisions:,}", *(f"{loss:.2f}" for loss in (each.own, *each.built_in.values()))]
        for name, each in losses.items()
    ]
    built_in = next(iter(losses.values())).built_in
    click.echo(table(["Player", "Decisions", "Lost", *built_in], rows))


def _told_apart(names: list[str]) -> list[str]:
    return [f"{name} (seat {seat})" if names.count(name) > 1 else name for seat, name in enumerate(names)]


def _seats_of(player: str | None, names: tuple[str, ...]) -> list[int]:
    return [
        seat
        for seat, name in enumerate(names)
        if player is None or player.strip().lower() in (name.lower(), str(seat))
    ]
