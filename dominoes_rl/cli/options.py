"""Options that several commands share."""

import contextlib
import functools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import brief, whole_number
from dominoes_rl._support.shell import command_line
from dominoes_rl.engine.rules import OPTIONS, PRESETS, flags_of, preset


class Count(click.ParamType):
    """A whole number, also written as 1e6, 1_000_000 or 1,000,000."""

    name = "count"

    def __init__(self, low: int = 1, high: int = 10**12) -> None:
        self.low = low
        self.high = high

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = re.sub(r",(?=\d{3}(,|$))", "", str(value))
        try:
            return whole_number("it", int(text) if text.isdecimal() else float(text), self.low, self.high)
        except ValueError:
            self.fail(f"{brief(value)} isn't a whole number from {self.low:,} to {self.high:,}", param, ctx)


SEED = Count(0, 2**63 - 1)
JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
OUT = click.option(
    "--out", type=click.Path(path_type=Path), help="The folder to write.  [default: a new one in runs/]"
)
RESUME = click.option(
    "--resume", is_flag=True, help="Go on from the earlier work that is there, and reuse it."
)
RAY = click.option("--ray", metavar="ADDRESS", help="Spread the work over the Ray cluster at HOST:PORT.")
UNCONFINED = click.option(
    "--unconfined", is_flag=True, help="Let hand-ins do whatever you can, as in a container of their own."
)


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


@contextlib.contextmanager
def resumable(out: Path) -> Iterator[None]:
    """After Ctrl-C, say how to go on."""
    try:
        yield
    except KeyboardInterrupt as error:
        error.add_note(f"To go on, repeat the command with --out {command_line(out)} --resume")
        raise


def print_result(result: Any, as_json: bool) -> None:
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)


def pop_given(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Take these options out, and return those that the user gave."""
    taken = {name: options.pop(name) for name in names}
    return {name: value for name, value in taken.items() if value is not None}


def rule_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --rules and a flag for each `Rules` field. The command gets what they set, as the dict `rules`."""

    @functools.wraps(command)
    def with_rules(named_rules: str | None, **options: Any) -> Any:
        rules = {} if named_rules is None else preset(named_rules)
        rules |= pop_given(options, OPTIONS)
        if rules.get("teams"):
            rules.setdefault("players", 4)
        return command(rules=rules, **options)

    for name, option in reversed(OPTIONS.items()):
        flags = flags_of(name)
        kind: dict[str, Any] = {"metavar": "|".join(option.choices)} if option.choices else {"type": int}
        settings = kind if len(flags) == 1 else {}
        add_flag = click.option("/".join(flags), name, default=None, help=option.help, **settings)
        with_rules = add_flag(with_rules)
    help = "Start from the rules of this name. The flags below change them."
    return click.option("--rules", "named_rules", metavar="|".join(PRESETS), help=help)(with_rules)
