"""`Frame`: what a visitor may be shown of one position. Everything that is sent is made from one."""

from typing import NamedTuple

from dominoes_rl._support.checks import whole_number
from dominoes_rl.engine import Game, HandResult, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.scoring import Term, terms_of
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.records.record import Record, game_dealing, replay_hand

VISITOR = 0  # the seat at the near side of the table


class Frame(NamedTuple):
    hand: int
    step: int  # how many actions this hand has had, not counting an automatic opening
    view: View
    face_up: tuple[tuple[Tile, ...], ...]  # for each seat
    # On the last step: how the hand ended, and the sum that scored it.
    result: HandResult | None = None
    terms: tuple[Term, ...] = ()


def live_frame(game: Game) -> Frame:
    """The hand in play, built from the visitor's `View` alone."""
    view = game.view(VISITOR)
    face_up = tuple(view.hand if seat == VISITOR else tiles for seat, tiles in enumerate(view.exposed))
    return Frame(len(game.results), len(view.history) - view.opening_forced, view, face_up)


def final_frame(game: Game) -> Frame:
    """The latest finished hand as it ended, with nothing of the one that the game has dealt since."""
    result, state = game.results[-1], state_of(game)
    view = state.final_view(VISITOR)
    step = len(view.history) - view.opening_forced
    return Frame(len(game.results) - 1, step, view, result.hands, result, terms_of(state.ended))


def past_frames(record: Record, hand: int) -> list[Frame]:
    """Every step of a finished hand with all tiles face up, and the view of whoever was to move."""
    results = record.results[: hand + 1]
    game, frames = game_dealing(record.rules, [result.deal for result in results]), []
    for number, result in enumerate(results):
        for step, _ in enumerate(replay_hand(game, result.history, result.incidents)):
            if number == hand:
                frames.append(Frame(hand, step, game.view(game.seat), game.hands))
    return [*frames, final_frame(game)._replace(step=len(frames))]


def past_frame(record: Record, hand: int, step: int) -> Frame:
    frames = past_frames(record, hand)
    return frames[whole_number("step", step, 0, len(frames) - 1)]
