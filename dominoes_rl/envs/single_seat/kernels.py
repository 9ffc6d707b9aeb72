"""The compiled loops that play every seat but the learner's."""

from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.engine.batch import play_and_record, record_opening
from dominoes_rl.engine.chance import AGENTS, EPISODES, SEATING, below, stream, uniform
from dominoes_rl.engine.observation import observe, write_mask
from dominoes_rl.engine.play import deal, forced_action, is_legal, next_hand, start_match
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, seat_after
from dominoes_rl.envs.episodes import EpisodeOptions, settle_forfeit, settle_hand

# What an episode waits for. A FOREGONE one ended before the learner had any choice. Dropping it would
# bias returns, so the learner is shown its last forced move, and gets the outcome for making it.
DEALT, LEARNER, PYTHON_AGENT, FOREGONE, OVER = range(5)


class Episode(Struct):
    """What a game needs beside its table, when a learner holds one of its seats."""

    rng: int = field("i8")  # the state of the opponents' random numbers
    phase: int = field("i8")  # DEALT, LEARNER, PYTHON_AGENT, FOREGONE or OVER
    learner: int = field("i8")  # the learner's seat
    opponents: np.ndarray = field("i8", MAX_PLAYERS)  # for each other seat, which of the agents holds it
    pay: np.ndarray = field("f8", MAX_PLAYERS)  # what each seat has earned, and not yet been given
    pay_when_held: float = field("f8")  # the learner's entry of that, when its game was copied to `held`
    stepped: bool = field("?")  # whether the learner has given an action yet


class Games(NamedTuple):
    """All that changes in play. Every array has a row for each game."""

    tables: np.ndarray
    held: np.ndarray  # the table before the learner's latest forced move, in case the episode is FOREGONE
    histories: np.ndarray
    episodes: np.ndarray
    # What the learner is shown.
    observation: np.ndarray
    mask: np.ndarray
    rewards: np.ndarray
    done: np.ndarray


class OpponentArrays(NamedTuple):
    """The agents that may hold the other seats."""

    states: np.ndarray  # an `AgentState` for each; that of an agent written in Python is never used
    weights: np.ndarray
    is_compiled: np.ndarray
    needs_forced_moves: np.ndarray
    # Row r: the chance that the seat r + 1 after the learner gets this agent or an earlier one.
    odds: np.ndarray


@kernel
def deal_games(
    games: Games, which: np.ndarray, seeds: np.ndarray, stock: np.ndarray, seat: int, odds: np.ndarray
) -> None:
    """A seed of NOTHING means the game's next episode. `stock` fixes the first deal, unless it is empty."""
    for i in range(len(which)):
        table, episode = games.tables[which[i]], games.episodes[which[i]]
        start_match(table, stream(table.seed, EPISODES, 0) if seeds[i] == NOTHING else seeds[i])
        if len(stock):
            for place in range(table.tiles):
                table.stock[place] = stock[place]
            deal(table)
        record_opening(table, games.histories[which[i]])
        _fill_seats(table, episode, seat, odds)
        episode.phase, episode.stepped, episode.rng = DEALT, False, stream(table.seed, AGENTS, 0)
        for each in range(table.players):
            episode.pay[each] = 0


@kernel
def reseat_games(tables: np.ndarray, episodes: np.ndarray, seat: int, odds: np.ndarray) -> None:
    for game in range(len(tables)):
        rng = episodes[game].rng
        _fill_seats(tables[game], episodes[game], seat, odds)
        episodes[game].rng = rng


@kernel
def find_movers(
    tables: np.ndarray, episodes: np.ndarray, which: np.ndarray, agents: np.ndarray, seeds: np.ndarray
) -> None:
    """For each of these games, the agent in Python that it waits for, and a seed for that agent's `rng`."""
    for i in range(len(which)):
        episode = episodes[which[i]]
        agents[i] = episode.opponents[tables[which[i]].seat]
        seeds[i] = stream(episode.rng, AGENTS, 0)
        if forced_action(tables[which[i]]) == NOTHING:  # so that showing a forced move changes no later one
            episode.rng = seeds[i]


