"""Games and positions as the page draws them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from dominoes_rl.engine import HandResult, Rules, View
from dominoes_rl.engine.rules import PRESETS
from dominoes_rl.engine.scoring import Term
from dominoes_rl.play.web.hosted import Frame, HostedGame
from dominoes_rl.render.line import line_of
from dominoes_rl.render.words import seat_names, sum_in_words

Json = dict[str, Any]

LONGEST_NAME = 22  # characters


def game_json(hosted: HostedGame, obstacle: str | None = None) -> Json:
    record = hosted.record
    agents = seat_names(record.rules, record.agents)
    return {
        "id": hosted.id,
        "mode": hosted.mode,
        "turn": hosted.turn,
        "rules": _rules_json(record.rules),
        "agents": agents,
        "names": _told_apart([_shortened(name, agents) for name in agents]),
        "finished": len(record.results),
        "over": record.winner is not None,
        "obstacle": obstacle,
        "frames": [frame_json(frame) for frame in hosted.frames],
    }


def _rules_json(rules: Rules) -> Json:
    fields = dataclasses.asdict(rules)
    preset = next((name for name, changes in PRESETS.items() if changes.items() <= fields.items()), None)
    return fields | {"tiles_each": rules.tiles_each, "preset": preset}


def frame_json(frame: Frame) -> Json:
    view = frame.view
    line = line_of(view.history, view.rules)
    seats = zip(view.hand_sizes, frame.face_up, view.scores, strict=True)
    return {
        "hand": frame.hand,
        "step": frame.step,
        "seats": [{"size": size, "tiles": tiles, "score": score} for size, tiles, score in seats],
        "boneyard": view.boneyard_size,
        "line": [(tile.left, tile.right) for tile in line],
        "opening": next((index for index, tile in enumerate(line) if tile.turn == 0), None),
        "ends": view.ends,
        "to_move": view.to_move,
        "moves": [move_json(action, view) for action in view.legal_actions],
        "events": _events(view),
        "result": frame.result and _result_json(frame.result, frame.terms, view),
    }


def move_json(action: int, view: View) -> Json:
    """A move in this position. Its tile is written with the matched number first."""
    tile = view.rules.placement(action)
    if tile is None:
        return {"action": action, "kind": view.rules.describe(action)}
    if not view.ends:
        return {"action": action, "kind": "open", "tile": tile}
    return {
        "action": action,
        "kind": "lay",
        "tile": tile,
        "end": "right" if tile[0] == view.ends[1] else "left",
    }


def _events(view: View) -> list[Json]:
    events: list[Json] = []
    for turn, (seat, action) in enumerate(view.history):
        if tile := view.rules.placement(action):
            first = "open" if view.opening_forced else "lead"
            kind = "lay" if turn else first
            events.append({"seat": seat, "kind": kind, "tile": tile})
        else:
            line = line_of(view.history[:turn], view.rules)
            ends = sorted((line[0].left, line[-1].right))
            events.append({"seat": seat, "kind": view.rules.describe(action), "ends": ends})
    return events


def _result_json(result: HandResult, terms: Sequence[Term], view: View) -> Json:
    rules = view.rules
    winner = result.winner
    won = [winner is not None and rules.side(seat) == rules.side(winner) for seat in range(rules.players)]
    match_winner = winner if max(view.scores) >= rules.target else None
    rule, working = sum_in_words(result, terms, rules)
    return {
        "winner": winner,
        "points": result.points,
        "blocked": result.blocked,
        "dots": [term.dots for term in terms],
        "gains": [result.points if wins else None for wins in won],
        "rule": rule,
        "sum": working,
        "champion": match_winner,
    }


def _shortened(name: str, names: list[str]) -> str:
    """A long name keeps its end, as that says most of a path, unless it differs from another only earlier."""
    if len(name) <= LONGEST_NAME:
        return name
    alike = [other for other in names if other.endswith(name[-LONGEST_NAME:])]
    differences = (at for at, letters in enumerate(zip(*alike, strict=False)) if len(set(letters)) > 1)
    stop = max(next(differences, len(name)) + LONGEST_NAME // 3, LONGEST_NAME)
    start = min(stop, len(name)) - LONGEST_NAME
    before = "…" if start > 0 else ""
    after = "…" if stop < len(name) else ""
    return before + name[start:stop] + after


def _told_apart(names: list[str]) -> list[str]:
    """Numbers the namesakes: "expert 1", "expert 2"."""
    return [
        f"{name} {names[: seat + 1].count(name)}" if names.count(name) > 1 else name
        for seat, name in enumerate(names)
    ]
