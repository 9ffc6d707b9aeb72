"""Games and positions as the page draws them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from dominoes_rl.engine import HandResult, Rules, View
from dominoes_rl.render.line import line_of
from dominoes_rl.render.words import seat_names
from dominoes_rl.web.frames import Sight
from dominoes_rl.web.hosted_games import Sitting, State

Json = dict[str, Any]


def game_json(sitting: Sitting, state: State, sights: Sequence[Sight]) -> Json:
    record = state.record
    return {
        "id": sitting.id,
        "mode": sitting.mode,
        "turn": state.turn,
        "title": str(record.rules),
        "rules": dataclasses.asdict(record.rules),
        "names": _told_apart(seat_names(record.rules, record.agents)),
        "finished": len(record.results),
        "over": record.winner is not None,
        "frames": [frame_json(sight) for sight in sights],
    }


def frame_json(sight: Sight) -> Json:
    view = sight.view
    line = line_of(view.history, view.rules)
    seats = zip(view.hand_sizes, sight.face_up, view.scores, strict=True)
    return {
        "hand": sight.hand,
        "step": sight.step,
        "seats": [{"size": size, "tiles": tiles, "score": score} for size, tiles, score in seats],
        "boneyard": view.boneyard_size,
        "line": [(tile.left, tile.right) for tile in line],
        "opening": next((index for index, tile in enumerate(line) if tile.turn == 0), None),
        "ends": view.ends,
        "to_move": view.to_move,
        "moves": [move_json(action, view) for action in view.legal_actions],
        "events": _events(view),
        "result": sight.result and _result_json(sight.result, view),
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
            events.append({"seat": seat, "kind": "lay" if turn else "open", "tile": tile})
        else:
            line = line_of(view.history[:turn], view.rules)
            ends = sorted((line[0].left, line[-1].right))
            events.append({"seat": seat, "kind": view.rules.describe(action), "ends": ends})
    return events


def _result_json(result: HandResult, view: View) -> Json:
    rules, winner = view.rules, result.winner
    dots = [sum(map(sum, hand)) for hand in result.hands]
    won = [winner is not None and rules.side(seat) == rules.side(winner) for seat in range(rules.players)]
    own, others = (
        [each for each, wins in zip(dots, won, strict=True) if wins == side] for side in (True, False)
    )
    rule, working = _scoring(result, rules, own, others)
    return {
        "winner": winner,
        "points": result.points,
        "blocked": result.blocked,
        "dots": dots,
        "gains": [result.points if wins else None for wins in won],
        "rule": rule,
        "sum": working,
        "champion": winner if max(view.scores) >= rules.target else None,
    }


def _scoring(result: HandResult, rules: Rules, own: list[int], others: list[int]) -> tuple[str, str]:
    """The rule that scored a hand, and its sum written out. The points themselves come from the engine."""
    theirs = " + ".join(map(str, others))
    if result.winner is None:
        return "The fewest dots are shared, so nobody scores.", ""
    if not result.blocked:
        if len(others) == 1:
            tiles = [str(sum(tile)) for hand in result.hands for tile in hand]
            return "That scores the dots in the other hand.", " + ".join(tiles) if len(tiles) > 1 else ""
        return f"That scores the dots in the {'opposing' if rules.teams else 'other'} hands.", theirs
    minus = "\N{MINUS SIGN}"
    if rules.teams:
        return "The team with fewer dots scores the difference.", f"({theirs}) {minus} ({own[0]} + {own[1]})"
    if len(others) == 1:
        return "The hand with fewer dots scores the difference.", f"{theirs} {minus} {own[0]}"
    if rules.blocked_scoring == "total":
        return "The fewest dots score all other hands, less their own.", f"{theirs} {minus} {own[0]}"
    differences = " + ".join(f"({dots} {minus} {own[0]})" for dots in others)
    return "The fewest dots score the difference to each other hand.", differences


def _told_apart(names: list[str]) -> list[str]:
    """Numbers the namesakes: "expert 1", "expert 2"."""
    return [
        f"{name} {names[: seat + 1].count(name)}" if names.count(name) > 1 else name
        for seat, name in enumerate(names)
    ]
