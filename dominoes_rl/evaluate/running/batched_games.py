"""Many games of an evaluation side by side, so that an agent's `act_batch` is asked about them together."""

from collections import defaultdict

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.asking import BatchError, checked_batch
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.engine.batch import GameBatch, play_and_record, record_opening
from dominoes_rl.engine.play import forced_action, next_hand, start_match
from dominoes_rl.engine.table import NOBODY, NOTHING
from dominoes_rl.evaluate.running.compiled_games import Outcome, add_hand, deal_seed, seat_seed
from dominoes_rl.evaluate.running.job import seated
from dominoes_rl.evaluate.running.players import Player, Players

DEALS = 512  # in a batch. It is fixed, so that results don't depend on how the work is shared out.


class BatchedGames:
    """The games with these numbers. Our own agents get the same random numbers as in a game by itself."""

    def __init__(self, players: Players, numbers: np.ndarray) -> None:
        self._players, self._numbers, self._job = players, numbers, players.job
        job, games = players.job, len(numbers)
        self._batch, self._outcomes = GameBatch.blank(job.rules, games), Outcome.zeros(games)
        self._seated = seated(job.seating, numbers[0], numbers[-1] + 1)[numbers - numbers[0]]
        self._seeds = np.empty((games, job.rules.players), np.int64)  # of each seat's random numbers
        self._movers = np.empty(games, np.int64)  # the agent that each game waits for, or NOBODY
        self._answers: list[tuple[np.ndarray, np.ndarray]] = []
        self._rngs: dict[object, np.random.Generator] = {}

    def play(self, clock: np.ndarray) -> np.ndarray:
        """Returns the outcomes, and adds each agent's seconds and decisions to the `clock`."""
        job, everyone = self._job, np.arange(len(self._numbers))
        players = list(map(self._players.get, range(len(job.entrants))))
        self._players.seed_globals(seat_seed(job.seed, self._numbers[0], job.rules.players))
        _start(self._batch, self._numbers, job.seed, job.rotations, self._seeds)
        self._advance(everyone, np.full(len(everyone), NOTHING))
        while waiting := [each for each in players if each.index in self._movers]:
            # The others go first, so that `act_batch` is asked about as many games at once as it can be.
            player = min(waiting, key=lambda each: each.in_batches)
            games = np.flatnonzero(self._movers == player.index)
            actions, seconds = self._ask(player, games)
            if player.warm:
                clock[player.index] += seconds, len(games)
            player.warm = True
            self._answers.append((games, actions))
            self._advance(games, actions)
        return self._outcomes

    def decisions(self) -> dict[int, list[int]]:
        """For each game's number, the actions that weren't forced."""
        decisions = defaultdict(list, {number: [] for number in self._numbers.tolist()})
        for games, actions in self._answers:
            for number, action in zip(self._numbers[games].tolist(), actions.tolist(), strict=True):
                decisions[number].append(action)
        return decisions

    def _advance(self, games: np.ndarray, actions: np.ndarray) -> None:
        _advance(
            self._batch, games, actions, self._job.single_hand, self._outcomes, self._seated, self._movers
        )

    def _ask(self, player: Player, games: np.ndarray) -> tuple[np.ndarray, float]:
        if player.in_batches:
            return self._ask_batch(player, games)
        actions, timed = np.empty(len(games), np.int64), self._players.timed
        if player.compiled:
            return actions, timed(_choose, self._batch.tables, games, player.compiled, self._seeds, actions)[
                1
            ]
        seconds = 0.0
        for row, game in enumerate(games.tolist()):
            view = self._batch.view(self._job.rules, game)
            actions[row], taken = timed(player.agent.act, view, self._rng((game, view.seat), game, view.seat))
            seconds += taken
        return actions, seconds

    def _ask_batch(self, player: Player, games: np.ndarray) -> tuple[np.ndarray, float]:
        positions = Positions(self._job.rules, self._batch.as_movers_know(games))
        rng = self._rng(player.index, 0, self._seated[0].tolist().index(player.index))
        self._note_question(player, games[0])
        answer, seconds = self._players.timed(player.agent.act_batch, positions, rng)
        try:
            actions = checked_batch(answer, positions, "")
        except BatchError as error:
            self._note_question(player, games[error.row])
            raise self._players.broke_the_rules(error.fault) from None
        self._players.pending.answered()
        return actions, seconds

    def _rng(self, key: object, game: int, seat: int) -> np.random.Generator:
        if key not in self._rngs:
            self._rngs[key] = np.random.default_rng(self._seeds[game, seat])
        return self._rngs[key]

    def _note_question(self, player: Player, game: int) -> None:
        pending = self._players.pending
        for shown, real in zip(pending.game(self._job.rules), self._batch, strict=True):
            shown[0] = real[game]
        pending.ask(player.index, self._numbers[game])


@kernel
def _start(batch: GameBatch, numbers: np.ndarray, seed: int, rotations: int, seeds: np.ndarray) -> None:
    for game in range(len(numbers)):
        table = batch.tables[game]
        start_match(table, deal_seed(seed, numbers[game] // rotations))
        record_opening(table, batch.histories[game])
        for seat in range(table.players):
            seeds[game, seat] = seat_seed(seed, numbers[game], seat)


@kernel
def _advance(
    batch: GameBatch,
    games: np.ndarray,
    actions: np.ndarray,
    single_hand: bool,
    outcomes: np.ndarray,
    seated: np.ndarray,
    movers: np.ndarray,
) -> None:
    """Play each game's action, unless it is NOTHING, and then on to its next decision or its end."""
    for i in range(len(games)):
        game, action = games[i], actions[i]
        table, history = batch.tables[game], batch.histories[game]
        while True:
            if action != NOTHING:
                play_and_record(table, history, action)
            if table.over:
                add_hand(table, outcomes[game])
                if single_hand or table.match_winner != NOBODY:
                    movers[game] = NOBODY
                    break
                next_hand(table)
                record_opening(table, history)
            action = forced_action(table)
            if action == NOTHING:
                movers[game] = seated[game, table.seat]
                break


@kernel
def _choose(
    tables: np.ndarray, games: np.ndarray, agent: CompiledAgents, seeds: np.ndarray, out: np.ndarray
) -> None:
    state = agent.states[0]
    for i in range(len(games)):
        table = tables[games[i]]
        state.rng = seeds[games[i], table.seat]
        out[i] = choose(table, state, agent.weights)
        seeds[games[i], table.seat] = state.rng
