"""`dominoes-rl evaluate`."""

import json
from pathlib import Path
from typing import Any

import click

from dominoes_rl.cli.measuring import measuring_options, progress_bar
from dominoes_rl.cli.options import SEED, Count, rule_options


@click.command()
@click.argument("agents", nargs=-1, required=True)
@click.option("--matches", type=Count(), help="Matches to play (1,000).")
@click.option("--hands", type=Count(), help="Play this many single hands instead.")
@click.option("--seed", type=SEED, default=0, help="Fixes the deals and the agents' random numbers.")
@click.option(
    "--luck", is_flag=True, help="Add net points with the luck taken out: fewer hands, more time each."
)
@click.option("--timing", is_flag=True, help="Add each agent's mean time for a real decision.")
@click.option(
    "--record", type=click.Path(dir_okay=False, path_type=Path), help="Write the games to a new file."
)
@click.option(
    "--sequential",
    is_flag=True,
    help='Stop once "the first agent is better" is settled. The next three imply it.',
)
@click.option(
    "--margin", type=float, help="The least lead that matters (0.02 of matches; 0.5 points a hand)."
)
@click.option("--alpha", type=float, help="The chance of calling an equal agent better (0.05).")
@click.option("--beta", type=float, help="The chance of missing a lead of the margin (0.05).")
@measuring_options
@rule_options
def evaluate(agents: tuple[str, ...], rules: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Play agents against each other, and report with 95% intervals.

    An agent is a built-in name, a weights file, a run folder or my_bot.py:MyBot. Name one for each seat,
    or two: the first then plays a table of the second, or one team the other.
    """
    from dominoes_rl import Rules
    from dominoes_rl.evaluate import SequentialTest, evaluate

    test = {name: value for name in ("margin", "alpha", "beta") if (value := options.pop(name)) is not None}
    options["sequential"] = SequentialTest(**test) if test or options["sequential"] else None
    if len(agents) in (3, 4):
        rules.setdefault("players", len(agents))
    with progress_bar("Playing") as progress:
        result = evaluate(agents, Rules(**rules), progress=progress, **options)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)
