"""`dominoes-rl move`."""

import contextlib
import json
import sys
from typing import Any

import click

from dominoes_rl.cli.options import SEED, rule_options


@click.command()
@click.argument("agent")
@click.option("--values", is_flag=True, help="Add each legal move's expected net points to the replies.")
@click.option("--beliefs", is_flag=True, help="Add the chances of where each unseen tile is.")
@click.option("--seed", type=SEED, default=0, help="Fixes the agent's random numbers.")
@rule_options
def move(agent: str, seed: int, rules: dict[str, Any], **extras: bool) -> None:
    """Choose moves for another program, a line of JSON each way.

    It answers each line of standard input with a line that has "move" or "error", until the input ends.
    The rule flags give the rules of requests that leave them out. For example:

    \b
    {"seat": 1, "hand": ["6-4", "6-1", "3-2", "5-0", "4-4", "2-1", "3-0"], "moves": [[0, "6-6"]]}
    """
    from dominoes_rl.agents import load_agent
    from dominoes_rl.agents.answering import Answerer, lines_of
    from dominoes_rl.engine.rules import rules_from

    rules_from(rules)
    replies = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # what an agent prints must not be taken for a reply
        answerer = Answerer(load_agent(agent), rules, extras, seed)
        for line in lines_of(sys.stdin.buffer):
            print(json.dumps(answerer.reply(line)), file=replies, flush=True)
