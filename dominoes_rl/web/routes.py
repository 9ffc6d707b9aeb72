"""The routes under the page. They are internal, and change together with the scripts in static/."""

import functools
import os
from collections.abc import Callable
from typing import Annotated, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Response

from dominoes_rl._support.checks import InputError, whole_number
from dominoes_rl._support.config import Section
from dominoes_rl._support.files import MEGABYTE
from dominoes_rl.engine import Game, Rules, View
from dominoes_rl.records.file import parse_records
from dominoes_rl.web.coaching import hint_json, review_json, teaching_json
from dominoes_rl.web.frames import VISITOR, past_frame, past_frames
from dominoes_rl.web.hosted_games import HostedGame, HostedState, LiveGame
from dominoes_rl.web.lobby import Lobby
from dominoes_rl.web.responses import Json, frame_json, game_json
from dominoes_rl.web.roster import Roster

MAX_REQUEST = MEGABYTE
PROBLEMS_SHOWN = 3


class Settings(Section):
    """The rules that the page offers."""

    players: Literal[2, 3, 4] = 2
    draw: bool = True
    teams: bool = False
    target: Literal[100, 150, 250] = 100
    reserve: Literal[0, 2] = 0
    lead: Literal["highest", "winner"] = "highest"


class NewGame(Section):
    rules: Settings = Settings()
    agents: list[str]  # for the seats after the visitor's or, to watch, for all


class Turn(Section):
    turn: int


class Move(Turn):
    action: int


def routes(roster: Roster, opponent: str, new_game: Callable[[Rules], Game]) -> APIRouter:
    api, lobby = APIRouter(prefix="/api"), Lobby()
    # The coach thinks far longer than `expert` does. It queues apart, so that moves never wait behind it.
    in_coach_thread = functools.partial(to_thread.run_sync, limiter=CapacityLimiter(os.cpu_count() or 1))

    def changed(hosted: HostedGame, state: HostedState) -> Json:
        return game_json(hosted, state, state.frames)

    def view_at(game: str, hand: int | None, step: int) -> View:
        """The mover's view at a step of a finished hand, or else the visitor's view now."""
        hosted = lobby.find(game)
        if hand is not None:
            return past_frame(hosted.record_with(hand), hand, step).view
        if hosted.mode != "play":
            raise InputError("nobody is playing this game; name a finished hand")
        return hosted.state.frames[-1].view

    @api.get("/offer")
    def offer() -> Json:
        return {"agents": roster.names, "opponent": opponent, "request_limit": MAX_REQUEST}

    @api.post("/games")
    def start(wanted: NewGame) -> Json:
        hosted = LiveGame(new_game(Rules(**wanted.rules.model_dump())), wanted.agents, roster)
        lobby.add(hosted)
        return changed(hosted, hosted.state)

    @api.post("/replays")
    def open_saved(content: Annotated[bytes, Body()] = b"", match: int = 0) -> Json:
        records, damaged = parse_records(content)
        records = [record for record in records if record.results]
        more = len(damaged) - PROBLEMS_SHOWN
        problems = [f"Skipped {problem}" for problem in damaged[:PROBLEMS_SHOWN]]
        problems += [f"And {more:,} more."] if more > 0 else []
        if not records:
            raise InputError(
                "\n".join(["this file has no game; open one that was downloaded here.", *problems])
            )
        hosted = HostedGame(records[whole_number("match", match, 0, len(records) - 1)])
        lobby.add(hosted)
        return {"game": changed(hosted, hosted.state), "matches": len(records), "problems": problems}

    @api.get("/games/{game}")
    def resume(game: str) -> Json:
        hosted = lobby.find(game)
        state = hosted.state
        return game_json(hosted, state, state.frames[-1:])

    @api.delete("/games/{game}", status_code=204)
    def leave(game: str) -> None:
        lobby.remove(game)

    @api.post("/games/{game}/moves")
    def move(game: str, move: Move) -> Json:
        hosted = lobby.find(game)
        return changed(hosted, hosted.move(move.turn, move.action))

    @api.post("/games/{game}/deal")
    def deal(game: str, after: Turn) -> Json:
        hosted = lobby.find(game)
        return changed(hosted, hosted.deal(after.turn))

    @api.get("/games/{game}/hands/{hand}")
    def replay(game: str, hand: int) -> Json:
        return {"frames": list(map(frame_json, past_frames(lobby.find(game).record_with(hand), hand)))}

    @api.get("/games/{game}/hands/{hand}/review")
    async def review(game: str, hand: int) -> Json:
        hosted = lobby.find(game)
        seats = [VISITOR] if hosted.mode == "play" else None
        return await in_coach_thread(lambda: review_json(hosted.record_with(hand), hand, seats))

    @api.get("/games/{game}/hint")
    async def hint(game: str, hand: int | None = None, step: int = 0) -> Json:
        return await in_coach_thread(lambda: hint_json(view_at(game, hand, step)))

    @api.get("/games/{game}/teaching")
    async def teaching(game: str, hand: int | None = None, step: int = 0, policy: str = "") -> Json:
        usual = f"{opponent}@1" if f"{opponent}@1" in roster.policies else "expert@1"
        return await in_coach_thread(
            lambda: teaching_json(view_at(game, hand, step), roster, policy or usual)
        )

    @api.get("/games/{game}/record")
    def download(game: str) -> Response:
        record = lobby.find(game).state.record
        if not record.results:
            raise InputError("finish a hand first: the download has only finished hands")
        return Response(record.to_line() + "\n", media_type="application/jsonl")

    return api
