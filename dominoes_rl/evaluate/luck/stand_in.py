"""The stand-in that plays out hands for the luck estimate: it weighs a few traits of each move by its habits.

It shares no code with the bots, so that tuning them never moves an adjusted figure. Any habits give an
unbiased estimate, and habits like the real agent's give a narrow one.
"""

import math

import numpy as np

from dominoes_rl._support.compiler.bits import count, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.engine.chance import uniform
from dominoes_rl.engine.play import MAX_CHOICES, forced_action, legal_actions, play
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOTHING, Table, drawable, other_end, placement, seat_after, unseen_by
from dominoes_rl.engine.tiles import SUIT, bit, dots

TRAITS = 24


class StandIn(Struct):
    """A simple player for every seat, and the decision that it is making."""

    rng: int = field("i8")  # the state of its random numbers
    habits: np.ndarray = field("f4", MAX_PLAYERS, TRAITS)  # how much each seat likes each trait of a move
    choices: int = field("i8")  # how many legal moves there are
    actions: np.ndarray = field("i8", MAX_CHOICES)  # those moves, in ascending order
    traits: np.ndarray = field("f4", MAX_CHOICES, TRAITS)  # the numbers that describe each of them
    odds: np.ndarray = field("f4", MAX_CHOICES)  # the running total of their unnormalised probabilities


@kernel
def play_out(table: Table, stand_in: StandIn) -> None:
    """Finish the hand, with the table's own random numbers."""
    while not table.over:
        action = forced_action(table)
        if action == NOTHING:
            weigh_moves(table, stand_in)
            action = pick(stand_in, uniform(table))
        play(table, action)


@kernel
def weigh_moves(table: Table, stand_in: StandIn) -> None:
    """Give each of the mover's tiles its traits, and its odds by a softmax."""
    stand_in.choices = legal_actions(table, stand_in.actions)
    best = -math.inf
    for i in range(stand_in.choices):
        _describe(table, stand_in.actions[i], stand_in.traits[i])
        logit = np.float32(0)
        for trait in range(TRAITS):
            logit += stand_in.habits[table.seat, trait] * stand_in.traits[i, trait]
        stand_in.odds[i], best = logit, max(best, float(logit))
    total = np.float32(0)
    for i in range(stand_in.choices):
        total += math.exp(np.float32(stand_in.odds[i] - best))
        stand_in.odds[i] = total


@inline
def pick(stand_in: StandIn, roll: float) -> int:
    """The action that a roll between 0 and 1 falls on."""
    passed, mark = 0, roll * stand_in.odds[stand_in.choices - 1]
    for i in range(stand_in.choices - 1):
        passed += stand_in.odds[i] < mark
    return stand_in.actions[passed]


@inline
def _describe(table: Table, action: int, out: np.ndarray) -> None:
    """Like an agent, it reads only the mover's hand and what is public."""
    matched, opened = placement(table, action)
    other = other_end(table, matched)
    kept, unseen = table.hands[table.seat] ^ bit(matched, opened), unseen_by(table, table.seat)
    fits, rival = SUIT[opened] | SUIT[other], seat_after(table, table.seat, 1)
    kept_fitting, unseen_fitting = count(kept & fits), count(unseen & fits)
    stuck = _chance_of_none(table, rival, unseen, opened) * _chance_of_none(table, rival, unseen, other)
    lead_in_a_block = 0.0
    if kept_fitting + unseen_fitting == 0:
        rival_dots = (table.sizes[rival] + drawable(table)) * dots(unseen) / count(unseen)
        lead_in_a_block = rival_dots - dots(kept)
    hurry = 3 / table.sizes[table.seat]
    traits = (
        # The tile.
        matched + opened,
        (matched + opened) / table.sizes[rival],  # weight matters more when the hand is about to end
        matched == opened,
        opened == other,
        # What the mover keeps.
        min(kept_fitting, 2),
        (kept_fitting > 0) * hurry,
        4 * kept_fitting / (1 + kept_fitting + unseen_fitting),
        count(kept & SUIT[matched]),
        count(kept & SUIT[opened]),
        count(kept & SUIT[other]),
        kept & SUIT[matched] != 0,
        kept & SUIT[opened] != 0,
        kept & SUIT[other] != 0,
        kept & bit(matched, matched) & ~fits != 0,  # a double is stranded
        kept & (bit(opened, opened) | bit(other, other)) != 0,  # a double can go next
        # What the next seat faces.
        count(unseen & SUIT[matched]),
        count(unseen & SUIT[opened]),
        unseen_fitting,
        3 / (1 + unseen_fitting),
        table.opened[rival, opened] + table.opened[rival, other] * (other != opened),
        stuck,
        stuck * hurry,
        stuck * drawable(table) / (1 + unseen_fitting),  # about how many tiles it will draw
        lead_in_a_block / 10,
    )
    write_floats(out, 0, traits)


@inline
def _chance_of_none(table: Table, seat: int, unseen: int, number: int) -> float:
    """Roughly: each tile that could show the number misses it independently."""
    could_hold = min(table.could_hold[seat, number], 7)
    return _MISSES[count(unseen), count(unseen & SUIT[number]), could_hold]


_UNSEEN, _SUIT, _HELD = np.ogrid[:56, :11, :8]
_MISSES = ((1 - _SUIT / np.maximum(_UNSEEN, 1)).clip(0) ** _HELD).astype(np.float32)
