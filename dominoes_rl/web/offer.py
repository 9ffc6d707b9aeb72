"""What the New game dialog can ask for, and whom it suggests."""

from typing import Literal

from dominoes_rl._support.config import Section
from dominoes_rl.engine import Rules
from dominoes_rl.web.responses import Json
from dominoes_rl.web.roster import Roster

# The choices that decide whether a policy can play, as the dialog names them. The standard game is first.
TABLES = {
    (game, players): Rules(draw=game == "draw", players=seats, teams=players == "teams")
    for players, seats in {"2": 2, "3": 3, "4": 4, "teams": 4}.items()
    for game in ("draw", "block")
}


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
