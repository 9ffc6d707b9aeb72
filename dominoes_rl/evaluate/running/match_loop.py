"""The match loop of every evaluation. It plays a game on until an agent has to be asked from Python."""

import numpy as np

from dominoes_rl._support.compiler.jit import direct_kernel, inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.engine.batch import GameBatch, play_and_record, record_opening
from dominoes_rl.engine.chance import AGENTS, SEATING, stream
from dominoes_rl.engine.play import forced_action, next_hand, start_match
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, next_in_boneyard, same_side

DEAL = -2  # in place of an action, to start the game
NEVER, AT_DECISIONS, AT_EVERY_MOVE = range(3)  # when the loop stops for a seat


class Outcome(Struct):
    """How a game (a match, or a single hand) went. Arrays have an entry a seat, and partners' are equal."""

    hands: int = field("i4")  # how many were played
    matches_won: np.ndarray = field("i4", MAX_PLAYERS)  # 0 or 1
    hands_won: np.ndarray = field("i4", MAX_PLAYERS)
    points: np.ndarray = field("i4", MAX_PLAYERS)  # scored in all the hands
    luck: np.ndarray = field("f8", MAX_PLAYERS)  # in net points; 0 unless it was estimated

    # What the loop needs while the game is played.
    seed: int = field("i8")  # of its deals
    rngs: np.ndarray = field("i8", MAX_PLAYERS)  # the state of each seat's random numbers
    entrants: np.ndarray = field("i1", MAX_PLAYERS)  # which of them holds each seat
    stops: np.ndarray = field("i1", MAX_PLAYERS)  # NEVER, AT_DECISIONS or AT_EVERY_MOVE
    single_hand: bool = field("?")
    waits_for: int = field("i1")  # an entrant, or NOBODY once the game is over


@kernel
def play_on(table: Table, history: np.ndarray, game: Outcome, agents: CompiledAgents, action: int) -> None:
    """Play an action, and then on to the game's next stop or its end."""
    if action == DEAL:
        start_match(table, game.seed)
        record_opening(table, history)
        action = NOTHING
    while True:
        if action != NOTHING:
            play_and_record(table, history, action)
        if table.over:
            _add_hand(table, game)
            if game.single_hand or table.match_winner != NOBODY:
                game.waits_for = NOBODY
                return
            next_hand(table)
            record_opening(table, history)
        stops = game.stops[table.seat]
        action = NOTHING if stops == AT_EVERY_MOVE else forced_action(table)
        if action == NOTHING:
            if stops != NEVER:
                game.waits_for = game.entrants[table.seat]
                return
            action = _choose(table, game, agents)


@inline
def _choose(table: Table, game: Outcome, agents: CompiledAgents) -> int:
    state = agents.states[game.entrants[table.seat]]
    state.rng = game.rngs[table.seat]
    action = choose(table, state, agents.weights)
    game.rngs[table.seat] = state.rng
    return action


@inline
def _add_hand(table: Table, game: Outcome) -> None:
    game.hands += 1
    for seat in range(table.players):
        if table.hand_winner != NOBODY and same_side(table, seat, table.hand_winner):
            game.hands_won[seat] += 1
            game.points[seat] += table.points
            game.matches_won[seat] = table.match_winner != NOBODY


@kernel
def deal_seed(seed: int, deal: int) -> int:
    """The `Game` seed that the rotations of one deal share."""
    return stream(seed, SEATING, deal)


@kernel
def seat_seed(seed: int, game: int, seat: int) -> int:
    """The seed of the random numbers that an agent gets in one seat of one game."""
    return stream(stream(seed, AGENTS, game), AGENTS, seat)


@kernel
def seed_games(games: np.ndarray, seed: int, start: int, rotations: int, players: int) -> None:
    """Give games `start` onwards their seeds, which don't depend on where or how they are played."""
    for i in range(len(games)):
        games[i].seed = deal_seed(seed, (start + i) // rotations)
        for seat in range(players):
            games[i].rngs[seat] = seat_seed(seed, start + i, seat)


@kernel
def play_many(
    batch: GameBatch, games: np.ndarray, rows: np.ndarray, agents: CompiledAgents, actions: np.ndarray
) -> None:
    """`play_on` in these rows. Games that never stop may take turns at a batch of one."""
    for i in range(len(rows)):
        place = rows[i] if len(batch.tables) > 1 else 0
        play_on(batch.tables[place], batch.histories[place], games[rows[i]], agents, actions[i])


@kernel
def choose_many(
    tables: np.ndarray, games: np.ndarray, rows: np.ndarray, agents: CompiledAgents, actions: np.ndarray
) -> None:
    """What compiled agents choose in these rows, where the loop stops for them to time or record them."""
    for i in range(len(rows)):
        actions[i] = _choose(tables[rows[i]], games[rows[i]], agents)


# The same two for a batch of one, with arguments that cost Python less.


@direct_kernel
def play_one(
    tables: np.ndarray,
    histories: np.ndarray,
    games: np.ndarray,
    states: np.ndarray,
    weights: np.ndarray,
    action: int,
) -> tuple[int, ...]:
    """Returns the mover or NOBODY, the hands played, the history's length and the tile that is drawn next."""
    table, game = tables[0], games[0]
    play_on(table, histories[0], game, CompiledAgents(states, weights), action)
    next_tile = next_in_boneyard(table) if table.boneyard else NOTHING
    return NOBODY if game.waits_for == NOBODY else table.seat, game.hands, table.turns, next_tile


@direct_kernel
def choose_one(tables: np.ndarray, games: np.ndarray, states: np.ndarray, weights: np.ndarray) -> int:
    return _choose(tables[0], games[0], CompiledAgents(states, weights))
