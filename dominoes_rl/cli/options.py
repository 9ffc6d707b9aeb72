"""Options that several commands share."""

import functools
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import brief, printable, whole_number
from dominoes_rl._support.shell import notice
from dominoes_rl.engine.rules import OPTIONS, PRESETS, flags_of, preset


class Count(click.ParamType):
    """A whole number, also written as 1e6, 1_000_000 or 1,000,000."""

    name = "count"

    def __init__(self, low: int = 1, high: int = 10**12) -> None:
        self.low, self.high = low, high

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = re.sub(r",(?=\d{3}(,|$))", "", str(value))
        try:
            return whole_number("it", int(text) if text.isdecimal() else float(text), self.low, self.high)
        except ValueError:
            self.fail(f"{brief(value)} isn't a whole number from {self.low:,} to {self.high:,}", param, ctx)


SEED = Count(0, 2**63 - 1)
JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")


def print_result(result: Any, as_json: bool) -> None:
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)


def run_folder(out: Path | None, resume: bool, prefix: str = "") -> Path:
    """What --out and --resume point to. Scripts may always pass --resume, so a new folder is allowed."""
    if resume and out is None:
        raise click.UsageError("--resume needs the run folder, as --out DIR")
    if resume and out and not out.exists():
        notice(printable(f"There is no {out} yet, so this run starts from the beginning."))
    return out or Path("runs", time.strftime(f"{prefix}%Y%m%d-%H%M%S"))


def rule_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --rules and a flag for each `Rules` field. The command gets what they set, as the dict `rules`."""

    @functools.wraps(command)
    def with_rules(named_rules: str | None, **options: Any) -> Any:
        rules = {} if named_rules is None else preset(named_rules)
        rules |= {name: value for name in OPTIONS if (value := options.pop(name)) is not None}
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
