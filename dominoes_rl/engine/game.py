"""`Game`: a match, with every input checked."""

from collections.abc import Iterable
from typing import Self

from dominoes_rl._support.checks import InputError, whole_number
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.deals import Deal, stock_of
from dominoes_rl.engine.match import HandResult, Incident, MatchState
from dominoes_rl.engine.rebuild import checked_view, table_from_view
from dominoes_rl.engine.rules import Rules, checked_rules
from dominoes_rl.engine.table import new_tables
from dominoes_rl.engine.table_errors import TableErrors
from dominoes_rl.engine.tiles import TILES, Tile, tiles_in
from dominoes_rl.engine.view import History, View, actions_at, new_game_id


class Game:
    """A match of dominoes. `play` makes one action, and deals the next hand when one ends.

    Args:
        rules: Which game is played. The default is `Rules()`, the standard two-player Draw game.
        seed: A whole number that fixes every deal. None picks one at random.
        deal: The first hand's tiles, as {"hands": [[(6, 6), ...], ...], "boneyard": [(2, 1), ...]}.
        later_deals: The same for the hands after it. Any further hands come from the seed.

    >>> game = Game(Rules(target=50), seed=7)
    >>> while game.winner is None:
    ...     game.play(game.legal_actions[0])
    >>> game.scores[game.winner] >= 50
    True
    """

    rules: Rules

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        deal: Deal | None = None,
        *,
        later_deals: Iterable[Deal] = (),
    ) -> None:
        rules = checked_rules(rules)
        self.rules = rules
        seed = checked_seed(seed)
        first = None if deal is None else stock_of(deal, rules)
        stocks = first, *(stock_of(later, rules) for later in later_deals)
        self._state = MatchState(rules, new_tables(rules), seed, stocks)
        self._state.deal()

    @classmethod
    def from_view(cls, view: View, guess: Deal, seed: int | None = None) -> Self:
        """The game that a view shows, supposing that the hidden tiles are where a guess puts them.

        Args:
            view: A seat's view of a hand that isn't over.
            guess: Every hand and the boneyard as they are now, such as `Beliefs(view).sample(rng)`.
            seed: Fixes the deals of the later hands.
        """
        if checked_view(view).to_move is None:
            raise InputError("this view's hand is over, so there is no game to go on with")
        rules = view.rules
        tables = table_from_view(view)
        table = tables[0]
        stock = iter(stock_of(guess, rules, view.hand_sizes, int(table["line"])))
        for seat, size in enumerate(view.hand_sizes):
            hand = sum(1 << next(stock) for _ in range(size))
            if missing := tiles_in((table["hands"][seat] | table["exposed"][seat]) & ~hand):
                raise InputError(
                    f"seat {seat} is known to hold {missing[0]}; put it in that hand of the guess"
                )
            table["hands"][seat] = hand
        state = MatchState(rules, tables, checked_seed(seed))
        state.set_boneyard(list(stock))
        state.history = list(view.history)
        state.changed_hands = view.changed_hands
        state.drawn[view.seat] = tuple(view.drawn)
        game = cls.__new__(cls)
        vars(game).update(rules=rules, _state=state)
        return game

    @property
    def seat(self) -> int:
        """The seat to move."""
        return self._state.seat

    @property
    def winner(self) -> int | None:
        """The seat that won the match (the lower one of a team), or None while it goes on."""
        return self._state.winner

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's points in the match. Partners have the same score."""
        return tuple(self._state.tables[0]["scores"].tolist()[: self.rules.players])

    @property
    def results(self) -> tuple[HandResult, ...]:
        """The finished hands, oldest first."""
        return self._state.results

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The actions that the seat to move may make, in ascending order."""
        return actions_at(self._state.tables, 0)

    @property
    def history(self) -> History:
        """The (seat, action) pairs of the hand in play, from its opening tile on."""
        return tuple(self._state.history)

    @property
    def hands(self) -> tuple[tuple[Tile, ...], ...]:
        """Every seat's tiles. Like `boneyard`, this is for referees and never for agents."""
        return self._state.hands()

    @property
    def boneyard(self) -> tuple[Tile, ...]:
        """The tiles that nobody holds, in drawing order."""
        return tuple(TILES[tile] for tile in self._state.boneyard())

    def view(self, seat: int) -> View:
        """All that this `seat` may know, which is what an agent is given."""
        if type(seat) is not int or not 0 <= seat < self.rules.players:
            seat = whole_number("seat", seat, 0, self.rules.players - 1)
        return self._state.view(seat)

    def play(self, action: int) -> None:
        """Make an `action` for the seat to move, or raise `IllegalActionError` and change nothing."""
        self._state.play(action)

    def copy(self) -> Self:
        """An independent game in the same position, with the same deals to come."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _state=self._state.snapshot())
        state_of(twin).id = new_game_id()
        return twin

    __copy__ = copy

    # Table errors. Each is committed by its own method, and stays as it is until it is given to `call`.

    @property
    def uncalled(self) -> tuple[Incident, ...]:
        """This hand's table errors that a `call` would still remedy."""
        return TableErrors(self._state).uncalled()

    def expose(self, seat: int, tile: Tile) -> Incident:
        """Let someone glimpse a `tile` that this `seat` holds. Once that is called, every view shows it."""
        return TableErrors(self._state).expose(seat, tile)

    def overdraw(self, seat: int, tiles: int = 1) -> Incident:
        """Have a `seat` take this many `tiles` from the boneyard, although it has no right to them."""
        return TableErrors(self._state).overdraw(seat, tiles)

    def underdraw(self, seat: int, tiles: int = 1) -> Incident:
        """Have a `seat` turn out to be this many `tiles` short since the deal. They lie in the boneyard."""
        return TableErrors(self._state).underdraw(seat, tiles)

    def play_out_of_turn(self, seat: int, action: int) -> Incident:
        """Have a `seat` lay a fitting tile, by this `action`, on another's turn. The turn doesn't move."""
        return TableErrors(self._state).play_out_of_turn(seat, action)

    def call(self, error: Incident) -> bool:
        """Remedy a table `error`. Returns False, and changes nothing, if it is too late for that."""
        return TableErrors(self._state).call(error)

    def __repr__(self) -> str:
        stage = f"seat {self.seat} to move" if self.winner is None else f"won by seat {self.winner}"
        return f"<Game: {self.rules}; scores {self.scores}; {stage}>"

    def __str__(self) -> str:
        return str(self.view(self.seat))

    def _repr_svg_(self) -> str:
        return self.view(self.seat)._repr_svg_()


def state_of(game: Game) -> MatchState:
    """What lies behind a game, for the package's own referees and environments.

    It is a function, so that `Game` itself shows its users nothing more.
    """
    return game._state  # noqa: SLF001
