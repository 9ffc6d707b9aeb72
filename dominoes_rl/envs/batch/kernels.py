"""The compiled loops under `BatchEnv`."""

from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.engine.batch import GameBatch, play_and_record, record_opening
from dominoes_rl.engine.chance import EPISODES, stream
from dominoes_rl.engine.observation import observe, write_mask
from dominoes_rl.engine.play import forced_action, is_legal, next_hand, start_match
from dominoes_rl.engine.table import NOTHING, Table
from dominoes_rl.envs.episodes import EpisodeOptions, settle_forfeit, settle_hand


class StepArrays(NamedTuple):
    """Where the kernels write the fields of a `Step`, a row for each game."""

    observation: np.ndarray
    action_mask: np.ndarray
    seat: np.ndarray
    rewards: np.ndarray
    done: np.ndarray
    final_observation: np.ndarray


@kernel
def reset_games(batch: GameBatch, seeds: np.ndarray, options: EpisodeOptions, out: StepArrays) -> None:
    tables, histories = batch
    for game in range(len(tables)):
        _begin(tables[game], histories[game], seeds[game], options.skip_forced)
        _show(tables[game], game, out)


@kernel
def step_games(
    batch: GameBatch, actions: np.ndarray, options: EpisodeOptions, out: StepArrays, start: int, stop: int
) -> int:
    """Step games `start` to `stop`, and return how many were forfeited."""
    tables, histories = batch
    forfeits = 0
    for game in range(start, stop):
        table, history, mover = tables[game], histories[game], tables[game].seat
        if is_legal(table, actions[game]):
            out.done[game] = _advance(table, history, actions[game], options, out.rewards[game])
        else:
            settle_forfeit(table, options.pays_points, out.rewards[game])
            table.over = out.done[game] = True
            forfeits += 1
        if out.done[game]:
            observe(table, mover, out.final_observation[game])
            _begin(table, history, stream(table.seed, EPISODES, 0), options.skip_forced)
        _show(table, game, out)
    return forfeits


@inline
def _advance(
    table: Table, history: np.ndarray, action: int, options: EpisodeOptions, rewards: np.ndarray
) -> bool:
    """Play an action and any forced ones that are skipped after it. Returns whether the episode ended."""
    while action != NOTHING:
        play_and_record(table, history, action)
        if table.over:
            if settle_hand(table, options.single_hand, options.pays_points, rewards):
                return True
            next_hand(table)
            record_opening(table, history)
        action = forced_action(table) if options.skip_forced else NOTHING
    return False


@kernel
def _begin(table: Table, history: np.ndarray, seed: int, skip_forced: bool) -> None:
    start_match(table, seed)
    while skip_forced and not table.over and forced_action(table) != NOTHING:
        play_and_record(table, history, forced_action(table))
    if table.over:  # a hand with no choice in it is shown from its start, so that its reward has a step
        start_match(table, seed)
    record_opening(table, history)


@inline
def _show(table: Table, game: int, out: StepArrays) -> None:
    observe(table, table.seat, out.observation[game])
    write_mask(table, table.seat, out.action_mask[game])
    out.seat[game] = table.seat
