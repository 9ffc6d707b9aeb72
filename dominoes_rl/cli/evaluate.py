import json
from typing import Any

import click

from dominoes_rl.cli.measuring import measuring_options, progress_bar
from dominoes_rl.cli.options import SEED, Count, rule_options


@click.command()
@click.argument("agents", nargs=-1, required=True)
@click.option("--matches", type=Count(), help="Matches to play (1,000).")
@click.option("--hands", type=Count(), help="Play this many single hands instead.")
@click.option("--seed", type=SEED, default=0, help="Fixes the deals and the agents' random numbers.")
@click.option("--timing", is_flag=True, help="Add each agent's mean time for a real decision.")
@measuring_options
@rule_options
def evaluate(agents: tuple[str, ...], rules: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Play agents against each other, and report with 95% intervals.

    An agent is a built-in name, a weights file, a run folder or my_bot.py:MyBot. Name one for each seat,
    or two: the first then plays a table of the second, or one team the other.
    """
    from dominoes_rl import Rules
    from dominoes_rl.evaluate import evaluate

    if len(agents) in (3, 4):
        rules.setdefault("players", len(agents))
    with progress_bar("Playing") as progress:
        result = evaluate(agents, Rules(**rules), progress=progress, **options)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)
