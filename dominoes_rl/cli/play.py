"""The commands for people who play: `play`, `serve` and `review`."""

from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import InputError, need_extra
from dominoes_rl.cli.options import SEED, Count, rule_options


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

    from dominoes_rl.agents.seats import Seats
    from dominoes_rl.engine import Game, Rules
    from dominoes_rl.evaluate.coach import load_coach, plays
    from dominoes_rl.play.terminal import TerminalMatch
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
    agents = {name: Seats(name, played) for name in names}
    saver = None if record is None else RecordSaver(record)
    seed = secrets.randbelow(10**9) if seed is None else seed
    match = TerminalMatch(Game(played, seed), seed, names, agents, load_coach(played, coach), hints, saver)
    match.play_match()


@click.command()
@click.argument("agents", nargs=-1)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other computers join.")
@click.option("--open/--no-open", "opens", default=True, help="Open a browser, if started from a terminal.")
@click.option(
    "--time-limit", default=60.0, help="Seconds that an agent of your own may take over one action."
)
@click.option(
    "--store",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The SQLite file that keeps games across restarts.  [default: in your data folder]",
)
@click.option("--no-store", is_flag=True, help="Keep games only in memory, until the server stops.")
def serve(
    agents: tuple[str, ...],
    port: int,
    host: str,
    opens: bool,
    time_limit: float,
    store: Path | None,
    no_store: bool,
) -> None:
    """Play against the computer in a browser.

    AGENTS are offered beside the built-in ones: weights files, run folders, my_bot.py:MyBot, or one at a
    temperature, such as expert@30.
    """
    if store and no_store:
        raise InputError("give --store or --no-store, not both")
    for module in ("fastapi", "uvicorn", "platformdirs"):
        need_extra(module, "web")
    from dominoes_rl.play.web.server import Options, run

    def ready(url: str, is_private: bool) -> None:
        click.echo(f"The table is at {url} (Ctrl-C stops it)")
        if not is_private:
            click.echo("Anyone who can reach this computer can play.")
        if opens and _has_screen():
            _open_browser(url)

    run(host, port, Options(agents, time_limit, not no_store, store), ready)


def _has_screen() -> bool:
    """Without one, Python would start a text browser in the server's own terminal."""
    import os
    import sys

    desktop = sys.platform in ("win32", "darwin") or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    return sys.stdout.isatty() and bool(desktop)


def _open_browser(url: str) -> None:
    import threading
    import webbrowser

    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block


@click.command()
@click.argument("file")
@click.option("--top", type=Count(1, 10_000), default=10, help="How many moves to list.")
@click.option("--player", metavar="NAME|SEAT", help="Review only this player's moves.")
@click.option("--coach", metavar="AGENT", help="search, expert or master (master where it knows the rules).")
@click.option("--seed", type=SEED, default=0, help="For a coach that samples deals.")
def review(file: str, top: int, player: str | None, coach: str | None, seed: int) -> None:
    """List the costliest moves in a file of game records."""
    from dominoes_rl.play.review import review_file

    review_file(file, top, player, coach, seed)
