"""The compiled loops that play every seat but the learner's."""

from typing import Any

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.engine.chance import AGENTS, EPISODES, SEATING, below, stream, uniform
from dominoes_rl.engine.observation import observe, write_mask
from dominoes_rl.engine.play import deal, forced_action, is_legal, next_hand, start_match
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, seat_after
from dominoes_rl.envs.batch.kernels import log_opening, play_and_log
from dominoes_rl.envs.episodes import Terms, settle_forfeit, settle_hand

# What an episode waits for. A FOREGONE one ended before the learner had any choice. Dropping it would
# bias returns, so the learner is shown its last forced move, and gets the outcome for making it.
DEALT, LEARNER, PYTHON_AGENT, FOREGONE, OVER = range(5)

Episode = Any  # one EPISODE record
EPISODE = np.dtype(
    [
        ("rng", "i8"),
        ("phase", "i8"),
        ("learner", "i8"),
        ("opponents", "i8", (MAX_PLAYERS,)),  # for each seat, an index into the agents
        ("pay", "f8", (MAX_PLAYERS,)),  # earned, and not yet handed over
        ("pay_when_held", "f8"),
        ("stepped", "?"),  # the learner has given an action
    ],
    align=True,
)


@kernel
def deal_games(
    tables: np.ndarray, logs: np.ndarray, episodes: np.ndarray, games: np.ndarray, seeds: np.ndarray,
    stock: np.ndarray, seat: int, odds: np.ndarray,
) -> None:  # fmt: skip
    """A seed of NOTHING means the game's next episode. `stock` fixes the first deal, unless it is empty."""
    for i in range(len(games)):
        table, episode = tables[games[i]], episodes[games[i]]
        start_match(table, stream(table.seed, EPISODES, 0) if seeds[i] == NOTHING else seeds[i])
        if len(stock):
            for place in range(table.tiles):
                table.stock[place] = stock[place]
            deal(table)
        log_opening(table, logs[games[i]])
        _draw_seats(table, episode, seat, odds)
        episode.phase, episode.stepped, episode.rng = DEALT, False, stream(table.seed, AGENTS, 0)
        for payee in range(table.players):
            episode.pay[payee] = 0


@kernel
def reseat_games(tables: np.ndarray, episodes: np.ndarray, seat: int, odds: np.ndarray) -> None:
    for game in range(len(tables)):
        rng = episodes[game].rng
        _draw_seats(tables[game], episodes[game], seat, odds)
        episodes[game].rng = rng


@inline
def _draw_seats(table: Table, episode: Episode, seat: int, odds: np.ndarray) -> None:
    episode.rng = stream(table.seed, SEATING, 0)
    drawn = below(episode, table.players)
    episode.learner = drawn if seat == NOBODY else seat
    for step in range(1, table.players):
        luck, agent = uniform(episode), 0
        while odds[step - 1, agent] < luck:
            agent += 1
        episode.opponents[seat_after(table, episode.learner, step)] = agent


@kernel
def play_games(
    tables: np.ndarray, held: np.ndarray, logs: np.ndarray, episodes: np.ndarray, games: np.ndarray,
    actions: np.ndarray, minds: np.ndarray, weights: np.ndarray, compiled: np.ndarray, terms: Terms,
    skip: bool, observation: np.ndarray, mask: np.ndarray, rewards: np.ndarray, done: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Give each game the action it waits for, and play on until it must wait again.

    Returns how many games wait for a Python agent, and how many the learner forfeited.
    """
    waiting = forfeits = 0
    for i in range(len(games)):
        game = games[i]
        table, episode, action = tables[game], episodes[game], actions[i]
        if episode.phase == DEALT:
            action = NOTHING
        elif episode.phase != PYTHON_AGENT:
            forfeits += not _take_action(tables, held, game, episode, action, terms)
        if episode.phase != OVER:
            _play_on(tables, held, game, logs[game], episode, action, minds, weights, compiled, terms, skip)
        if episode.phase == PYTHON_AGENT:
            waiting += 1
            continue
        shown = held[game] if episode.phase == FOREGONE else table
        observe(shown, episode.learner, observation[game])
        write_mask(shown, episode.learner, mask[game])
        rewards[game], done[game] = 0, episode.phase == OVER
        if episode.stepped:
            rewards[game], episode.pay[episode.learner] = episode.pay[episode.learner], 0
    return waiting, forfeits


@inline
def _take_action(
    tables: np.ndarray, held: np.ndarray, game: int, episode: Episode, action: int, terms: Terms
) -> bool:
    """Return whether the learner's action is legal. If it isn't, the learner forfeits."""
    episode.stepped = True
    if episode.phase == FOREGONE:
        episode.phase = OVER
        if is_legal(held[game], action):
            return True
        tables[game] = held[game]
        episode.pay[episode.learner] = episode.pay_when_held
    elif is_legal(tables[game], action):
        return True
    settle_forfeit(tables[game], terms.pays_points, episode.pay)
    tables[game].over, episode.phase = True, OVER
    return False


@inline
def _play_on(
    tables: np.ndarray, held: np.ndarray, game: int, log: np.ndarray, episode: Episode, action: int,
    minds: np.ndarray, weights: np.ndarray, compiled: np.ndarray, terms: Terms, skip: bool,
) -> None:  # fmt: skip
    table = tables[game]
    while True:
        if action != NOTHING:
            play_and_log(table, log, action)
        if table.over:
            if settle_hand(table, terms.single_hand, terms.pays_points, episode.pay):
                episode.phase = OVER if episode.stepped else FOREGONE
                return
            next_hand(table)
            log_opening(table, log)
        action = forced_action(table)
        if table.seat == episode.learner:
            if action == NOTHING or not skip:
                episode.phase = LEARNER
                return
            if not episode.stepped:  # every seat has a turn in every hand, so a FOREGONE episode has this
                held[game] = table
                episode.pay_when_held = episode.pay[episode.learner]
        elif action == NOTHING:
            agent = episode.opponents[table.seat]
            if not compiled[agent]:
                episode.phase = PYTHON_AGENT
                return
            mind = minds[agent]
            mind.rng = episode.rng
            action = choose(table, mind, weights)
            episode.rng = mind.rng
