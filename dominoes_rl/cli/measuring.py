"""What the commands that measure agents share: their options and their progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from dominoes_rl.cli.options import Count

Command = Callable[..., Any]
RAY = click.option("--ray", metavar="ADDRESS", help="Spread the work over the Ray cluster at HOST:PORT.")


def measuring_options(command: Command) -> Command:
    options = [
        click.option("--workers", type=Count(1, 256), help="Cores to use (all). Results don't depend on it."),
        RAY,
        click.option("--time-limit", default=60.0, help="Seconds that an agent may take over one action."),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], object] | None]:
    """A bar on stderr, if a person is watching it. Ray's notices go there too: stdout is for the result."""
    with contextlib.redirect_stdout(sys.stderr):
        if not sys.stderr.isatty():
            yield None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
