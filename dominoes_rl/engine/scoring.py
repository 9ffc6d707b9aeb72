"""Who wins a hand, and how many points they score.

Every way of scoring is a sum over the seats: the dots left in a seat's hand, times that seat's `weight`.
In a blocked hand of three players who are left with 4, 10 and 15 dots:

    rule                            weights       points
    blocked_scoring="differences"   -2, 1, 1      (10 - 4) + (15 - 4) = 17
    blocked_scoring="total"         -1, 1, 1      10 + 15 - 4 = 21
    blocked_scoring="opponents"      0, 1, 1      10 + 15 = 25
    count="all"                      1, 1, 1      4 + 10 + 15 = 29

The only points that aren't dots are the bonus for a capicua.
"""

from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import exact_inline, inline, kernel
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.table import NOBODY, Table, new_tables, num_sides, partner_of, same_side, seat_after
from dominoes_rl.engine.tiles import dots


@kernel
def score_going_out(table: Table, seat: int) -> None:
    """The seat has laid its last tile."""
    _finish_hand(table, seat, table.capicua if _was_capicua(table, seat) else 0)


@inline
def _was_capicua(table: Table, seat: int) -> bool:
    """Whether the seat's last tile showed both ends: it is no double, and it has left the ends equal."""
    return table.left == table.right and table.last_matched[seat] != table.last_opened[seat]


@kernel
def score_block(table: Table) -> None:
    """Every seat has passed in a row."""
    table.blocked = True
    _finish_hand(table, _winner_of_block(table), 0)


@inline
def _winner_of_block(table: Table) -> int:
    """The seat with the fewest dots, or NOBODY if sides tie for that. Of a team, it is the lighter hand."""
    lightest = 0
    tied = False
    for side in range(1, num_sides(table)):
        gap = _dots_of_side(table, side) - _dots_of_side(table, lightest)
        if gap <= 0:
            lightest = side
            tied = gap == 0
    if tied:
        return NOBODY
    if table.teams and dots(table.hands[partner_of(lightest)]) < dots(table.hands[lightest]):
        return partner_of(lightest)
    return lightest


@inline
def _dots_of_side(table: Table, seat: int) -> int:
    partners_tiles = table.hands[partner_of(seat)] if table.teams else 0
    return dots(table.hands[seat] | partners_tiles)


@inline
def weight(table: Table, seat: int) -> int:
    """How many times the dots left in this seat's hand count toward the winner's points."""
    if table.hand_winner == NOBODY:
        return 0
    if table.all_dots_count or not same_side(table, seat, table.hand_winner):
        return 1
    if table.opponents_scoring or not table.blocked:
        return 0
    # After a block the winning side's own dots come off: once in all, or once for each losing side.
    losing_sides = num_sides(table) - 1
    return -1 if table.total_scoring else -losing_sides


@inline
def _finish_hand(table: Table, winner: int, bonus: int) -> None:
    table.over = True
    table.hands_played += 1
    table.hand_winner = winner
    table.points = bonus
    table.next_leader = _next_leader(table)
    if winner == NOBODY:
        return
    for seat in range(table.players):
        table.points += weight(table, seat) * dots(table.hands[seat])
    for seat in range(table.players):
        if same_side(table, seat, winner):
            table.scores[seat] += table.points
    if table.scores[winner] >= table.target:
        table.match_winner = winner % 2 if table.teams else winner


@inline
def _next_leader(table: Table) -> int:
    if table.lead_rotates:
        return seat_after(table, table.opener, 1)
    return table.hand_winner if table.winner_leads else NOBODY


def net_points(scored: Any, conceded: Any, sides: Any) -> Any:
    """A side's points, less its part of those that the other sides scored. It takes numbers or arrays.

    The losing sides share a loss equally, so that the sides' net points add up to 0.
    """
    return scored - conceded / (sides - 1)


_net_points = exact_inline(net_points)


@exact_inline
def net_for(table: Table, seat: int, winner: int, amount: int) -> float:
    """What a seat nets when the winner's side gains this amount."""
    if same_side(table, seat, winner):
        return _net_points(amount, 0, num_sides(table))
    return _net_points(0, amount, num_sides(table))


@inline
def most_points_at(table: Table) -> int:
    """A bound on what one hand can score: every dot of the set, and a capicua."""
    return table.tiles * (table.numbers - 1) + table.capicua  # a tile's mean dots are the highest number


def most_points(rules: Rules) -> float:
    """The same bound for Python code. It holds for a seat's net points too, both ways."""
    return float(_most_points(new_tables(rules)))


@kernel
def _most_points(tables: np.ndarray) -> int:
    return most_points_at(tables[0])


class Term(NamedTuple):
    """One seat's part of the sum."""

    weight: int
    dots: int


def terms_of(tables: np.ndarray) -> tuple[Term, ...]:
    """The sum that scored a finished hand, a term for each seat, so that it can be shown to people."""
    return tuple(Term(*_term(tables, seat)) for seat in range(tables[0]["players"]))


@kernel
def _term(tables: np.ndarray, seat: int) -> tuple[int, int]:
    return weight(tables[0], seat), dots(tables[0].hands[seat])
