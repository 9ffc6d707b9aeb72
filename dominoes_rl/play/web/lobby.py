"""The games that the server holds. The store has the last word, so nothing is shown before it is stored."""

import dataclasses
import json
import threading
from collections import OrderedDict, deque
from collections.abc import Callable

from dominoes_rl import upgrades
from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl.engine import Game
from dominoes_rl.engine.deals import deal_of
from dominoes_rl.engine.game import state_of
from dominoes_rl.play.session import PERSON
from dominoes_rl.play.web.hosted import HostedGame, final_frame, live_frame
from dominoes_rl.play.web.store import MissingError, StaleError, Store, StoredGame
from dominoes_rl.records.file import parse_records
from dominoes_rl.records.record import Record, replay_hand

CACHED_GAMES = 500


class Lobby:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: OrderedDict[str, HostedGame] = OrderedDict()  # saves replaying a game for each request
        self._changing: set[str] = set()
        self._condition = threading.Condition()

    def add(self, hosted: HostedGame) -> HostedGame:
        self._store.add(stored(hosted))
        return self._cached(hosted)

    def find(self, game: str) -> HostedGame:
        row = self._store.find(game)
        if row is None:
            raise MissingError("The server no longer has this game.")
        hosted = self._cache.get(game)
        return hosted if hosted and hosted.turn == row.turn else self._cached(restored(row))

    def find_settled(self, game: str) -> HostedGame:
        """Waits for a move that is being made, so that a page reloaded meanwhile isn't left behind."""
        with self._condition:
            self._condition.wait_for(lambda: game not in self._changing)
        return self.find(game)

    def find_at(self, game: str, turn: int) -> HostedGame:
        hosted = self.find(game)
        if turn != hosted.turn:
            raise StaleError("The game had moved on, so that click was ignored.")
        return hosted

    def change(self, game: str, turn: int, play: Callable[[HostedGame], HostedGame]) -> HostedGame:
        with self._condition:
            if game in self._changing:
                raise StaleError("Another move was being made, so that click was ignored.")
            self._changing.add(game)
        try:
            hosted = play(self.find_at(game, turn))
            self._store.update(stored(hosted))
            return self._cached(hosted)
        finally:
            with self._condition:
                self._changing.remove(game)
                self._condition.notify_all()

    def _cached(self, hosted: HostedGame) -> HostedGame:
        with self._condition:
            self._cache[hosted.id] = hosted
            self._cache.move_to_end(hosted.id)
            if len(self._cache) > CACHED_GAMES:
                self._cache.popitem(last=False)
        return hosted


def stored(hosted: HostedGame) -> StoredGame:
    game = hosted.game
    hand = None
    if game and hosted.awaits_visitor:
        hand = json.dumps({"deal": deal_of(state_of(game).stock or (), game.rules), "history": game.history})
    in_play = hosted.mode == "play" and hosted.record.winner is None
    return StoredGame(hosted.id, hosted.turn, hosted.mode, in_play, hosted.record.to_line(), hand)


def restored(row: StoredGame) -> HostedGame:
    """A stored game is read by replaying it, so every one that loads is legal."""
    try:
        (record,) = parse_records(row.record).records
        if one_of("mode", row.mode, ("play", "watch", "replay")) == "replay":
            return HostedGame(row.mode, record, turn=row.turn, id=row.id)
        if record.winner is None:  # it has to go on against today's agents
            record = dataclasses.replace(record, agents=tuple(map(upgrades.agent_name, record.agents)))
        game = _replayed(record, json.loads(row.hand) if row.hand else None)
        frames = [live_frame(game) if row.hand else final_frame(game)] if row.mode == "play" else []
        return HostedGame(row.mode, record, game, frames, row.turn, row.id)
    except (ValueError, TypeError, LookupError):  # the cause could name hidden tiles
        raise MissingError("The server's copy of this game is damaged.") from None


def _replayed(record: Record, hand: dict | None) -> Game:
    """No seed is stored, so the hands that nobody has seen yet are shuffled anew."""
    first, *later = [result.deal for result in record.results] + ([hand["deal"]] if hand else [])
    game = Game(record.rules, deal=first, later_deals=filter(None, later))
    for result in record.results:
        deque(replay_hand(game, result.history, result.incidents), maxlen=0)
    if hand:
        for _, action in hand["history"][len(game.history) :]:
            game.play(action)
        if (game.seat, len(game.results), game.winner) != (PERSON, len(record.results), None):
            raise InputError("a stored hand must wait for the visitor")
    return game
