"""What a hand's result is worth to someone who wants to win the match.

A side that is `x` typical hands from the target needs about 1 + Poisson(x) more wins, and the square root of
such a count has nearly constant spread. So its strength is exp(-1.72 sqrt(x + 0.55)), and its chance of
winning the match is its share of all strengths. The two constants make that agree with a race between equal
players.
"""

import functools
import math

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.features import FAR
from dominoes_rl.agents.rule_bots import RuleBot
from dominoes_rl.engine import Rules
from dominoes_rl.engine.play import play, start_match
from dominoes_rl.engine.table import NOBODY, Table, new_tables, num_sides, same_side


@functools.cache
def typical_points(rules: Rules) -> float:
    """The mean score of a hand under these rules, between `heuristic` bots."""
    return max(_mean_points(new_tables(rules), *RuleBot("heuristic").compile(rules)), 1.0)


@kernel
def match_gain(table: Table, before: np.ndarray, seat: int, match_winner: int, typical: float) -> float:
    """How far a seat's chance of the match rose as the scores went from `before` to the table's.

    It is measured against what is at stake, so that winning a typical hand is worth about 1 at any score.
    """
    was = _chance(table, before, before, seat, typical)
    now = (
        _chance(table, before, table.scores, seat, typical)
        if match_winner == NOBODY
        else same_side(table, seat, match_winner)
    )
    hands_to_go = 0.0
    for other in range(table.players):
        hands_to_go += min(table.target - before[other], FAR) / typical / table.players
    stake = 1.5 * (was * (1 - was) + 0.03) / math.sqrt(1 + 4 * hands_to_go)
    return (now - was) / stake


@kernel
def match_chance(table: Table, seat: int, typical: float) -> float:
    """A seat's chance of the match at the table's scores, however far the target is."""
    own = 0.0
    total = 0.0
    for side in range(num_sides(table)):
        if table.scores[side] >= table.target:
            return 1.0 if same_side(table, seat, side) else 0.0
        strength = _strength(table.target - table.scores[side], typical)
        total += strength
        own += strength * same_side(table, seat, side)
    return own / total


@inline
def _strength(to_go: int, typical: float) -> float:
    return math.exp(-1.72 * math.sqrt(to_go / typical + 0.55))


@inline
def _chance(table: Table, before: np.ndarray, after: np.ndarray, seat: int, typical: float) -> float:
    own = 0.0
    total = 0.0
    for side in range(num_sides(table)):
        to_go = max(min(table.target - before[side], FAR) - (after[side] - before[side]), 1)
        strength = _strength(to_go, typical)
        total += strength
        own += strength * same_side(table, seat, side)
    return own / total


@kernel
def _mean_points(tables: np.ndarray, states: np.ndarray, weights: np.ndarray) -> float:
    table = tables[0]
    hands = 2000
    points = 0
    for seed in range(hands):
        start_match(table, seed)
        while not table.over:
            play(table, choose(table, states[0], weights))
        points += table.points
    return points / hands


def typical_hands(rules: Rules) -> float:
    """Roughly how many hands a match takes."""
    return 1 + 1.5 * rules.target / typical_points(rules)
