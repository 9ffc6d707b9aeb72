"""`dominoes-rl serve`."""

from pathlib import Path

import click

from dominoes_rl._support.checks import InputError, need_extra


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
    from dominoes_rl.web.server import Options, run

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
