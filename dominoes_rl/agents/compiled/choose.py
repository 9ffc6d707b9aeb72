"""How every compiled agent picks a move: score the legal ones, then take the best or sample."""

import math

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.features import describe_move
from dominoes_rl.agents.compiled.forward import forward
from dominoes_rl.agents.compiled.hand_estimates import read_hands
from dominoes_rl.agents.compiled.state import FLAT, GREEDY, HEURISTIC, PER_MOVE, RANDOM, Mind
from dominoes_rl.agents.heuristic import worth
from dominoes_rl.engine.chance import below, uniform
from dominoes_rl.engine.observation import observe
from dominoes_rl.engine.play import forced_action, legal_actions
from dominoes_rl.engine.table import NOTHING, Table, placement


@kernel
def choose(table: Table, mind: Mind, weights: np.ndarray) -> int:
    """The mover's action. Only a real decision uses the mind's random numbers."""
    action = forced_action(table)
    if action != NOTHING:
        return action
    score_moves(table, mind, weights)
    if mind.temperature > 0:
        for i in range(mind.choices):  # the best after Gumbel noise is a sample of the softmax
            mind.scores[i] -= mind.temperature * math.log(-math.log(uniform(mind)))
    best, ties = 0, 1
    for i in range(1, mind.choices):
        if mind.scores[i] > mind.scores[best]:
            best, ties = i, 1
        elif mind.scores[i] == mind.scores[best] and mind.kind <= GREEDY:
            ties += 1
            best = i if below(mind, ties) == 0 else best
    return mind.actions[best]


@kernel
def score_moves(table: Table, mind: Mind, weights: np.ndarray) -> None:
    """Fill `choices`, `actions` and `scores`, for a mover that can lay a tile."""
    mind.choices = legal_actions(table, mind.actions)
    if mind.kind == PER_MOVE:
        _score_by_features(table, mind, weights)
    elif mind.kind == FLAT:
        _score_by_observation(table, mind, weights)
    else:
        for i in range(mind.choices):
            matched, opened = placement(table, mind.actions[i])
            if mind.kind == HEURISTIC:
                mind.scores[i] = worth(table, matched, opened)
            else:
                mind.scores[i] = 0 if mind.kind == RANDOM else matched + opened


@kernel
def _score_by_features(table: Table, mind: Mind, weights: np.ndarray) -> None:
    read_hands(table, mind)
    for i in range(mind.choices):
        describe_move(table, mind, mind.actions[i], mind.layers[0])
        outputs = mind.layers[forward(mind, weights)]
        mind.scores[i], mind.values[i] = outputs[0], outputs[1]


@kernel
def _score_by_observation(table: Table, mind: Mind, weights: np.ndarray) -> None:
    observe(table, table.seat, mind.observation)
    for i in range(mind.widths[0]):
        mind.layers[0, i] = mind.observation[i]
    logits = mind.layers[forward(mind, weights)]
    for i in range(mind.choices):
        mind.scores[i] = logits[mind.actions[i]]
