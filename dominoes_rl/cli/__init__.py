"""The `dominoes-rl` command. Each subcommand is the function of that name in one of the modules here.

Those modules import the rest of the package inside their functions, so that `--help` is instant.
"""

import importlib
import sys
from typing import Any

import click

from dominoes_rl import __version__
from dominoes_rl._support.checks import InputError, printable
from dominoes_rl._support.shell import notice

COMMANDS = {
    "train": "training",
    "evaluate": "measuring",
    "tournament": "measuring",
    "cross-play": "measuring",
    "grade": "grade",
    "benchmark": "measuring",
    "quiz": "measuring",
    "dataset": "dataset",
    "exploit": "training",
    "play": "play",
    "serve": "play",
    "review": "play",
    "move": "embedding",
    "compile-ahead": "embedding",
    "export": "export",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"dominoes_rl.cli.{COMMANDS[cmd_name]}")
        return getattr(module, cmd_name.replace("-", "_"))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(_with_notes(str(error), error)) from error
        except KeyboardInterrupt as error:
            if not hasattr(error, "__notes__"):
                raise
            notice(_with_notes("Stopped.", error))
            raise SystemExit(130) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(_with_notes(f"{where}{error.strerror or error}", error)) from error


def _with_notes(message: str, error: BaseException) -> str:
    """An error's notes say what the stopped work has left behind."""
    return printable("\n".join([message, *getattr(error, "__notes__", ())]))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="dominoes-rl")
def main() -> None:
    """Train, measure and play agents for Draw dominoes."""
    if hasattr(sys.stdout, "reconfigure"):  # a terminal that lacks a character is no reason to stop
        sys.stdout.reconfigure(errors="replace")
