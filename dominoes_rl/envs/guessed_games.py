"""A batch of games at one view's position, with the hidden tiles where each of many guesses puts them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.compiler.bits import lowest
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.engine import Game, View
from dominoes_rl.engine.batch import GameBatch
from dominoes_rl.engine.chance import stream
from dominoes_rl.engine.deals import Deal, stock_of
from dominoes_rl.engine.public import could_be
from dominoes_rl.engine.rebuild import history_array, table_from_view
from dominoes_rl.engine.table import NOTHING, Table
from dominoes_rl.engine.tiles import TILES, without_lowest

_INDEX = {tile: index for index, tile in enumerate(TILES)}


def fill_with_guesses(batch: GameBatch, view: View, guesses: Sequence[Deal]) -> None:
    """The batch has a game for each guess."""
    known = table_from_view(view)
    if view.to_move is None:
        raise InputError("this view's hand is over, so there is no game to go on with")
    if view.changed_hands:
        raise InputError("a batch needs a view with all its moves and no table errors; use Game.from_view")
    known["stock"] = _drawn_places(view)
    batch.tables.view(np.uint8).reshape(len(guesses), -1)[:] = known.view(np.uint8)  # far faster by bytes
    batch.histories[:, : len(view.history)] = history_array(view)
    tiles = _tiles_of(view, guesses, int(known["line"][0]))
    wrong = _place_tiles(batch.tables, tiles, view.seat)
    if wrong != NOTHING:
        _explain(view, guesses, wrong)
        raise InputError(
            f"guess {wrong} gives a seat tiles that its draws, its passes or the opening rule out; "
            "take the guesses from Beliefs(view).samples"
        )


def _drawn_places(view: View) -> np.ndarray:
    """A stock with the tiles that this seat drew where they lay. What the others drew isn't known."""
    rules = view.rules
    stock = np.full(Table.dtype["stock"].shape, NOTHING)
    drawers = [seat for seat, action in view.history if action == rules.draw_action]
    places = [
        place for place, seat in enumerate(drawers, rules.players * rules.tiles_each) if seat == view.seat
    ]
    if len(places) == len(view.drawn):
        stock[places] = [_INDEX[tile] for tile in view.drawn]
    return stock


def _tiles_of(view: View, guesses: Sequence[Deal], line: int) -> np.ndarray:
    """(guesses, tiles): each seat's tiles in turn, and then the boneyard's."""
    sizes = [*view.hand_sizes, view.boneyard_size]
    try:  # guesses as `Beliefs` writes them are read all at once, which takes a tenth of the time
        piles = [pile for guess in guesses for pile in (*guess["hands"], guess["boneyard"])]
        if list(map(len, piles)) == sizes * len(guesses):
            tiles = bytes(map(_INDEX.__getitem__, itertools.chain.from_iterable(piles)))
            return np.frombuffer(tiles, np.int8).reshape(len(guesses), -1).copy()
    except (IndexError, KeyError, TypeError):
        pass
    stocks = []
    for number, guess in enumerate(guesses):
        try:
            stocks.append(stock_of(guess, view.rules, view.hand_sizes, line))
        except InputError as error:
            raise InputError(f"guess {number}: {error}") from None
    return np.array(stocks, np.int8)


def _explain(view: View, guesses: Sequence[Any], number: int) -> None:
    """Raise the error that a single game would give for this guess, if it gives one."""
    try:
        Game.from_view(view, guesses[number])
    except InputError as error:
        raise InputError(f"guess {number}: {error}") from None


@kernel
def _place_tiles(tables: np.ndarray, tiles: np.ndarray, observer: int) -> int:
    """Returns the first guess that contradicts the view, or NOTHING."""
    for game in range(len(tables)):
        table = tables[game]
        placed = table.line
        place = 0
        for seat in range(table.players):
            hand = 0
            for _ in range(table.sizes[seat]):
                hand |= 1 << tiles[game, place]
                place += 1
            lacks_a_known_tile = (table.hands[seat] | table.exposed[seat]) & ~hand != 0
            if lacks_a_known_tile or not (seat == observer or _could_hold(table, seat, hand)):
                return game
            table.hands[seat] = hand
            placed |= hand
        for depth in range(table.boneyard):
            table.stock[table.tiles - table.boneyard + depth] = tiles[game, place + depth]
            placed |= 1 << tiles[game, place + depth]
        if placed != (1 << table.tiles) - 1:
            return game
    return NOTHING


@inline
def _could_hold(table: Table, seat: int, hand: int) -> bool:
    """Each tile could be only one of the seat's newest so many, and those places must be enough for all."""
    tiles = hand
    while tiles:
        places = could_be(table, seat, lowest(tiles))
        rivals = 0
        others = hand
        while others:
            rivals += could_be(table, seat, lowest(others)) <= places
            others = without_lowest(others)
        if rivals > places:
            return False
        tiles = without_lowest(tiles)
    return True


def alike_to_movers(batch: GameBatch, games: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of `games` with each view that a mover has, and which of those views each row has."""
    hashes = np.empty(len(games), np.int64)
    _hash_views(batch, games, hashes)
    _, first, copies = np.unique(hashes, return_index=True, return_inverse=True)
    return first, copies


@kernel
def _hash_views(batch: GameBatch, games: np.ndarray, out: np.ndarray) -> None:
    """63 bits each, so that two views all but never share a hash."""
    for row in range(len(games)):
        table = batch.tables[games[row]]
        history = batch.histories[games[row]]
        mixed = stream(table.hands[table.seat], table.seat, 1 if table.opening_forced else 0)
        for seat in range(table.players):
            mixed = stream(mixed, table.scores[seat], table.exposed[seat])
        for turn in range(table.turns):
            mixed = stream(mixed, history[turn, 0], history[turn, 1])
        out[row] = mixed
