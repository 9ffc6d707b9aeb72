"""The compiled loops under `BatchEnv`."""

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.engine.chance import EPISODES, stream
from dominoes_rl.engine.observation import observe, write_mask
from dominoes_rl.engine.play import forced_action, is_legal, next_hand, play, start_match
from dominoes_rl.engine.table import NOTHING, Table
from dominoes_rl.engine.tiles import HIGH, LOW
from dominoes_rl.envs.episodes import Terms, settle_forfeit, settle_hand

Arrays = tuple[np.ndarray, ...]  # observation, mask, seat, rewards, done and final observation, a row a game


@kernel
def reset_games(tables: np.ndarray, logs: np.ndarray, seeds: np.ndarray, skip: bool, step: Arrays) -> None:
    observation, mask, seat = step[0], step[1], step[2]
    for game in range(len(tables)):
        _begin(tables[game], logs[game], seeds[game], skip)
        _show(tables[game], observation[game], mask[game])
        seat[game] = tables[game].seat


@kernel
def step_games(
    tables: np.ndarray, logs: np.ndarray, actions: np.ndarray, terms: Terms, skip: bool, step: Arrays,
    start: int, stop: int,
) -> int:  # fmt: skip
    """Step games `start` to `stop`, and return how many were forfeited."""
    observation, mask, seat, rewards, done, final_observation = step
    forfeits = 0
    for game in range(start, stop):
        table, log, mover = tables[game], logs[game], tables[game].seat
        if is_legal(table, actions[game]):
            done[game] = _advance(table, log, actions[game], terms, skip, rewards[game])
        else:
            settle_forfeit(table, terms.pays_points, rewards[game])
            table.over = done[game] = True
            forfeits += 1
        if done[game]:
            observe(table, mover, final_observation[game])
            _begin(table, log, stream(table.seed, EPISODES, 0), skip)
        _show(table, observation[game], mask[game])
        seat[game] = table.seat
    return forfeits


@inline
def _advance(
    table: Table, log: np.ndarray, action: int, terms: Terms, skip: bool, rewards: np.ndarray
) -> bool:
    while action != NOTHING:
        play_and_log(table, log, action)
        if table.over:
            if settle_hand(table, terms.single_hand, terms.pays_points, rewards):
                return True
            next_hand(table)
            log_opening(table, log)
        action = forced_action(table) if skip else NOTHING
    return False


@kernel
def _begin(table: Table, log: np.ndarray, seed: int, skip: bool) -> None:
    start_match(table, seed)
    while skip and not table.over and forced_action(table) != NOTHING:
        play_and_log(table, log, forced_action(table))
    if table.over:  # a hand with no choice in it is shown from its start, so that its reward has a step
        start_match(table, seed)
    log_opening(table, log)


@inline
def _show(table: Table, observation: np.ndarray, mask: np.ndarray) -> None:
    observe(table, table.seat, observation)
    write_mask(table, table.seat, mask)


@inline
def play_and_log(table: Table, log: np.ndarray, action: int) -> None:
    log[table.turns, 0], log[table.turns, 1] = table.seat, action
    play(table, action)


@inline
def log_opening(table: Table, log: np.ndarray) -> None:
    if table.opening_forced:
        log[0, 0], log[0, 1] = table.opener, table.numbers * HIGH[table.opening] + LOW[table.opening]


@kernel
def first_illegal(tables: np.ndarray, actions: np.ndarray) -> int:
    for game in range(len(tables)):
        if not is_legal(tables[game], actions[game]):
            return game
    return NOTHING


@kernel
def choose_for(
    tables: np.ndarray, games: np.ndarray, minds: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(games)):
        out[i] = choose(tables[games[i]], minds[0], weights)
