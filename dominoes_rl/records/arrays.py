"""Records as arrays, for imitation and offline learning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, suggest
from dominoes_rl.engine import Rules
from dominoes_rl.engine.observation import observation_size
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.records.record import Record, checked_records


def record_arrays(
    records: Iterable[Record], agent: str | None = None, *, forced: bool = False
) -> dict[str, np.ndarray]:
    """The decisions of saved games as arrays, for imitation and offline learning.

    Rows follow one seat through one hand, so until `last` the next row is that seat's next decision.

    Args:
        records: One or more records, with the same set of tiles and number of players.
        agent: The name of the agent whose decisions are wanted. None is everyone's.
        forced: True adds a row for each forced move, such as a draw or a pass.

    Returns:
        A dict of arrays, each with a row for each decision:
            observation, action_mask: What the environments would have given the mover.
            action: What it played.
            record, hand, seat: Where the row came from, counted from 0.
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
    if not (records := checked_records(records)):
        raise InputError("give one or more records, as in read_records(path).records")
    names = sorted({name for record in records for name in record.agents})
    if agent is not None and agent not in names:
        raise InputError(f"no agent in these records is called {brief(agent)}; {suggest(agent, names)}")
    rules = records[0].rules
    for record in records:
        if (record.rules.players, record.rules.max_pip) != (rules.players, rules.max_pip):
            raise InputError(f"observations differ between {rules} and {record.rules}; convert them apart")
    row = np.dtype(
        [
            ("observation", np.int8, observation_size(rules)),
            ("action_mask", np.int8, rules.num_actions),
            *((name, np.int64) for name in ("action", "record", "hand", "seat")),
            *((name, np.float32) for name in ("points", "win")),
            ("last", bool),
        ]
    )
    rows = (row for number, record in enumerate(records) for row in _rows(record, number, agent, forced))
    filled = np.fromiter(rows, row)
    return {name: np.ascontiguousarray(filled[name]) for name in row.names or ()}


def _rows(record: Record, number: int, agent: str | None, forced: bool) -> Iterator[tuple[Any, ...]]:
    rules, decisions = record.rules, defaultdict(list)
    for position in record.positions():
        seat, legal = position.game.seat, position.game.legal_actions
        if agent in (None, record.agents[seat]) and (forced or len(legal) > 1):
            mask = np.bincount(legal, minlength=rules.num_actions)
            decisions[position.hand, seat].append((observation_of(position.view), mask, position.action))
    match_winner = record.winner
    for (hand, seat), steps in sorted(decisions.items()):
        result = record.results[hand]
        points, win = result.points * _share(rules, result.winner, seat), _share(rules, match_winner, seat)
        for count, step in enumerate(steps, 1):
            yield (*step, number, hand, seat, points, win, count == len(steps))


def _share(rules: Rules, winner: int | None, seat: int) -> float:
    """A seat's part of a prize of 1, as the environments pay it."""
    if winner is None:
        return 0
    losing_sides = 1 if rules.teams else rules.players - 1
    return 1 if rules.side(seat) == rules.side(winner) else -1 / losing_sides
