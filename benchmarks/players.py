"""The tables in docs/players.md: python benchmarks/players.py ladder|temperatures|tables|ingredients"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate import Score, evaluate

SEED = 20_261  # used for nothing else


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
    heading("Agent", "Against", "Matches", "Won", "Net points a hand", "Time a decision")
    rungs = [
        ("greedy", "random", 20_000),
        ("heuristic", "greedy", 20_000),
        ("search", "heuristic", 300),
        ("expert", "heuristic", 20_000),
        ("master", "expert", 400),
    ]
    for agent, rival, matches in rungs:
        if not only or agent in only:
            score = evaluate([agent, rival], matches=matches, seed=SEED, timing=True).agents[0]
            row(
                f"`{agent}`",
                f"`{rival}`",
                f"{matches:,}",
                won(score),
                points(score),
                f"{score.seconds_per_decision * 1000:.3g} ms",
            )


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
            f"{1 / (2 if rules.teams else rules.players):.1%}",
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
    commands = {"ladder": ladder, "temperatures": temperatures, "tables": tables, "ingredients": ingredients}
    commands[sys.argv[1]](*sys.argv[2:])
