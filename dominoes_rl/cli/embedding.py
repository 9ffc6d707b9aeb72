"""The commands that put an agent into another program: `move` and `compile-ahead`."""

import contextlib
import json
import sys
from typing import TYPE_CHECKING, Any

import click

from dominoes_rl._support.checks import printable
from dominoes_rl.cli.options import SEED, rule_options

if TYPE_CHECKING:
    from dominoes_rl.engine import Rules, View

SAMPLE_HANDS = 40  # of random play; in Draw for two, several of so many empty the boneyard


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
    from dominoes_rl.agents.requests import Answerer, lines_of
    from dominoes_rl.engine.rules import rules_from

    rules_from(rules)
    replies = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # what an agent prints must not be taken for a reply
        answerer = Answerer(agent, rules, extras, seed)
        for line in lines_of(sys.stdin.buffer):
            print(json.dumps(answerer.reply(line)), file=replies, flush=True)


@click.command("compile-ahead")
@click.argument("agents", nargs=-1, required=True, metavar="AGENT...")
@rule_options
def compile_ahead(agents: tuple[str, ...], rules: dict[str, Any]) -> None:
    """Compile now what these agents need, so that no player waits for it.

    It serves both dominoes-rl move and programs in Python. Run it once after installing, as in an image's
    build, with the rule flags of your game. The code is kept in NUMBA_CACHE_DIR, if that is set.
    """
    import numpy as np

    from dominoes_rl.agents import Beliefs
    from dominoes_rl.agents.seats import Seats
    from dominoes_rl.engine.rules import rules_from

    played = rules_from(rules)
    loaded = {name: Seats(name, played) for name in agents}
    views = _every_kind_of_view(played)
    rng = np.random.default_rng(0)
    for view in views:
        Beliefs(view).sample(rng)
    for name, seats in loaded.items():
        seats.one_at_a_time()
        for view in views:
            seats.start(0, [view.seat])
            seats.ask(view, rng)
            if callable(getattr(seats.agent, "explain", None)):
                seats.explain(view, rng)
        click.echo(printable(f"{name} is ready to play {played}."))


def _every_kind_of_view(rules: "Rules") -> list["View"]:
    """Positions that between them reach every kernel, built as another program builds them.

    A search takes one way early in a hand, another late in it, and a third where it can solve the rest.
    """
    import numpy as np

    from dominoes_rl.engine import Game, View
    from dominoes_rl.notation.messages import position_of
    from dominoes_rl.render.line import line_of

    rng = np.random.default_rng(0)
    views = []
    for seed in range(SAMPLE_HANDS):
        game = Game(rules, seed)
        while not game.results:
            views.append(game.view(game.seat))
            game.play(int(rng.choice(game.legal_actions)))
    decisions = [view for view in views if len(view.legal_actions) > 1] or views
    early = decisions[0]
    late = max(decisions, key=lambda view: len(view.history))
    emptiest = min(decisions, key=lambda view: (view.boneyard_size, sum(view.hand_sizes)))
    forced = min(views, key=lambda view: len(view.legal_actions))
    line = [(tile.left, tile.right) for tile in line_of(early.history, rules)]
    from_line = View.from_line(rules, early.seat, early.hand, line, early.hand_sizes)
    return [
        from_line,
        *(View.from_moves(rules, **position_of(view)) for view in (early, late, emptiest, forced)),
    ]
