"""The stepper's face for a learner in one seat: its seating, and what it is shown and paid."""

from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.engine.batch import record_opening
from dominoes_rl.engine.chance import AGENTS, EPISODES, SEATING, below, stream, uniform
from dominoes_rl.engine.observation import observe, write_mask
from dominoes_rl.engine.play import deal, forced_action, is_legal
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, seat_after
from dominoes_rl.envs.games import (
    AT_DECISIONS,
    AT_EVERY_MOVE,
    JUST_DEALT,
    LEARNER,
    Episode,
    GameArrays,
    forfeit,
    play_on,
    start,
)


class LearnerState(Struct):
    """The learner's part in one game.

    An episode may end before the learner has had any choice. Dropping it would bias returns, so the learner
    is then shown its last forced move, and gets the outcome for making it.
    """

    rng: int = field("i8")  # the state of the random numbers that fill the seats
    seat: int = field("i8")
    pay_when_held: float = field("f8")  # what it had earned when its game was copied to `held`
    stepped: bool = field("?")  # whether it has given an action yet


class LearnerArrays(NamedTuple):
    """Every array has a row for each game."""

    learners: np.ndarray
    held: np.ndarray  # the table before the learner's latest forced move, until it has stepped
    pay: np.ndarray  # what each seat has earned, and not yet been given
    # What the learner is shown.
    observation: np.ndarray
    mask: np.ndarray
    rewards: np.ndarray
    done: np.ndarray


class Seating(NamedTuple):
    seat: int  # the learner's, or NOBODY for any
    stops: np.ndarray  # for each agent
    # Row r: the chance that the seat r + 1 after the learner gets this agent or an earlier one.
    odds: np.ndarray


@kernel
def deal_games(
    games: GameArrays,
    learners: np.ndarray,
    which: np.ndarray,
    seeds: np.ndarray,
    stock: np.ndarray,
    seating: Seating,
) -> None:
    """A seed of NOTHING means the game's next episode. `stock` fixes the first deal, unless it is empty."""
    for i in range(len(which)):
        game = which[i]
        table = games.tables[game]
        episode = games.episodes[game]
        seed = stream(table.seed, EPISODES, 0) if seeds[i] == NOTHING else seeds[i]
        start(table, games.histories[game], episode, seed)
        if len(stock):
            for place in range(table.tiles):
                table.stock[place] = stock[place]
            deal(table)
            record_opening(table, games.histories[game])
        _choose_holders(table, episode, learners[game], seating)
        episode.rngs[0] = stream(seed, AGENTS, 0)
        episode.waits_for = JUST_DEALT
        learners[game].stepped = False


@kernel
def reseat_games(games: GameArrays, learners: np.ndarray, seating: Seating) -> None:
    for game in range(len(learners)):
        _choose_holders(games.tables[game], games.episodes[game], learners[game], seating)


@inline
def _choose_holders(table: Table, episode: Episode, learner: LearnerState, seating: Seating) -> None:
    learner.rng = stream(table.seed, SEATING, 0)
    any_seat = below(learner, table.players)
    learner.seat = any_seat if seating.seat == NOBODY else seating.seat
    episode.holders[learner.seat] = LEARNER
    for step in range(1, table.players):
        roll = uniform(learner)
        agent = 0
        while seating.odds[step - 1, agent] < roll:
            agent += 1
        seat = seat_after(table, learner.seat, step)
        episode.holders[seat] = agent
        episode.stops[seat] = seating.stops[agent]


@kernel
def seeds_for_agents(games: GameArrays, which: np.ndarray, seeds: np.ndarray) -> None:
    """For each of these games, a seed for the `rng` of the agent in Python that it waits for."""
    for i in range(len(which)):
        episode = games.episodes[which[i]]
        seeds[i] = stream(episode.rngs[0], AGENTS, 0)
        if forced_action(games.tables[which[i]]) == NOTHING:  # so that a forced move changes no later one
            episode.rngs[0] = seeds[i]


@kernel
def play_games(
    games: GameArrays,
    own: LearnerArrays,
    which: np.ndarray,
    actions: np.ndarray,
    agents: CompiledAgents,
    skip_forced: bool,
) -> tuple[int, int]:
    """Give each of these games the action that it waits for, and play on until it must wait again.

    Returns how many games wait for an agent in Python, and how many the learner forfeited.
    """
    waiting = 0
    forfeits = 0
    for i in range(len(which)):
        game = which[i]
        episode = games.episodes[game]
        action = actions[i]
        if episode.waits_for == JUST_DEALT:
            action = NOTHING
            for seat in range(own.pay.shape[1]):
                own.pay[game, seat] = 0
        elif episode.waits_for in (LEARNER, NOBODY):
            forfeits += not _take_action(games, own, game, action)
        if episode.waits_for != NOBODY:
            _play_to_the_learner(games, own, game, action, agents, skip_forced)
        if episode.waits_for >= 0:  # an agent's number
            waiting += 1
        else:
            _show(games, own, game)
    return waiting, forfeits


@inline
def _take_action(games: GameArrays, own: LearnerArrays, game: int, action: int) -> bool:
    """Return whether the learner's action is legal. If it isn't, the learner forfeits."""
    learner = own.learners[game]
    learner.stepped = True
    if games.episodes[game].waits_for == NOBODY:  # it was shown the held table
        if is_legal(own.held[game], action):
            return True
        games.tables[game] = own.held[game]
        own.pay[game, learner.seat] = learner.pay_when_held
    elif is_legal(games.tables[game], action):
        return True
    forfeit(games.tables[game], games.episodes[game], own.pay[game])
    return False


@inline
def _play_to_the_learner(
    games: GameArrays, own: LearnerArrays, game: int, action: int, agents: CompiledAgents, skip_forced: bool
) -> None:
    table = games.tables[game]
    episode = games.episodes[game]
    learner = own.learners[game]
    episode.stops[learner.seat] = AT_DECISIONS if skip_forced and learner.stepped else AT_EVERY_MOVE
    while True:
        play_on(table, games.histories[game], episode, agents, action, own.pay[game])
        if episode.waits_for != LEARNER or learner.stepped or not skip_forced:
            return
        action = forced_action(table)
        if action == NOTHING:
            return
        # Every seat has a turn in every hand, so an episode without a choice has such a table.
        own.held[game] = table
        learner.pay_when_held = own.pay[game, learner.seat]


@inline
def _show(games: GameArrays, own: LearnerArrays, game: int) -> None:
    learner = own.learners[game]
    is_over = games.episodes[game].waits_for == NOBODY
    shown = own.held[game] if is_over and not learner.stepped else games.tables[game]
    observe(shown, learner.seat, own.observation[game])
    write_mask(shown, learner.seat, own.mask[game])
    own.done[game] = is_over and learner.stepped
    own.rewards[game] = 0
    if learner.stepped:
        own.rewards[game] = own.pay[game, learner.seat]
        own.pay[game, learner.seat] = 0
