"""`dominoes-rl play`."""

from typing import Any

import click

from dominoes_rl._support.checks import InputError
from dominoes_rl.cli.options import SEED, rule_options


@click.command()
@click.argument("opponents", nargs=-1, metavar="[AGENT]...")
@click.option("--hints", is_flag=True, help="Show a hint at every choice, not only when you ask.")
@click.option("--coach", metavar="AGENT", help="search, expert or master (master where it knows the rules).")
@click.option("--record", metavar="FILE", help="Add the game to this file, saved after every hand.")
@click.option("--seed", type=SEED, help="Repeat the deals of an earlier game.")
@rule_options
def play(
    opponents: tuple[str, ...],
    hints: bool,
    coach: str | None,
    record: str | None,
    seed: int | None,
    rules: dict[str, Any],
) -> None:
    """Play a match in the terminal.

    You play expert, unless you name one AGENT for all the other seats or one for each in playing order.
    Try easy, medium or hard, which play as people do, or master, which is the strongest.
    """
    import secrets

    from dominoes_rl.agents import load_agent
    from dominoes_rl.cli.terminal.match import TerminalMatch
    from dominoes_rl.engine import Game, Rules
    from dominoes_rl.evaluate.review.coach import load_coach, plays
    from dominoes_rl.records.file import RecordSaver

    if len(opponents) > 3:
        raise InputError(f"a table seats up to 3 opponents, not {len(opponents)}")
    played = Rules(**{"players": max(len(opponents), 1) + 1, **rules})
    others = played.players - 1
    names = list(opponents or ["expert" if plays("expert", played) else "search"])
    if len(names) not in (1, others):
        raise InputError(
            f"{len(names)} opponents don't fit a table of {played.players}; name one, or one a seat"
        )
    names *= others // len(names)
    agents = [load_agent(name) for name in names]
    saver = None if record is None else RecordSaver(record)
    seed = secrets.randbelow(10**9) if seed is None else seed
    TerminalMatch(
        Game(played, seed), seed, names, agents, load_coach(played, coach), hints, saver
    ).play_match()
