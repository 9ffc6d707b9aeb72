"""How much of a result was luck: the value of the deal and of each draw, over what was to be expected.

The value of a position, with every hand known and the boneyard unordered, is the mean result when
stand-ins play it out. A result is the value before the deal plus every change in value after it:

    result = value before the deal + changes at the deal and the draws + changes at the decisions
                                     `------------ luck --------------'

Luck averages zero whoever plays, because the shuffle is fair. We measure the other two terms and take
luck as the rest: there, two moves can be played out on the same boneyards, which cancels most noise.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dominoes_rl._support.compiler.bits import count, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.engine import HandResult, Rules
from dominoes_rl.engine.chance import below, shuffle, stream, uniform
from dominoes_rl.engine.deals import stock_of
from dominoes_rl.engine.play import MAX_CHOICES, deal, forced_action, legal_actions, play
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.scoring import net_for
from dominoes_rl.engine.table import (
    NOBODY,
    NOTHING,
    Table,
    drawable,
    new_tables,
    other_end,
    placement,
    seat_after,
    unseen_by,
)
from dominoes_rl.engine.tiles import SUIT, bit, dots

TRAITS = 24

LUCK = 64  # the purpose of its random streams
PLAY_OUTS = 300  # for each decision
TRUST = 0.9  # any multiple of luck averages zero; with imperfect stand-ins, just under 1 leaves least noise
REAL, START, TRIAL = range(3)  # the tables at work

Seated = tuple[Sequence[HandResult], Sequence[int]]  # a game's hands, and the agent in each of its seats


# The stand-in that plays out hands for the luck estimate: it weighs a few traits of each move by its habits.
#
# It shares no code with the bots, so that tuning them never moves an adjusted figure. Any habits give an
# unbiased estimate, and habits like the real agent's give a narrow one.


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
        stand_in.odds[i] = logit
        best = max(best, float(logit))
    total = np.float32(0)
    for i in range(stand_in.choices):
        total += math.exp(np.float32(stand_in.odds[i] - best))
        stand_in.odds[i] = total


@inline
def pick(stand_in: StandIn, roll: float) -> int:
    """The action that a roll between 0 and 1 falls on."""
    passed = 0
    mark = roll * stand_in.odds[stand_in.choices - 1]
    for i in range(stand_in.choices - 1):
        passed += stand_in.odds[i] < mark
    return stand_in.actions[passed]


@inline
def _describe(table: Table, action: int, out: np.ndarray) -> None:
    """Like an agent, it reads only the mover's hand and what is public."""
    matched, opened = placement(table, action)
    other = other_end(table, matched)
    kept = table.hands[table.seat] ^ bit(matched, opened)
    unseen = unseen_by(table, table.seat)
    fits = SUIT[opened] | SUIT[other]
    rival = seat_after(table, table.seat, 1)
    kept_fitting = count(kept & fits)
    unseen_fitting = count(unseen & fits)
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


@dataclass(frozen=True)
class LuckEstimator:
    """A fixed value function: the rules, and for each agent the habits of its stand-in."""

    rules: Rules
    habits: tuple[tuple[float, ...], ...]
    play_outs: int = PLAY_OUTS

    @classmethod
    def after_watching(cls, rules: Rules, agents: int, games: Iterable[Seated]) -> Self:
        """Fit each stand-in to an agent's moves. Estimating luck in the same games would be biased."""
        seen: list[list[tuple[np.ndarray, int]]] = [[] for _ in range(agents)]
        for results, seated in games:
            for seat, traits, chosen in _decisions(rules, results):
                seen[seated[seat]].append((traits, chosen))
        return cls(rules, tuple(map(_fit_habits, seen)))

    def luck(
        self, results: Sequence[HandResult], seated: Sequence[int], seed: int, number: int
    ) -> np.ndarray:
        """Each seat's luck in net points, over all the hands of a game. Subtract it from the net points.

        `seated` is the agent in each seat. `seed` and the deal's `number` pick the play-outs: sharing them
        among the rotations of a deal cancels some of their noise.
        """
        stand_ins = StandIn.zeros()
        luck = np.zeros(self.rules.players)
        stand_ins[0]["habits"][: len(seated)] = [self.habits[agent] for agent in seated]
        stand_ins[0]["rng"] = stream(seed, LUCK, number)
        for tables, actions in _hands(self.rules, results):
            _add_luck(tables, stand_ins, actions, self.play_outs, luck)
        return TRUST * luck


