"""The routes under the page. They are internal, and change together with the scripts in static/."""

import dataclasses
import functools
import os
import secrets
from collections.abc import Callable
from typing import Annotated, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Response

from dominoes_rl._support.checks import InputError, whole_number
from dominoes_rl._support.config import Integer, Section
from dominoes_rl._support.files import MEGABYTE
from dominoes_rl.engine import Game, Rules, View
from dominoes_rl.play.session import PERSON
from dominoes_rl.play.web.coaching import hint_json, review_json, teaching_json
from dominoes_rl.play.web.hosted import HostedGame, past_frame, past_frames
from dominoes_rl.play.web.lobby import Lobby
from dominoes_rl.play.web.responses import Json, frame_json, game_json
from dominoes_rl.play.web.roster import Roster
from dominoes_rl.play.web.store import Store
from dominoes_rl.records.file import parse_records

# The choices that decide whether a policy can play, as the dialog names them. The standard game is first.
TABLES = {
    (game, players): Rules(draw=game == "draw", players=seats, teams=players == "teams")
    for players, seats in {"2": 2, "3": 3, "4": 4, "teams": 4}.items()
    for game in ("draw", "block")
}

MAX_REQUEST = MEGABYTE
PROBLEMS_SHOWN = 3


class Settings(Section):
    """The rules that the page offers."""

    players: Literal[2, 3, 4] = 2
    draw: bool = True
    teams: bool = False
    target: Literal[100, 150, 200, 250] = 100
    reserve: Literal[0, 2] = 0
    lead: Literal["highest", "winner", "rotate"] = "highest"
    blocked_scoring: Literal["differences", "total", "opponents"] = "differences"
    draw_limit: Literal[1, 2, 3] | None = None
    count: Literal["opponents", "all"] = "opponents"
    capicua: Literal[0, 25] = 0


def offer_json(roster: Roster, opponent: str) -> Json:
    """`named` is the first agent on the command line, and `tables` are those that it can play."""
    named = next(iter(roster.extras), None)
    tables = [
        {"game": game, "players": players}
        for (game, players), rules in TABLES.items()
        if named and roster.suits(named, rules)
    ]
    return {"agents": roster.names, "opponent": opponent, "named": named, "tables": tables}


class NewGame(Section):
    rules: Settings = Settings()
    agents: list[str]  # for the seats after the visitor's or, to watch, for all


class AtTurn(Section):
    turn: Integer


class Move(AtTurn):
    action: Integer
    keep_drawing: bool = False  # until a tile fits


def routes(roster: Roster, store: Store, opponent: str, new_game: Callable[[Rules], Game]) -> APIRouter:
    api = APIRouter(prefix="/api")
    lobby = Lobby(store)
    # The coach thinks far longer than `expert` does. It queues apart, so that moves never wait behind it.
    in_coach_thread = functools.partial(to_thread.run_sync, limiter=CapacityLimiter(os.cpu_count() or 1))
    # By `server`, an open page can tell that there has been a restart.
    on_offer = offer_json(roster, opponent) | {"request_limit": MAX_REQUEST, "server": secrets.token_hex(8)}

    def view_at(game: str, turn: int, hand: int | None, step: int) -> View:
        """The mover's view at a step of a finished hand, or else the visitor's at the turn on show."""
        if hand is not None:
            return past_frame(lobby.find(game).record_with(hand), hand, step).view
        hosted = lobby.find_at(game, turn)
        if hosted.mode != "play":
            raise InputError("Nobody is playing this game; name a finished hand.")
        return hosted.frames[-1].view

    @api.get("/offer")
    async def offer() -> Json:
        return on_offer

    @api.post("/games")
    def start(wanted: NewGame) -> Json:
        game = new_game(Rules(**wanted.rules.model_dump()))
        return game_json(lobby.add(HostedGame.started(game, wanted.agents, roster)))

    @api.post("/replays")
    def open_saved(content: Annotated[bytes, Body()] = b"", match: int = 0) -> Json:
        records, damaged = parse_records(content)
        records = [record for record in records if record.results]
        more = len(damaged) - PROBLEMS_SHOWN
        problems = [f"Skipped {problem}" for problem in damaged[:PROBLEMS_SHOWN]]
        problems += [f"And {more:,} more."] if more > 0 else []
        if not records:
            raise InputError("\n".join(["This file has no game record that can be read.", *problems]))
        hosted = lobby.add(HostedGame.opened(records[whole_number("match", match, 0, len(records) - 1)]))
        return {"game": game_json(hosted), "matches": len(records), "problems": problems}

    @api.get("/games/{game}")
    def resume(game: str) -> Json:
        hosted = lobby.find_settled(game)
        return game_json(dataclasses.replace(hosted, frames=hosted.frames[-1:]), hosted.obstacle(roster))

    @api.get("/games/{game}/summary")
    def summary(game: str) -> Json:
        """For the list of unfinished matches."""
        return resume(game) | {"changed": store.changed(game)}

    @api.post("/games/{game}/moves")
    def move(game: str, move: Move) -> Json:
        return game_json(
            lobby.change(game, move.turn, lambda hosted: hosted.move(move.action, roster, move.keep_drawing))
        )

    @api.post("/games/{game}/deal")
    def deal(game: str, after: AtTurn) -> Json:
        return game_json(lobby.change(game, after.turn, lambda hosted: hosted.deal(roster)))

    @api.get("/games/{game}/hands/{hand}")
    def replay(game: str, hand: int) -> Json:
        return {"frames": list(map(frame_json, past_frames(lobby.find(game).record_with(hand), hand)))}

    @api.get("/games/{game}/hands/{hand}/review")
    async def review(game: str, hand: int) -> Json:
        def answer() -> Json:
            hosted = lobby.find(game)
            return review_json(hosted.record_with(hand), hand, [PERSON] if hosted.mode == "play" else None)

        return await in_coach_thread(answer)

    @api.get("/games/{game}/hint")
    async def hint(game: str, turn: int = 0, hand: int | None = None, step: int = 0) -> Json:
        return await in_coach_thread(lambda: hint_json(view_at(game, turn, hand, step)))

    @api.get("/games/{game}/teaching")
    async def teaching(
        game: str, turn: int = 0, hand: int | None = None, step: int = 0, policy: str = ""
    ) -> Json:
        return await in_coach_thread(lambda: teaching_json(view_at(game, turn, hand, step), roster, policy))

    @api.get("/games/{game}/record")
    def download(game: str) -> Response:
        record = lobby.find(game).record
        if not record.results:
            raise InputError("Finish a hand first: the download has only finished hands.")
        return Response(record.to_line() + "\n", media_type="application/jsonl")

    return api
