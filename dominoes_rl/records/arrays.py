"""Records as arrays, for imitation and offline learning."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, brief, suggest
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine import Rules
from dominoes_rl.engine.observation import observation_size, observe, write_mask
from dominoes_rl.engine.play import forced_action, play
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.engine.scoring import net_points
from dominoes_rl.engine.table import NOBODY, NOTHING, new_tables
from dominoes_rl.records.compiled import PackedHands, deal_hand, packed_hands, replay
from dominoes_rl.records.record import Record, checked_records, fixed_leaders


class _Rows(NamedTuple):
    """The rows of one record."""

    observation: np.ndarray
    action_mask: np.ndarray
    places: np.ndarray  # (rows, 3): the action, the hand and the seat


def record_arrays(
    records: Iterable[Record], agent: str | None = None, *, forced: bool = False
) -> dict[str, np.ndarray]:
    """The decisions of saved games as arrays, for imitation and offline learning.

    Rows follow one seat through one hand, so until `last` the next row is that seat's next decision.

    Args:
        records: One or more records, with the same set of tiles and number of players. They are read one at
            a time, so they may come from `iter_records`.
        agent: The name of the agent whose decisions are wanted. None is everyone's.
        forced: True adds a row for each forced move, such as a draw or a pass.

    Returns:
        A dict of arrays, each with a row for each decision:
            observation, action_mask: What the environments would have given the mover.
            action: What it played.
            record, hand, seat: Where the row came from, counted from 0.
            deal: The same number for the records that start from one deal. Split the rows by this.
            points: The seat's net points for that hand.
            win: The seat's reward for the match under `reward="win"`, or 0 if the match is unfinished.
            last: True on the seat's last row of the hand.

    >>> from dominoes_rl import Game
    >>> game = Game(seed=7)
    >>> while not game.results:
    ...     game.play(game.legal_actions[0])
    >>> arrays = record_arrays([Record.of(game, ["Ana", "Ben"])], agent="Ben")
    >>> set(arrays["seat"].tolist()), arrays["action_mask"].shape[1]
    ({1}, 51)
    """
    records = checked_records(records)
    first = next(records, None)
    if first is None:
        raise InputError("give one or more records, as in read_records(path).records")
    rules = first.rules
    names = set[str]()
    # A bytearray grows where it lies, so the rows are never in memory twice.
    observations = bytearray()
    masks = bytearray()
    places = bytearray()
    counts = []
    summaries = []
    endings = list[int]()
    deals = []
    numbers = dict[bytes, int]()
    for record in itertools.chain([first], records):
        if (record.rules.players, record.rules.max_pip) != (rules.players, rules.max_pip):
            raise InputError(f"observations differ between {rules} and {record.rules}; convert them apart")
        names.update(record.agents)
        seats = [seat for seat in range(rules.players) if agent in (None, record.agents[seat])]
        rows = _compiled_rows(record, seats, forced) or _replayed_rows(record, seats, forced)
        observations += rows.observation.data
        masks += rows.action_mask.data
        places += rows.places.data
        counts.append(len(rows.places))
        deals.append(numbers.setdefault(_first_deal(record), len(numbers)))
        summaries.append((len(endings) // 2, _seat_or_nobody(record.winner), record.rules.teams))
        for result in record.results:
            endings += _seat_or_nobody(result.winner), result.points
    if agent is not None and agent not in names:
        raise InputError(
            f"no agent in these records is called {brief(agent)}; {suggest(agent, sorted(names))}"
        )

    action, hand, seat = np.frombuffer(places, np.int64).reshape(-1, 3).T.copy()
    first_hand, match_winner, teams = np.repeat(np.array(summaries, np.int64), counts, axis=0).T
    hand_winner, points = np.array(endings, np.int64).reshape(-1, 2)[first_hand + hand].T
    return {
        "observation": np.frombuffer(observations, np.int8).reshape(-1, observation_size(rules)),
        "action_mask": np.frombuffer(masks, np.int8).reshape(-1, rules.num_actions),
        "action": action,
        "record": np.repeat(np.arange(len(counts), dtype=np.int64), counts),
        "deal": np.repeat(np.array(deals, np.int64), counts),
        "hand": hand,
        "seat": seat,
        "points": (points * _shares(hand_winner, seat, teams, rules.players)).astype(np.float32),
        "win": _shares(match_winner, seat, teams, rules.players).astype(np.float32),
        "last": np.diff((first_hand + hand) * rules.players + seat, append=-1) != 0,
    }


def _first_deal(record: Record) -> bytes:
    """The hands alone say which deal it is, and in few bytes."""
    hands = [hand for result in record.results[:1] for hand in result.deal["hands"]]  # type: ignore[index]
    return bytes(10 * high + low for hand in hands for high, low in sorted(hand))


def _seat_or_nobody(winner: int | None) -> int:
    return NOBODY if winner is None else winner


def _shares(winner: np.ndarray, seat: np.ndarray, teams: np.ndarray, players: int) -> np.ndarray:
    """Each seat's part of a prize of 1, as the environments pay it."""
    won = np.where(teams, seat % 2 == winner % 2, seat == winner)
    return np.where(winner == NOBODY, 0, net_points(won, ~won, np.where(teams, 2, players)))


