"""What `expert` loses when it is told only the line and the hand sizes, and not the moves."""

import click

from dominoes_rl import Rules, View
from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate import evaluate
from dominoes_rl.evaluate.formatting import percent, signed, table
from dominoes_rl.render.line import line_of

TABLES = {"Standard": Rules(), "Block": Rules(draw=False), "Teams": Rules(players=4, teams=True)}


class LineOnly:
    def __init__(self) -> None:
        self.expert = load_agent("expert")

    def act(self, view: View, rng: object) -> int:
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        line = [(tile.left, tile.right) for tile in line_of(view.history, view.rules)]
        seen = View.from_line(view.rules, view.seat, view.hand, line, view.hand_sizes, view.scores)
        return self.expert.act(seen, rng)


@click.command(help=__doc__)
@click.option("--matches", default=2000)
@click.option("--seed", default=1301)
def main(matches: int, seed: int) -> None:
    rows = []
    for name, rules in TABLES.items():
        mine = evaluate([LineOnly(), "expert"], rules, matches=matches, seed=seed, workers=1).agents[0]
        won = percent(mine.match_win_rate, mine.match_win_rate_ci)
        rows.append([name, won, signed(mine.points_per_hand, mine.points_per_hand_ci)])
    print(table(["Rules", "Matches won", "Net points a hand"], rows, markdown=True))


if __name__ == "__main__":
    main()
