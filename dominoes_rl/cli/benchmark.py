"""`dominoes-rl benchmark`."""

import json
from typing import Any

import click

from dominoes_rl.cli.measuring import measuring_options, progress_bar


@click.command()
@click.argument("agent")
@click.option("--suite", default="standard-v1", help="The set of opponents, rules and seeds.")
@click.option("--fraction", default=1.0, help="For a slow agent: play only this share of each round.")
@measuring_options
def benchmark(agent: str, as_json: bool, **options: Any) -> None:
    """Score an agent on a fixed suite, comparable between papers."""
    from dominoes_rl.evaluate import benchmark

    with progress_bar("Playing") as progress:
        scorecard = benchmark(agent, progress=progress, **options)
    click.echo(json.dumps(scorecard.to_dict(), indent=2) if as_json else scorecard)
