"""Playing a hand out in guessed deals. It never sees the real one."""

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.beliefs.guesses import GuessedDeals
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.state import AgentState, CompiledAgents
from dominoes_rl.agents.search.match_odds import match_gain
from dominoes_rl.engine.chance import shuffle
from dominoes_rl.engine.play import play
from dominoes_rl.engine.table import Table


@kernel
def play_out(
    deals: GuessedDeals, guide: CompiledAgents, actions: np.ndarray, typical: float, out: np.ndarray
) -> None:
    """`out[deal, move]` gets the mover's `match_gain` when the guide plays the rest of the hand for all.

    All moves meet the same tiles in the same order.
    """
    tables, state = deals.tables, guide.states[0]
    now, guess, future = tables[0], tables[1], tables[2]
    for deal in range(len(deals.shuffles)):
        tables[1] = now
        _lay_out(guess, state, deals.shuffles[deal], deals.owners)
        for move in range(len(actions)):
            tables[2] = guess
            play(future, actions[move])
            while not future.over:
                play(future, choose(future, state, guide.weights))
            out[deal, move] = match_gain(future, now.scores, now.seat, future.match_winner, typical)


@inline
def _lay_out(table: Table, state: AgentState, tiles: np.ndarray, owners: np.ndarray) -> None:
    """Put each slot's tile in its owner's hand, unless it has since been laid, or in the boneyard."""
    for slot in range(len(owners)):
        if owners[slot] < table.players:
            table.hands[owners[slot]] |= (1 << tiles[slot]) & ~table.line
        else:  # the boneyard's slots come last, as in the stock
            table.stock[table.tiles - len(owners) + slot] = tiles[slot]
    shuffle(state, table.stock, table.tiles - table.boneyard, table.tiles)
