"""A hosted game as the store keeps it. It is read by replaying it, so every one that loads is legal."""

import json
from collections import deque

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl.engine import Game
from dominoes_rl.engine.deals import deal_of
from dominoes_rl.engine.game import state_of
from dominoes_rl.records.file import parse_records
from dominoes_rl.records.record import Record, replay_hand
from dominoes_rl.web.frames import VISITOR, final_frame, live_frame
from dominoes_rl.web.hosted_games import HostedGame
from dominoes_rl.web.refusals import MissingError
from dominoes_rl.web.store import StoredGame


def stored(hosted: HostedGame) -> StoredGame:
    game, hand = hosted.game, None
    if game and hosted.awaits_visitor:
        hand = json.dumps({"deal": deal_of(state_of(game).stock or (), game.rules), "history": game.history})
    in_play = hosted.mode == "play" and hosted.record.winner is None
    return StoredGame(hosted.id, hosted.turn, hosted.mode, in_play, hosted.record.to_line(), hand)


def restored(row: StoredGame) -> HostedGame:
    try:
        (record,) = parse_records(row.record).records
        if one_of("mode", row.mode, ("play", "watch", "replay")) == "replay":
            return HostedGame(row.mode, record, turn=row.turn, id=row.id)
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
        if (game.seat, len(game.results), game.winner) != (VISITOR, len(record.results), None):
            raise InputError("a stored hand must wait for the visitor")
    return game