@inline
def _fill_seats(table: Table, episode: Episode, seat: int, odds: np.ndarray) -> None:
    """Seat the learner, at random if `seat` is NOBODY, and pick an agent for each other seat."""
    episode.rng = stream(table.seed, SEATING, 0)
    any_seat = below(episode, table.players)
    episode.learner = any_seat if seat == NOBODY else seat
    for step in range(1, table.players):
        roll, agent = uniform(episode), 0
        while odds[step - 1, agent] < roll:
            agent += 1
        episode.opponents[seat_after(table, episode.learner, step)] = agent


@kernel
def play_games(
    games: Games, which: np.ndarray, actions: np.ndarray, opponents: OpponentArrays, options: EpisodeOptions
) -> tuple[int, int]:
    """Give each of these games the action that it waits for, and play on until it must wait again.

    Returns how many games wait for a Python agent, and how many the learner forfeited.
    """
    waiting = forfeits = 0
    for i in range(len(which)):
        game, action = which[i], actions[i]
        episode = games.episodes[game]
        if episode.phase == DEALT:
            action = NOTHING
        elif episode.phase != PYTHON_AGENT:
            forfeits += not _take_action(games, game, action, options)
        if episode.phase != OVER:
            _play_on(games, game, action, opponents, options)
        if episode.phase == PYTHON_AGENT:
            waiting += 1
            continue
        shown = games.held[game] if episode.phase == FOREGONE else games.tables[game]
        observe(shown, episode.learner, games.observation[game])
        write_mask(shown, episode.learner, games.mask[game])
        games.rewards[game], games.done[game] = 0, episode.phase == OVER
        if episode.stepped:
            games.rewards[game], episode.pay[episode.learner] = episode.pay[episode.learner], 0
    return waiting, forfeits


@inline
def _take_action(games: Games, game: int, action: int, options: EpisodeOptions) -> bool:
    """Return whether the learner's action is legal. If it isn't, the learner forfeits."""
    tables, episode = games.tables, games.episodes[game]
    episode.stepped = True
    if episode.phase == FOREGONE:
        episode.phase = OVER
        if is_legal(games.held[game], action):
            return True
        tables[game] = games.held[game]
        episode.pay[episode.learner] = episode.pay_when_held
    elif is_legal(tables[game], action):
        return True
    settle_forfeit(tables[game], options.pays_points, episode.pay)
    tables[game].over, episode.phase = True, OVER
    return False


@inline
def _play_on(
    games: Games, game: int, action: int, opponents: OpponentArrays, options: EpisodeOptions
) -> None:
    table, history, episode = games.tables[game], games.histories[game], games.episodes[game]
    while True:
        if action != NOTHING:
            play_and_record(table, history, action)
        if table.over:
            if settle_hand(table, options.single_hand, options.pays_points, episode.pay):
                episode.phase = OVER if episode.stepped else FOREGONE
                return
            next_hand(table)
            record_opening(table, history)
        action = forced_action(table)
        if table.seat == episode.learner:
            if action == NOTHING or not options.skip_forced:
                episode.phase = LEARNER
                return
            if not episode.stepped:  # every seat has a turn in every hand, so a FOREGONE episode has this
                games.held[game] = table
                episode.pay_when_held = episode.pay[episode.learner]
        elif action == NOTHING or opponents.needs_forced_moves[episode.opponents[table.seat]]:
            agent = episode.opponents[table.seat]
            if not opponents.is_compiled[agent]:
                episode.phase = PYTHON_AGENT
                return
            state = opponents.states[agent]
            state.rng = episode.rng
            action = choose(table, state, opponents.weights)
            episode.rng = state.rng
