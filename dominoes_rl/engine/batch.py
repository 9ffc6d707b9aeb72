"""`GameBatch`: many tables with their histories, in a form that kernels take."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel, vector_kernel
from dominoes_rl.engine.play import forced_action, is_legal, next_hand, play
from dominoes_rl.engine.rules import MAX_PLAYERS, Rules
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, action_of, draw_action, new_tables
from dominoes_rl.engine.tiles import HIGH, LOW, MAX_TILES, TILES
from dominoes_rl.engine.view import View, view_of


class GameBatch(NamedTuple):
    tables: np.ndarray  # a `Table` for each game
    histories: np.ndarray  # (games, turns, 2): the seat and the action of each turn of the hand in play

    @classmethod
    def blank(cls, rules: Rules, games: int) -> Self:
        return cls(new_tables(rules, games), np.zeros((games, most_turns(rules), 2), np.int8))

    def view(self, rules: Rules, game: int, seat: int | None = None, game_id: int | None = None) -> View:
        """A seat's view of one game: by default, the mover's."""
        table = self.tables[game]
        seat = int(table["seat"] if seat is None else seat)
        history = list(map(tuple, self.histories[game, : table["turns"]].tolist()))
        # A batch has no table errors, so the stock after the deal has the drawn tiles in order.
        draw = rules.draw_action
        stock = table["stock"].tolist()[rules.players * rules.tiles_each :]
        drawers = [mover for mover, action in history if action == draw]
        own = [tile for mover, tile in zip(drawers, stock, strict=False) if mover == seat]
        drawn = tuple(TILES[tile] for tile in own if tile != NOTHING)  # a guess leaves earlier draws unknown
        return view_of(rules, self.tables, game, seat, history, (), drawn, game_id)

    def as_movers_know(self, games: np.ndarray) -> "GameBatch":
        """A copy of these games, without anything that their movers may not know."""
        tables = Table.zeros(len(games))
        histories = np.empty((len(games), _copy_what_movers_know(self, games, tables), 2), np.int8)
        # A turn's two bytes go as one number, so that many are copied at once.
        _copy_histories(self.histories.view(np.int16), games, tables, histories.view(np.int16))
        return GameBatch(tables, histories)


def most_turns(rules: Rules) -> int:
    """The longest history has each tile drawn and laid, and all seats but one passing in between."""
    passes_after_draws = rules.num_tiles if rules.draw_limit else 0
    return rules.num_tiles * (rules.players + 1) + rules.players + passes_after_draws


@vector_kernel
def _copy_what_movers_know(batch: GameBatch, games: np.ndarray, out: np.ndarray) -> int:
    """Returns the length of the longest history."""
    longest = 0
    for row in range(len(games)):
        real = batch.tables[games[row]]
        history = batch.histories[games[row]]
        out[row] = real
        known = out[row]
        mover = real.seat
        draw = draw_action(real)
        known.seed = 0
        known.rng = 0
        for seat in range(MAX_PLAYERS):
            known.hands[seat] = real.hands[seat] if seat == mover else 0
        for place in range(MAX_TILES):
            known.stock[place] = 0
        place = real.players * real.tiles_each
        for turn in range(real.turns if real.draws[mover] else 0):  # it knows the tiles that it drew
            drew = history[turn, 1] == draw
            at = min(place, MAX_TILES - 1)
            is_own = drew & (history[turn, 0] == mover)
            known.stock[at] |= real.stock[at] * is_own  # an `if` here would be mispredicted
            place += drew
        longest = max(longest, real.turns)
    return longest


@vector_kernel
def _copy_histories(histories: np.ndarray, games: np.ndarray, known: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(games)):
        game = games[row]
        turns = known[row].turns
        for turn in range(out.shape[1]):
            out[row, turn, 0] = histories[game, turn, 0] if turn < turns else NOTHING


@kernel
def first_illegal(tables: np.ndarray, actions: np.ndarray) -> int:
    """The first game whose action is illegal, or NOTHING."""
    for game in range(len(tables)):
        if not is_legal(tables[game], actions[game]):
            return game
    return NOTHING


@kernel
def forced_actions(tables: np.ndarray, games: np.ndarray, out: np.ndarray) -> None:
    """The only legal action in each of these games, or NOTHING where the mover has a choice."""
    for i in range(len(games)):
        out[i] = forced_action(tables[games[i]])


@inline
def play_and_record(table: Table, history: np.ndarray, action: int) -> None:
    history[table.turns, 0] = table.seat
    history[table.turns, 1] = action
    play(table, action)


@inline
def record_opening(table: Table, history: np.ndarray) -> None:
    """Start the history of a hand that has just been dealt."""
    if table.opening_forced:
        history[0, 0] = table.opener
        history[0, 1] = action_of(table, HIGH[table.opening], LOW[table.opening])


def snapshot_of(batches: Sequence[GameBatch]) -> dict[str, np.ndarray]:
    """Enough to replay every game to where it stands, whatever the layout of a `Table` is by then."""
    tables = np.concatenate([batch.tables for batch in batches])
    leader = np.where(tables["turns"] == 0, tables["seat"], tables["opener"])
    actions = [batch.histories[:, :, 1] for batch in batches]
    width = max(each.shape[1] for each in actions)
    return {
        **{name: tables[name].copy() for name in ("seed", "hands_played", "scores", "turns")},
        "leader": np.where(tables["opening_forced"], NOBODY, leader).astype(np.int8),
        "history": np.concatenate([np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in actions]),
    }


def restore_batch(batch: GameBatch, snapshot: dict[str, np.ndarray]) -> None:
    for name in ("seed", "hands_played", "scores"):
        batch.tables[name] = snapshot[name]
    batch.tables["next_leader"] = np.clip(snapshot["leader"], NOBODY, batch.tables["players"] - 1)
    if not _replay(batch, snapshot["history"].astype(np.int64), snapshot["turns"].astype(np.int64)):
        raise ValueError("a saved game has an illegal move")


@kernel
def _replay(batch: GameBatch, actions: np.ndarray, turns: np.ndarray) -> bool:
    for game in range(len(batch.tables)):
        table = batch.tables[game]
        history = batch.histories[game]
        next_hand(table)
        record_opening(table, history)
        while table.turns < min(turns[game], actions.shape[1]):
            if not is_legal(table, actions[game, table.turns]):
                return False
            play_and_record(table, history, actions[game, table.turns])
    return True
