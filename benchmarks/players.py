"""The tables of players in README.md.

python benchmarks/players.py ladder|times|temperatures|tables|ingredients
python benchmarks/players.py unmodelled|guided RUNS [GAME ...]
"""

import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.engine.rules import sides
from dominoes_rl.evaluate import Score, evaluate

SEED = 20_261  # used for nothing else
GAMES = {"Draw": Rules(), "Block": Rules(draw=False), "Teams": Rules(players=4, teams=True)}
# For each game: the run folder of a rival, its decisions of training, and the matches that `master` plays.
RIVALS = {"Draw": ("demo", 14_000_000, 600), "Teams": ("teams", 8_000_000, 160)}
GUIDED_MATCHES = 400


def won(score: Score) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(score.match_win_rate, *score.match_win_rate_ci)


def points(score: Score) -> str:
    low, high = score.points_per_hand_ci
    return f"{score.points_per_hand:+.2f} ± {(high - low) / 2:.2f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))


def ladder(*only: str) -> None:
    heading("Agent", "Against", "Game", "Matches", "Won", "Net points a hand")
    rungs = [
        ("greedy", "random", "Draw", 20_000),
        ("heuristic", "greedy", "Draw", 20_000),
        ("expert", "heuristic", "Draw", 20_000),
        ("search", "heuristic", "Draw", 300),
        ("search", "expert", "Draw", 2000),
        ("master", "heuristic", "Draw", 300),
        ("master", "expert", "Draw", 2000),
        ("master", "expert", "Block", 200),
        ("master", "expert", "Teams", 200),
    ]
    for agent, rival, game, matches in rungs:
        if not only or agent in only or game in only:
            score = evaluate([agent, rival], GAMES[game], matches=matches, seed=SEED).agents[0]
            row(f"`{agent}`", f"`{rival}`", game, f"{matches:,}", won(score), points(score))


def trained_rival(runs: str, game: str) -> str:
    """A run with the default settings and seed, which isn't `expert`'s. One that is in `runs` is reused."""
    from dominoes_rl.train import load_config, train

    name, steps, _ = RIVALS[game]
    folder = Path(runs, name)
    if not folder.exists():
        train(load_config(steps=steps, rules=GAMES[game]), folder)
    return folder.as_posix()


def unmodelled(runs: str, *games: str) -> None:
    """`master` against a policy that none of its opponent models describes, beside `expert`."""
    heading("Agent", "Game", "The rival's decisions of training", "Matches", "Won", "Net points a hand")
    for game in games or RIVALS:
        rival = trained_rival(runs, game)
        _, steps, searched = RIVALS[game]
        for agent, matches in (("expert", 10_000), ("master", searched)):
            score = evaluate([agent, rival], GAMES[game], matches=matches, seed=SEED).agents[0]
            row(f"`{agent}`", game, f"{steps:,}", f"{matches:,}", won(score), points(score))


def guided(runs: str, *games: str) -> None:
    """`master(guide=...)` against the policy that guides it."""
    heading("Game", "Matches", "Won against its guide", "Net points a hand")
    for game in games or ["Draw"]:
        guide = trained_rival(runs, game)
        pair = [f"master(guide={guide!r})", guide]
        score = evaluate(pair, GAMES[game], matches=GUIDED_MATCHES, seed=SEED).agents[0]
        row(game, GUIDED_MATCHES, won(score), points(score))


def times(hands: str = "150") -> None:
    """The searchers' time for a decision, on one core."""
    heading("Agent", "Game", "Decisions", "Mean", "Longest")
    for name, game_name in [("search", "Draw"), *(("master", each) for each in GAMES)]:
        agents = [load_agent(name), load_agent("expert")]
        rng = np.random.default_rng(SEED)
        seconds = []
        for hand in range(int(hands)):
            game = Game(GAMES[game_name], seed=SEED + hand)
            while not game.results:
                view = game.view(game.seat)
                began = perf_counter()
                game.play(agents[view.seat % 2].act(view, rng))
                seconds += [perf_counter() - began] * (view.seat % 2 == 0 and len(view.legal_actions) > 1)
        warm = 1000 * np.array(seconds[len(seconds) // 10 :])  # the first ones load kernels
        mean = f"{warm.mean():.1f} ± {1.96 * warm.std() / len(warm) ** 0.5:.1f} ms"
        row(f"`{name}`", game_name, len(warm), mean, f"{warm.max():.0f} ms")


def temperatures() -> None:
    rivals = "heuristic", "greedy"
    heading("Agent", *(f"Won against `{rival}`" for rival in rivals))
    for agent in ("expert@1", "expert@5", "expert@10", "expert@30", "expert@100"):
        scores = (evaluate([agent, rival], matches=4000, seed=SEED).agents[0] for rival in rivals)
        row(f"`{agent}`", *map(won, scores))


def tables() -> None:
    heading("Table", "Fair share", "Standard rules", "Reserve 2, winner leads, total scoring, to 250")
    options = {"reserve": 2, "lead": "winner", "blocked_scoring": "total", "target": 250}
    seatings = [{"players": players, "draw": draw} for draw in (True, False) for players in (2, 3, 4)]
    for seating in [*seatings, {"players": 4, "teams": True}]:
        rules = Rules(**seating)
        scores = [
            evaluate(["expert", "heuristic"], each, matches=matches, seed=SEED).agents[0]
            for each, matches in ((rules, 6000), (Rules(**seating, **options), 2400))
        ]
        row(
            str(rules).replace(" to 100", ""),
            f"{1 / sides(rules):.1%}",
            *map(won, scores),
        )


def ingredients() -> None:
    from dominoes_rl.train import load_config, train

    changes: dict[str, dict[str, Any]] = {
        "Nothing but the seed": {"seed": 1},
        "Playing for points, not for the match": {"objective": "points"},
        "Adam in place of SOAP": {"ppo": {"optimizer": "adam", "learning_rate": 0.004}},
        "Judging the played move by its return alone": {"ppo": {"outcome_weight": 1.0, "trace": 1.0}},
        "No side tasks (values, the next seat's tiles)": {"ppo": {"belief_weight": 0, "value_weight": 0}},
    }
    heading("Change from the default", "Matches won against the default", "Net points a hand")
    with tempfile.TemporaryDirectory() as folder:
        default = train(load_config(steps=1_000_000, threads=1), Path(folder, "default"))
        for number, (name, change) in enumerate(changes.items()):
            changed = train(load_config(steps=1_000_000, threads=1, **change), Path(folder, str(number)))
            score = evaluate([changed, default], matches=10_000, seed=SEED).agents[0]
            row(name, won(score), points(score))
        score = evaluate([load_agent("expert"), default], matches=10_000, seed=SEED).agents[0]
        row("`expert`: larger networks, 64 times the decisions", won(score), points(score))


if __name__ == "__main__":
    functions = ladder, unmodelled, guided, times, temperatures, tables, ingredients
    commands = {each.__name__: each for each in functions}
    commands[sys.argv[1]](*sys.argv[2:])
