"""The compiled halves of search: weighing guessed deals, and playing them out. Neither sees the real deal."""

import math

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.choose import choose, score_moves
from dominoes_rl.agents.compiled.state import Mind
from dominoes_rl.agents.search.match_odds import match_gain
from dominoes_rl.engine.chance import shuffle
from dominoes_rl.engine.play import forced_action, play
from dominoes_rl.engine.public import note_action, note_deal
from dominoes_rl.engine.table import NOTHING, Table, draw_action


@kernel
def weigh(
    tables: np.ndarray, minds: np.ndarray, weights: np.ndarray, history: np.ndarray, shuffles: np.ndarray,
    owners: np.ndarray, since: np.ndarray, temperature: float, doubt: float, out: np.ndarray,
) -> None:  # fmt: skip
    """For each shuffle, the chance that the other seats would have made the choices they made.

    They are taken to play like this mind at `temperature`, except at random with probability `doubt`.
    `tables[0]` is the position, and `tables[1]` is scratch.
    """
    now, then, mind = tables[0], tables[1], minds[0]
    tables[1] = now
    for sample in range(len(shuffles)):
        out[sample] = 1.0
        note_deal(then, now.opening_forced)
        for turn in range(len(history)):
            seat, action = history[turn, 0], history[turn, 1]
            if seat != now.seat and action < draw_action(then) and (turn or not now.opening_forced):
                hand = 0
                for slot in range(len(owners)):
                    hand |= ((owners[slot] == seat) & (since[slot] < turn)) << shuffles[sample, slot]
                then.seat, then.hands[seat] = seat, hand & ~then.line
                if forced_action(then) == NOTHING:
                    score_moves(then, mind, weights)
                    out[sample] *= (1 - doubt) * _chance_of(mind, action, temperature) + doubt / mind.choices
            note_action(then, seat, action)


@inline
def _chance_of(mind: Mind, action: int, temperature: float) -> float:
    own = total = 0.0
    for i in range(mind.choices):
        own = mind.scores[i] if mind.actions[i] == action else own
    for i in range(mind.choices):
        total += math.exp(min((mind.scores[i] - own) / temperature, 50.0))
    return 1 / total


@kernel
def roll_out(
    tables: np.ndarray, minds: np.ndarray, weights: np.ndarray, shuffles: np.ndarray, owners: np.ndarray,
    actions: np.ndarray, typical: float, out: np.ndarray,
) -> None:  # fmt: skip
    """`out[sample, move]` gets the mover's `match_gain` when this mind plays out the hand for all.

    All moves meet the same tiles in the same order. `tables[0]` is the position; two more are scratch.
    """
    now, guess, future, mind = tables[0], tables[1], tables[2], minds[0]
    for sample in range(len(shuffles)):
        tables[1] = now
        _lay_out(guess, mind, shuffles[sample], owners)
        for move in range(len(actions)):
            tables[2] = guess
            play(future, actions[move])
            while not future.over:
                play(future, choose(future, mind, weights))
            out[sample, move] = match_gain(future, now.scores, now.seat, future.match_winner, typical)


@inline
def _lay_out(table: Table, mind: Mind, tiles: np.ndarray, owners: np.ndarray) -> None:
    for slot in range(len(owners)):
        if owners[slot] < table.players:
            table.hands[owners[slot]] |= 1 << tiles[slot] & ~table.line
        else:  # the boneyard's slots come last, as in the stock
            table.stock[table.tiles - len(owners) + slot] = tiles[slot]
    shuffle(mind, table.stock, table.tiles - table.boneyard, table.tiles)