def _hands(rules: Rules, results: Sequence[HandResult]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each hand, tables that are ready to deal it, and its actions."""
    is_led = False  # whether the opening tile is chosen
    for result in results:
        if result.incidents:
            raise ValueError("luck can't be estimated in a hand with table errors")
        tables = new_tables(rules, 3)
        tables[REAL]["stock"][: rules.num_tiles] = stock_of(result.deal, rules)
        tables[REAL]["next_leader"] = result.history[0][0] if is_led else NOBODY
        yield tables, np.array([action for _, action in result.history])
        is_led = rules.lead == "rotate" or (rules.lead == "winner" and result.winner is not None)


@kernel
def _add_luck(
    tables: np.ndarray, stand_ins: np.ndarray, actions: np.ndarray, play_outs: int, luck: np.ndarray
) -> None:
    real = tables[REAL]
    trial = tables[TRIAL]
    stand_in = stand_ins[0]
    for _ in range(play_outs):
        tables[TRIAL] = real
        _shuffle_from(trial, 0, stand_in)
        deal(trial)
        play_out(trial, stand_in)
        _add_net_points(trial, -1 / play_outs, luck)
    deal(real)
    for action in actions[real.turns :]:
        if forced_action(real) == NOTHING:
            _subtract_gain(tables, stand_in, action, play_outs, luck)
        play(real, action)
    _add_net_points(real, 1.0, luck)


@kernel
def _subtract_gain(
    tables: np.ndarray, stand_in: StandIn, action: int, play_outs: int, luck: np.ndarray
) -> None:
    """What the move that was played gained over the stand-in's. Where the two agree, that is nothing."""
    offset = uniform(stand_in)
    weigh_moves(tables[REAL], stand_in)
    for i in range(play_outs):
        instead = pick(stand_in, (i + offset) / play_outs)
        if instead != action:
            tables[START] = tables[REAL]
            top_of_boneyard = tables[START].tiles - tables[START].boneyard
            _shuffle_from(tables[START], top_of_boneyard, stand_in)
            _try_move(tables, stand_in, action, -1 / play_outs, luck)
            _try_move(tables, stand_in, instead, 1 / play_outs, luck)
            weigh_moves(tables[REAL], stand_in)


@kernel
def _try_move(tables: np.ndarray, stand_in: StandIn, action: int, weight: float, total: np.ndarray) -> None:
    tables[TRIAL] = tables[START]
    play(tables[TRIAL], action)
    play_out(tables[TRIAL], stand_in)
    _add_net_points(tables[TRIAL], weight, total)


@inline
def _shuffle_from(table: Table, place: int, stand_in: StandIn) -> None:
    """Forget the order of the stock from a place on, and give the table fresh random numbers."""
    shuffle(stand_in, table.stock, place, table.tiles)
    table.rng = below(stand_in, 2**31) << 31 | below(stand_in, 2**31)


@inline
def _add_net_points(table: Table, weight: float, total: np.ndarray) -> None:
    for seat in range(table.players):
        total[seat] += weight * table.points * net_for(table, seat, table.hand_winner, 1)


def _decisions(rules: Rules, results: Sequence[HandResult]) -> Iterator[tuple[int, np.ndarray, int]]:
    """For each real decision: the seat, the traits of its moves, and which one it chose."""
    stand_ins = StandIn.zeros()
    stand_in = stand_ins[0]
    for tables, actions in _hands(rules, results):
        for action in actions[_deal(tables) :]:
            seat = _weigh_and_play(tables, stand_ins, action)
            if seat != NOBODY:
                traits = stand_in["traits"][: stand_in["choices"]].copy()
                yield seat, traits, stand_in["actions"].tolist().index(action)


@kernel
def _deal(tables: np.ndarray) -> int:
    deal(tables[REAL])
    return tables[REAL].turns


@kernel
def _weigh_and_play(tables: np.ndarray, stand_ins: np.ndarray, action: int) -> int:
    """Returns the seat if it had a choice, or else NOBODY."""
    table = tables[REAL]
    seat = table.seat if forced_action(table) == NOTHING else NOBODY
    if seat != NOBODY:
        weigh_moves(table, stand_ins[0])
    play(table, action)
    return seat


def _fit_habits(decisions: list[tuple[np.ndarray, int]]) -> tuple[float, ...]:
    """The habits that make these choices likeliest, with a light pull toward having none."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    most = max((len(traits) for traits, _ in decisions), default=1)
    gaps = np.zeros((len(decisions), most, TRAITS))  # from the chosen move, which so scores 0
    barred = np.full((len(decisions), most), -np.inf)
    for row, (traits, chosen) in enumerate(decisions):
        chosen_first = np.roll(traits, -chosen, 0)
        gaps[row, : len(traits)] = chosen_first - traits[chosen]
        barred[row, : len(traits)] = 0

    def loss(habits: np.ndarray) -> tuple[float, np.ndarray]:
        log_probs = log_softmax(gaps @ habits + barred, axis=1)
        penalty = habits @ habits / 2
        log_likelihood = log_probs[:, 0].sum()
        gradient = habits + np.einsum("dm,dmt->t", np.exp(log_probs), gaps)
        return penalty - log_likelihood, gradient

    # Rounded, so that the last bits of one machine's arithmetic don't reach the figures.
    return tuple(minimize(loss, np.zeros(TRAITS), jac=True).x.round(2).tolist())
