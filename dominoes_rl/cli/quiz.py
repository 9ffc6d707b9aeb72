"""`dominoes-rl quiz`."""

import json
from typing import Any

import click

from dominoes_rl.cli.measuring import measuring_options, progress_bar
from dominoes_rl.cli.options import SEED


@click.command()
@click.argument("agent")
@click.argument("other", required=False, metavar="[AGENT]")
@click.option("--versus", metavar="AGENT", help="Another way to name the second agent.")
@click.option("--fraction", default=1.0, help="For a slow agent: ask only this share of the positions.")
@click.option("--seed", type=SEED, default=0, help="Fixes the agents' random numbers.")
@measuring_options
def quiz(agent: str, other: str | None, versus: str | None, as_json: bool, **options: Any) -> None:
    """Measure the points that an agent's moves lose in standard positions.

    Name a second agent to compare the two on the same positions.
    """
    from dominoes_rl.evaluate import quiz

    if other and versus:
        raise click.UsageError("a quiz compares two agents, not three; leave one out")
    with progress_bar("Asking") as progress:
        result = quiz(agent, other or versus, progress=progress, **options)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)
