import numpy as np

from dominoes_rl import Game, Rules

TABLES = [
    Rules(),
    Rules(draw=False),
    Rules(players=3, reserve=2, lead="winner", target=60),
    Rules(players=3, draw=False, blocked_scoring="total", target=40),
    Rules(players=4, target=70),
    Rules(players=4, draw=False, lead="winner", target=50),
    Rules(players=4, teams=True, target=50),
    Rules(players=4, teams=True, draw=False, target=50),
    Rules.named("latin", capicua=25, target=60),
    Rules(draw_limit=1, count="all", target=40),
    Rules(players=3, hand_size=6, draw_limit=2, lead="rotate", target=50),
]
OTHER_SETS = [
    Rules(max_pip=2, hand_size=2, target=10),
    Rules(max_pip=3, players=4, hand_size=2, target=10),
    Rules(max_pip=9, hand_size=27, lead="winner", target=60),
    Rules(max_pip=9, players=4, teams=True, target=60),
]


def positions(rules, seed, agent=None):
    """The game before each action of a match, played at random unless an agent is given."""
    game, rng = Game(rules, seed=seed), np.random.default_rng(seed)
    while game.winner is None:
        yield game
        game.play(agent.act(game.view(game.seat), rng) if agent else rng.choice(game.legal_actions))


def decisions(rules, seed, agent=None):
    return (game for game in positions(rules, seed, agent) if len(game.legal_actions) > 1)


def deal_for(*hands, first=()):
    """A double-six deal with these hands, and a boneyard that starts with `first`."""
    placed = {*first, *(tile for hand in hands for tile in hand)}
    rest = [(high, low) for high in range(7) for low in range(high + 1) if (high, low) not in placed]
    return {"hands": list(hands), "boneyard": [*first, *rest]}
