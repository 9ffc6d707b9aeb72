"""The tables in README.md, and the coach's figures: python benchmarks/quiz.py ranking|cost|coach"""

import sys

import numpy as np
from players import SEED, heading, points, row
from scipy.stats import spearmanr

from dominoes_rl import Game
from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate import evaluate, quiz
from dominoes_rl.evaluate.coach import NEGLIGIBLE, ask_coach, load_coach
from dominoes_rl.evaluate.quizzes import FOLDER, STANDARD, read_questions

AGENTS = ["random", "greedy", "easy", "medium", "hard", "heuristic", "expert"]
AGENTS += [f"expert@{temperature}" for temperature in (100, 30, 10, 5, 2)]
CLOSE_PAIRS = [("greedy", "random"), ("hard", "heuristic"), ("expert@5", "expert@7"), ("expert", "expert@2")]
COACHED = 1 / 3  # of the positions


def ranking() -> None:
    results = {name: quiz(name, seed=SEED) for name in AGENTS}
    scores = {name: evaluate([name, "expert"], matches=4000, seed=SEED).agents[0] for name in AGENTS}
    heading("Agent", "Points lost a decision", "Net points a hand against `expert`")
    for name, result in sorted(results.items(), key=lambda item: item[1].loss_per_decision):
        row(
            f"`{name}`",
            _with_reach(result.loss_per_decision, result.loss_per_decision_ci),
            points(scores[name]),
        )
    losses = [-result.loss_per_decision for result in results.values()]
    correlation = spearmanr(losses, [score.points_per_hand for score in scores.values()]).statistic
    print(f"Spearman's rank correlation: {correlation:.3f}")


def cost() -> None:
    """How many decisions of each agent make the interval of a difference as narrow as the difference."""
    heading("Agents", "Gap in the quiz", "Decisions needed", "Gap in matches", "Decisions needed")
    for pair in CLOSE_PAIRS:
        asked = quiz(*pair, seed=SEED)
        played = evaluate(pair, matches=20_000, seed=SEED)
        score = played.agents[0]
        decisions = played.hands * _decisions_a_hand(pair)
        row(
            "`{}` and `{}`".format(*pair),
            _with_reach(-asked.difference, asked.difference_ci),
            _needed(len(asked.verdicts), asked.difference, asked.difference_ci),
            points(score),
            _needed(decisions, score.points_per_hand, score.points_per_hand_ci),
        )


def coach() -> None:
    """How often a move that a coach calls a mistake is, by the quiz, no worse than the one it prefers."""
    heading(
        "Coach", "A mistake is", "Moves called mistakes", "Wrongly", "Found, of those that lose over 5 points"
    )
    questions = read_questions(FOLDER / f"{STANDARD}.jsonl", COACHED)
    for name in ("expert", "search", "master"):
        agent = load_agent(name)
        moves = []
        for view, values, *_ in questions:
            for said in ask_coach(load_coach(view.rules, agent), view, SEED).verdicts:
                is_wrong = values[said.best] <= values[said.played]
                is_costly = max(values.values()) - values[said.played] > 5
                moves.append((said.cost >= NEGLIGIBLE, said.is_mistake, is_wrong, is_costly))
        any_gap, clear_gap, wrong, costly = np.transpose(moves)
        for rule, called in (("Any gap", any_gap), ("A gap beyond its noise", clear_gap)):
            row(f"`{name}`", rule, called.sum(), _share(wrong[called]), _share(called[costly]))


def _decisions_a_hand(pair: tuple[str, str], hands: int = 500) -> float:
    agents = list(map(load_agent, pair))
    rng = np.random.default_rng(SEED)
    decisions = 0
    for hand in range(hands):
        game = Game(seed=SEED + hand)
        while not game.results:
            decisions += len(game.legal_actions) > 1
            game.play(agents[game.seat].act(game.view(game.seat), rng))
    return decisions / hands / 2


def _with_reach(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.2f} ± {(interval[1] - interval[0]) / 2:.2f}"


def _needed(decisions: float, gap: float, interval: tuple[float, float]) -> str:
    return f"{float(f'{decisions * ((interval[1] - interval[0]) / 2 / gap) ** 2:.2g}'):,.0f}"


def _share(flags: np.ndarray) -> str:
    return f"{flags.mean():.1%} ± {196 * flags.std() / len(flags) ** 0.5:.1f}"


if __name__ == "__main__":
    {"ranking": ranking, "cost": cost, "coach": coach}[sys.argv[1]]()
