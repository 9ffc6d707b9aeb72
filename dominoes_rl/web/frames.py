"""`Sight`: what a visitor may be shown of one position. Everything that is sent is made from one."""

from typing import NamedTuple

from dominoes_rl._support.checks import whole_number
from dominoes_rl.engine import Game, HandResult, View
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.engine.view import view_of
from dominoes_rl.records.record import Record, game_dealing, replay_hand

VISITOR = 0  # the seat at the near side of the table


class Sight(NamedTuple):
    hand: int
    step: int  # how many actions this hand has had, not counting an automatic opening
    view: View
    face_up: tuple[tuple[Tile, ...], ...]  # for each seat
    result: HandResult | None = None  # on the last step


def live_sight(game: Game) -> Sight:
    """The hand in play, built from the visitor's `View` alone."""
    view = game.view(VISITOR)
    face_up = tuple(view.hand if seat == VISITOR else tiles for seat, tiles in enumerate(view.exposed))
    return Sight(len(game.results), len(view.history) - view.opening_forced, view, face_up)


def final_sight(game: Game) -> Sight:
    """The latest finished hand as it ended, with nothing of the one that the game has dealt since."""
    result = game.results[-1]
    view = view_of(game.rules, game._ended, 0, VISITOR, result.history)
    return Sight(len(game.results) - 1, len(view.history) - view.opening_forced, view, result.hands, result)


def past_sights(record: Record, hand: int) -> list[Sight]:
    """Every step of a finished hand with all tiles face up, and the view of whoever was to move."""
    results = record.results[: hand + 1]
    game, sights = game_dealing(record.rules, [result.deal for result in results]), []
    for number, result in enumerate(results):
        for step, _ in enumerate(replay_hand(game, result.history, result.incidents)):
            if number == hand:
                sights.append(Sight(hand, step, game.view(game.seat), game.hands))
    return [*sights, final_sight(game)._replace(step=len(sights))]


def past_sight(record: Record, hand: int, step: int) -> Sight:
    sights = past_sights(record, hand)
    return sights[whole_number("step", step, 0, len(sights) - 1)]
