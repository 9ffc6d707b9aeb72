"""A position as JSON: the requests that `dominoes-rl move` reads, and that a `cmd:` agent is sent."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine.rules import preset, rules_from
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.engine.view import View
from dominoes_rl.render.line import line_of

MAX_LINE = 2**16  # bytes
POSITION_KEYS = ("rules", "seat", "hand", "moves", "scores", "opening_forced", "line", "hand_sizes")


def tile_name(tile: Tile) -> str:
    return f"{tile[0]}-{tile[1]}"


def position_of(view: View) -> dict[str, Any]:
    """The arguments of `View.from_moves`, or of `View.from_line` if the moves don't explain the hands."""
    rules = view.rules
    position = {"seat": view.seat, "hand": list(map(tile_name, view.hand)), "scores": list(view.scores)}
    if view.changed_hands:
        line = [tile_name((each.left, each.right)) for each in line_of(view.history, rules)]
        return position | {"line": line, "hand_sizes": list(view.hand_sizes)}
    moves = [[seat, rules.describe(action)] for seat, action in view.history]
    return position | {"moves": moves, "opening_forced": view.opening_forced}


def request_of(view: View) -> dict[str, Any]:
    legal_moves = list(map(view.rules.describe, view.legal_actions))
    return {"rules": asdict(view.rules), **position_of(view), "legal_moves": legal_moves}


def read_message(line: bytes) -> dict[str, Any]:
    """The JSON object on a line, which was read with a limit of `MAX_LINE + 1`."""
    if len(line) > MAX_LINE:
        raise InputError(f"the line is longer than the limit of {MAX_LINE:,} bytes")
    try:
        message = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the line {_quoted(line)} isn't JSON: {getattr(error, 'msg', error)}") from None
    if not isinstance(message, dict):
        raise InputError(f"the line {_quoted(line)} isn't a JSON object, in curly brackets")
    return message


def _quoted(line: bytes) -> str:
    return brief(line.decode(errors="replace").strip())


def view_in(request: Mapping[str, Any], default_rules: dict[str, Any]) -> View:
    """The position in a request. Its rules are a name, or changes to some of the default ones."""
    changes = request.get("rules", {})
    if not isinstance(changes, str | dict):
        raise InputError(f'rules must be a name, or an object such as {{"players": 3}}, not {brief(changes)}')
    rules = rules_from(default_rules | (preset(changes) if isinstance(changes, str) else changes))
    by_line = "line" in request and "moves" not in request
    needed = ("seat", "hand", "line", "hand_sizes") if by_line else ("seat", "hand", "moves")
    if missing := [key for key in needed if key not in request]:
        raise InputError(
            f"the request lacks {missing[0]}; it needs seat, hand and either moves, or line and hand_sizes"
        )
    given: Any = {key: request[key] for key in needed} | {"scores": request.get("scores")}
    if by_line:
        return View.from_line(rules, **given)
    return View.from_moves(rules, **given, opening_forced=request.get("opening_forced"))
