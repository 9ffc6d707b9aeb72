"""`expert` under house rules, for README.md: python benchmarks/house_rules.py rules|sizes|networks"""

import sys
from dataclasses import replace

from players import heading, points, row, won

from dominoes_rl import Rules
from dominoes_rl.agents.networks.policy import WEIGHTS
from dominoes_rl.engine.rules import sides
from dominoes_rl.evaluate import evaluate

SEED = 20_263  # used for nothing else
LATIN = Rules.named("latin", target=200)
DRAW_ONE = Rules(draw_limit=1)


def fair_share(rules: Rules) -> str:
    return f"{1 / sides(rules):.1%}"


def each_rule() -> None:
    heading("Rules", "Fair share", "Won")
    for rules in (
        LATIN,
        DRAW_ONE,
        Rules(draw_limit=2),
        Rules(players=3, draw_limit=1),
        Rules(players=4, draw_limit=1),
        Rules(lead="rotate"),
        Rules(blocked_scoring="opponents"),
        Rules(count="all"),
        Rules(capicua=25),
        replace(LATIN, count="all", capicua=25),
    ):
        score = evaluate(["expert", "heuristic"], rules, matches=4000, seed=SEED).agents[0]
        row(rules, fair_share(rules), won(score))


def hand_sizes() -> None:
    heading("Table", "Fair share", "2 tiles each", "4", "6", "As many as can be dealt")
    for seating in ({"players": 2}, {"players": 3}, {"players": 4}, {"players": 4, "teams": True}):
        for draw in (True, False):
            rules = Rules(**seating, draw=draw)
            sized = [replace(rules, hand_size=size) for size in (2, 4, 6, rules.num_tiles // rules.players)]
            scores = [evaluate(["expert", "heuristic"], each, matches=2400, seed=SEED) for each in sized]
            row(str(rules).replace(" to 100", ""), fair_share(rules), *(won(s.agents[0]) for s in scores))


def networks() -> None:
    heading("Rules", "The network that it began as", "Won against that", "Net points a hand")
    for rules, start in ((LATIN, "teams"), (DRAW_ONE, "draw-2")):
        agents = ["expert", WEIGHTS / f"{start}.safetensors"]
        score = evaluate(agents, rules, matches=8000, seed=SEED).agents[0]
        row(rules, f"`{start}`", won(score), points(score))


if __name__ == "__main__":
    {"rules": each_rule, "sizes": hand_sizes, "networks": networks}[sys.argv[1]]()
