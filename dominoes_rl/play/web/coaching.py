"""The side panel's answers. A hint and a lesson start from a `View`, so they know no more than its seat."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine import View
from dominoes_rl.engine.observation import decode_observation, observation_slices, parts
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.evaluate.coach import (
    Verdict,
    ask_coach,
    gap_in_words,
    is_doubtful,
    looks_worse,
    review_record,
    severity,
)
from dominoes_rl.play.advice import Holding, Losses, hint_in_words, holdings
from dominoes_rl.play.web.hosted import past_frames
from dominoes_rl.play.web.responses import Json, move_json
from dominoes_rl.play.web.roster import Roster, coach_for
from dominoes_rl.records.record import Record

LIKELIEST_TILES = 7
COSTLIEST_MOVES = 4


def hint_json(view: View) -> Json:
    if not view.legal_actions:
        raise InputError("The hand is over, so there is no move to hint at.")
    verdicts, explanation = ask_coach(coach_for(view.rules), view)
    answer, reason = hint_in_words(verdicts)
    return {
        "seat": view.seat,
        "moves": [_valued_move(each.played, each) | {"worse": looks_worse(each)} for each in verdicts],
        "answer": answer,
        "reason": reason,
        "exact": any(verdict.exact for verdict in verdicts),
        "holdings": [_holding_json(holding, view) for holding in holdings(view, explanation.beliefs)],
    }


def _valued_move(action: int, verdict: Verdict) -> Json:
    figures = {"value": verdict.values[action], "points": verdict.points[action]}
    return move_json(action, verdict.view) | figures | {"chance": verdict.chances and verdict.chances[action]}


def _holding_json(holding: Holding, view: View) -> Json:
    numbers = range(view.rules.max_pip + 1)
    return {
        "seat": holding.seat,
        "reasons": holding.reasons,
        "likely": [{"tile": tile, "chance": chance} for tile, chance in holding.likely[:LIKELIEST_TILES]],
        "numbers": [sum(chance for tile, chance in holding.likely if number in tile) for number in numbers],
    }


def review_json(record: Record, hand: int, seats: Collection[int] | None) -> Json:
    verdicts = review_record(record, coach_for(record.rules), seats=seats, hand=hand)
    steps = {frame.view: frame.step for frame in past_frames(record, hand)}
    mistakes = [
        {
            "step": steps[verdict.view],
            "number": len(verdict.view.history) + 1,
            "seat": verdict.view.seat,
            "played": _valued_move(verdict.played, verdict),
            "best": _valued_move(verdict.best, verdict),
            "cost": float(verdict.cost),
            "exact": verdict.exact,
            "unsure_gap": gap_in_words(verdict) if is_doubtful(verdict) else None,
        }
        for verdict in sorted(verdicts, key=severity, reverse=True)
        if looks_worse(verdict)
    ]
    losses: dict[int, Losses] = defaultdict(lambda: Losses([record.rules]))
    for verdict in verdicts:
        losses[verdict.view.seat].add(verdict)
    return {
        "choices": len(verdicts),
        "mistakes": mistakes[:COSTLIEST_MOVES],
        "losses": [
            {"seat": seat, "decisions": each.decisions, "own": each.own, "built_in": each.built_in}
            | {"summary": str(each)}
            for seat, each in sorted(losses.items())
        ],
    }


def teaching_json(view: View, roster: Roster, policy: str) -> Json:
    """Only policies that suit the rules are offered. If `policy` isn't one, a network is preferred."""
    policies = roster.policies_for(view.rules)
    usual = [f"{name}@1" for name in (*roster.extras, "expert")]
    policy = next(name for name in (policy, *usual, *roster.extras, "search") if name in policies)
    probabilities = roster.probabilities(policy, view) if view.legal_actions else {}
    return {
        "seat": view.seat,
        "mask": [int(action in view.legal_actions) for action in range(view.rules.num_actions)],
        "policies": policies,
        "policy": policy,
        "probabilities": {str(action): float(chance) for action, chance in probabilities.items()},
        "parts": _slices(view),
    }


def _slices(view: View) -> list[Json]:
    observation = observation_of(view)
    places = observation_slices(view.rules)
    decoded = decode_observation(observation, view.rules)
    return [
        {
            "name": part.name,
            "start": places[part.name].start,
            "stop": places[part.name].stop,
            "rows": np.atleast_2d(observation[places[part.name]].reshape(part.shape)).tolist(),
            "meaning": None if part.holds == "counts" else _in_words(decoded[part.name], len(part.shape)),
        }
        for part in parts(view.rules)
    ]


def _in_words(value: object, dimensions: int) -> str:
    """Such as "6-3 5-5 / none" for two rows of tiles."""
    if not isinstance(value, list):
        return "none" if value is None else str(value)
    if dimensions == 2:
        return " / ".join(_in_words(row, 1) for row in value)
    return " ".join(f"{high}-{low}" for high, low in value) or "none"
