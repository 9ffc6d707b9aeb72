"""The games that the server holds. The store has the last word, so nothing is shown before it is stored."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from dominoes_rl.web.hosted_games import HostedGame
from dominoes_rl.web.refusals import MissingError, StaleError
from dominoes_rl.web.store import Store
from dominoes_rl.web.stored_games import restored, stored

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
