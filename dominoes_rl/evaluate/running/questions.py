"""Asking an agent about given positions, under the same watch as in a game."""

import numpy as np

from dominoes_rl.agents.asking import BatchError, checked_batch
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.engine.match import as_action, why_illegal
from dominoes_rl.evaluate.running.compiled_games import seat_seed
from dominoes_rl.evaluate.running.job import Played
from dominoes_rl.evaluate.running.players import Players


def answer_questions(players: Players, played: Played) -> None:
    """Fill in the chunk's `actions`. Each position is a game of its own, with its own random numbers."""
    player, numbers = players.get(0), range(played.start, played.start + len(played.outcomes))
    played.in_batches = player.in_batches
    if player.in_batches and numbers:
        played.actions = _ask_together(players, numbers)
    else:
        played.actions = [_ask(players, number, played) for number in numbers]


def _ask(players: Players, number: int, played: Played) -> int:
    player, view = players.get(0), players.job.questions[number]
    rng = _start(players, number)
    if player.keeps_notes:
        players.timed(player.agent.reset)
    fallbacks = player.agent.fallbacks if player.has_fallback else 0
    answer, _ = players.timed(player.agent.act, view, rng)
    if (action := as_action(answer)) not in view.legal_actions:
        raise players.broke_the_rules(why_illegal(answer, view.seat, view.legal_actions, view.rules))
    players.pending.answered()
    if player.has_fallback:
        played.fallbacks.append((number, 0, player.agent.fallbacks > fallbacks))
    return action


def _ask_together(players: Players, numbers: range) -> list[int]:
    positions = Positions.of(players.job.questions[number] for number in numbers)
    answer, _ = players.timed(players.get(0).agent.act_batch, positions, _start(players, numbers[0]))
    try:
        actions = checked_batch(answer, positions, "")
    except BatchError as error:
        players.pending.ask(0, numbers[error.row])
        raise players.broke_the_rules(error.fault) from None
    players.pending.answered()
    return actions.tolist()


def _start(players: Players, number: int) -> np.random.Generator:
    players.seed_globals(seat_seed(players.job.seed, number, 1))
    players.pending.ask(0, number)
    return np.random.default_rng(seat_seed(players.job.seed, number, 0))
