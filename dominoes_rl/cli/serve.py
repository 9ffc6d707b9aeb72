"""`dominoes-rl serve`."""

import click

from dominoes_rl._support.checks import need_extra


@click.command()
@click.argument("agents", nargs=-1)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other computers join.")
@click.option("--open/--no-open", "opens", default=True, help="Open a browser, if started from a terminal.")
def serve(agents: tuple[str, ...], port: int, host: str, opens: bool) -> None:
    """Play against the computer in a browser.

    AGENTS are offered beside the built-in ones: weights files, run folders, my_bot.py:MyBot, or an easier
    version of one, such as expert@30.
    """
    for module in ("fastapi", "uvicorn"):
        need_extra(module, "web")
    from dominoes_rl.web.server import run

    def ready(url: str, is_private: bool) -> None:
        click.echo(f"The table is at {url} (Ctrl-C stops it)")
        if not is_private:
            click.echo("Anyone who can reach this computer can play.")
        if opens and _has_screen():
            _open_browser(url)

    run(host, port, agents, ready)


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
