"""From a move's value to what a person wants to know: its net points, and its chance of the match.

A value is a scaled change in the chance of winning the match, so near the target it is far from the points.
Quick play-outs show how points and chance vary with the value in this position. Each is then read off that
line at the coach's own value, which is the method of control variates.
"""

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.agents.guesses import GUIDE, GuessedDeals, Guesses, lay_out
from dominoes_rl.agents.rule_bots import RuleBot
from dominoes_rl.agents.search.match_odds import match_chance, match_gain, typical_points
from dominoes_rl.engine import View
from dominoes_rl.engine.play import play
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.scoring import net_for

DEALS = 300
TEMPERATURE = 1.0  # so that the play-outs also meet results that `heuristic` would miss


def points_and_chances(view: View, values: np.ndarray, exact: bool) -> tuple[np.ndarray, np.ndarray]:
    """For the legal moves, which have these values. `exact` ones are points already."""
    typical = typical_points(view.rules)
    if exact:
        after = [_chance_after(table_from_view(view), int(value), typical) for value in values]
        return values, np.array(after)
    guesses = Guesses(view, RuleBot("heuristic"), np.random.default_rng(0))
    guesses.agents.states["temperature"] = TEMPERATURE
    actions = np.array(view.legal_actions)
    outcomes = np.empty((3, DEALS, len(values)))
    _play_to_the_end(guesses.sample(DEALS, DEALS)[0], guesses.agents, actions, typical, outcomes)
    gains, points, chances = outcomes
    # Each move has its own line for points, since one that risks more needs more points for the same value.
    points_at = points.mean(axis=0) + _slope(gains, points) * (values - gains.mean(axis=0))
    chances_at = chances.mean() + _slope(gains, chances) * (values - gains.mean())
    return points_at.clip(points.min(), points.max()), chances_at.clip(0, 1)


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    return float(((x - x.mean()) * y).mean() / (x.var() + 1e-9))


@kernel
def _play_to_the_end(
    deals: GuessedDeals, agents: CompiledAgents, actions: np.ndarray, typical: float, out: np.ndarray
) -> None:
    """`out[:, deal, move]` gets the mover's value, net points and chance of the match."""
    tables = deals.tables
    state = agents.states[GUIDE]
    now = tables[0]
    guess = tables[1]
    end = tables[2]
    for deal in range(len(deals.shuffles)):
        tables[1] = now
        lay_out(guess, state, deals.shuffles[deal], deals.owners)
        for move in range(len(actions)):
            tables[2] = guess
            play(end, actions[move])
            while not end.over:
                play(end, choose(end, state, agents.weights))
            out[0, deal, move] = typical * match_gain(end, now.scores, now.seat, end.match_winner, typical)
            out[1, deal, move] = net_for(end, now.seat, end.hand_winner, 1) * end.points
            out[2, deal, move] = match_chance(end, now.seat, typical)


@kernel
def _chance_after(tables: np.ndarray, points: int, typical: float) -> float:
    """For the mover of two players, if the hand gives it these net points."""
    table = tables[0]
    table.scores[table.seat if points > 0 else 1 - table.seat] += abs(points)
    return match_chance(table, table.seat, typical)