def _blank_rows(rules: Rules, rows: int) -> _Rows:
    return _Rows(
        np.empty((rows, observation_size(rules)), np.int8),
        np.empty((rows, rules.num_actions), np.int8),
        np.empty((rows, 3), np.int64),
    )


def _compiled_rows(record: Record, seats: list[int], forced: bool) -> _Rows | None:
    """None unless the record is plain and legal."""
    rules = record.rules
    results = record.results
    deals = [each.deal for each in results]
    packed = packed_hands(rules, deals, [each.history for each in results], fixed_leaders(record))
    if packed is None or any(each.incidents for each in results):
        return None
    out = _blank_rows(rules, len(packed.moves))
    rows = _write_rows(new_tables(rules, 2), packed, np.array(seats, np.int64), bool(forced), out)
    return (
        None if rows == NOTHING else _Rows(out.observation[:rows], out.action_mask[:rows], out.places[:rows])
    )


@kernel
def _write_rows(tables: np.ndarray, packed: PackedHands, seats: np.ndarray, forced: bool, out: _Rows) -> int:
    """Check each hand, and play it again for each of the seats. Returns the number of rows, or NOTHING."""
    table = tables[0]
    row = 0
    for hand in range(len(packed.tiles)):
        tables[1] = table  # as it stands before the deal
        if not replay(table, packed, hand):
            return NOTHING
        for seat in seats:
            tables[0] = tables[1]
            deal_hand(table, packed, hand)
            while not table.over:
                action = packed.moves[packed.starts[hand] + table.turns, 1]
                if table.seat == seat and (forced or forced_action(table) == NOTHING):
                    observe(table, seat, out.observation[row])
                    write_mask(table, seat, out.action_mask[row])
                    out.places[row, 0] = action
                    out.places[row, 1] = hand
                    out.places[row, 2] = seat
                    row += 1
                play(table, action)
    return row


def _replayed_rows(record: Record, seats: list[int], forced: bool) -> _Rows:
    """Move by move in Python, which replays table errors too, and says what is wrong with a record."""
    decisions = defaultdict(list)
    for position in record.positions():
        if position.game.seat in seats and (forced or len(position.game.legal_actions) > 1):
            decisions[position.hand, position.game.seat].append((position.view, position.action))
    rows = [(hand, view, action) for (hand, _), steps in sorted(decisions.items()) for view, action in steps]
    out = _blank_rows(record.rules, len(rows))
    for row, (hand, view, action) in enumerate(rows):
        out.observation[row] = observation_of(view)
        out.action_mask[row] = np.bincount(view.legal_actions, minlength=record.rules.num_actions)
        out.places[row] = action, hand, view.seat
    return out
