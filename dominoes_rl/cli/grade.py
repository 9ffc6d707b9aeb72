"""`dominoes-rl grade`."""

from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import printable
from dominoes_rl._support.output import folder_for
from dominoes_rl.cli.options import (
    JSON,
    OUT,
    RESUME,
    SEED,
    UNCONFINED,
    Count,
    print_result,
    progress_bar,
    resumable,
    rule_options,
)
from dominoes_rl.engine.rules import rules_from


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--against",
    "opponents",
    metavar="AGENT",
    multiple=True,
    default=["greedy", "heuristic"],
    help="An opponent. Repeat it for several.",
)
@click.option("--matches", type=Count(), default=1000, help="For each hand-in, shared among the opponents.")
@click.option(
    "--level",
    "levels",
    nargs=3,
    metavar="MARK AGENT RATE",
    multiple=True,
    help="What earns a mark, as in: B greedy 70%. Repeat it, from the lowest up.",
)
@click.option("--seed", type=SEED, help="Fixes the deals.  [default: a random one, which --resume keeps]")
@OUT
@RESUME
@click.option("--workers", type=Count(1, 256), help="Hand-ins that play at once (one for each core).")
@click.option("--time-limit", default=10.0, help="Seconds that an agent may take over one action.")
@click.option("--minutes", default=10.0, help="How long a hand-in's matches may take, and so may its cells.")
@click.option(
    "--load-limit", default=120.0, help="Seconds that a script, or one cell of a notebook, may take."
)
@click.option("--memory", type=Count(), default=4096, help="Megabytes that a hand-in may use.")
@click.option(
    "--agent",
    metavar="NAME",
    multiple=True,
    help="The file, class or variable that counts where a hand-in has several.",
)
@click.option("--single", is_flag=True, help="All of FOLDER is one hand-in, as when you check your own.")
@click.option("--dry-run", is_flag=True, help="List who was found and what would play, and run nothing.")
@UNCONFINED
@JSON
@rule_options
def grade(folder: Path, rules: dict[str, Any], as_json: bool, out: Path | None, **options: Any) -> None:
    """Grade a class's agents.

    FOLDER is a download from Moodle, Canvas or Gradescope, zipped or not, or has a file or folder for each
    student. Each hand-in plays the same opponents on the same deals. This writes grades.csv, a leaderboard
    and a page for each student. With --resume, it plays only what has changed.

    Each hand-in runs in a process of its own, which Linux confines to a copy of its folder. On other systems,
    a class is graded only with --unconfined.
    """
    from dominoes_rl.evaluate import grade

    out = folder_for(out, options["resume"], "grades")
    with resumable(out), progress_bar("Grading") as progress:
        book = grade(folder, rules=rules_from(rules), out=out, progress=progress, **options)
    print_result(book, as_json)
    if not options["dry_run"]:
        click.echo(
            printable(f"\nGradebook: {out / 'grades.csv'}\nPages: {out / 'leaderboard.html'}"), err=True
        )
