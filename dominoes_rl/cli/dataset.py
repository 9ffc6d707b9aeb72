"""`dominoes-rl dataset`."""

from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import printable
from dominoes_rl._support.shell import plural
from dominoes_rl.cli.options import RESUME, SEED, Count, progress_bar, rule_options
from dominoes_rl.engine.rules import rules_from


@click.command()
@click.option("--positions", type=Count(1, 10**7), default=1000, help="How many rows to write.")
@click.option("--seed", type=SEED, default=0, help="Fixes the positions and their values.")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new file, for JSON lines.")
@click.option("--samples", type=Count(1, 10**6), default=8000, help="The most play-outs for one position.")
@click.option("--workers", type=Count(1, 256), help="Cores to use (all). The file doesn't depend on it.")
@RESUME
@rule_options
def dataset(rules: dict[str, Any], out: Path, positions: int, **options: Any) -> None:
    """Write prompts, with the value of every legal move, for training a language model."""
    from dominoes_rl.llm.dataset import write_dataset

    with progress_bar("Valuing") as progress:
        write_dataset(out.expanduser(), positions, rules_from(rules), progress=progress, **options)
    click.echo(printable(f"Wrote {positions:,} {plural(positions, 'position')} to {out}."))
