"""`Referee`: it plays a chunk of a job's games.

The stepper plays the compiled agents itself. When it stops for another agent, the referee asks that one,
through a `WatchedEntrant`. Game i is the same wherever it is played, and whether alone or beside others.
"""

import struct
import warnings
from collections import Counter, deque
from collections.abc import Sequence

import numpy as np

from dominoes_rl._support.workers import waiting_notice
from dominoes_rl.agents.compiled.agent import compile_all
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.agents.hooks import counting
from dominoes_rl.agents.seats import seed_globals
from dominoes_rl.engine import Game, View
from dominoes_rl.engine.table import NOBODY, NOTHING, new_tables
from dominoes_rl.engine.tiles import TILES, Tile
from dominoes_rl.engine.view import set_game_id, view_of
from dominoes_rl.envs.games import AT_DECISIONS, AT_EVERY_MOVE, NEVER, Games
from dominoes_rl.evaluate.running import kernels
from dominoes_rl.evaluate.running.job import Job, Played, seated
from dominoes_rl.evaluate.running.kernels import Outcome, Schedule, deal_seed, seat_seed
from dominoes_rl.evaluate.running.watching import UNWATCHED, PendingDecision, WatchedEntrant
from dominoes_rl.records.record import Record

_MOVE = struct.Struct("bb")  # a seat and an action, as they lie in a `GameBatch`


class Referee:
    """With `owns_process` it is a worker's, so it may seed the global random numbers."""

    def __init__(self, job: Job, pending: PendingDecision | None = None, owns_process: bool = False) -> None:
        self.job = job
        self.pending = pending or PendingDecision()
        self.entrants: list[WatchedEntrant] = []  # once the first call of `play` has loaded them
        self._owns_process = owns_process
        self._seed = job.series_seed
        self._reported = Counter[str]()

    def play(self, start: int, stop: int) -> Played:
        """Play games `start` to `stop`. With none to play, it only loads the agents."""
        if not self.entrants:
            self._load()
        played = Played(
            start,
            Outcome.zeros(stop - start),
            in_batches=any(entrant.seats.in_batches for entrant in self.entrants),
            concurrency=self._concurrency,
            waiting_notice=waiting_notice(),
        )
        if start == stop:
            return played
        try:
            with counting(self._reported):
                if self.job.questions:
                    self._ask_questions(played)
                else:
                    self._play_games(played)
        finally:
            for entrant in self.entrants:
                entrant.finish(played)
        return played

    def _load(self) -> None:
        job = self.job
        entrants = [
            WatchedEntrant(job, index, self.pending, self._reported, self._owns_process)
            for index in range(len(job.entrants))
        ]
        self._choose_how_to_play(entrants)
        for entrant in entrants:
            entrant.prepare(self._side_by_side)
        if not job.questions:
            stops = np.array([self._stops_for(entrant) for entrant in entrants])
            seating = job.seating.reshape(-1, job.rules.players)
            self._schedule = Schedule(self._seed, job.rotations, seating, stops)
            self._compiled = compile_all([entrant.seats.agent for entrant in entrants], job.rules)
            # Playing in the pending decision's memory spares copying the game to it.
            batch = self.pending.game(job.rules)
            batch.tables[:] = new_tables(job.rules)
            self._one_game = Games(job.rules, 1, single_hand=job.single_hand, batch=batch)
        self.entrants = entrants

    def _choose_how_to_play(self, entrants: list[WatchedEntrant]) -> None:
        """Games go side by side if an agent gains from that, and none could mix them up."""
        everyone = [entrant.seats for entrant in entrants]
        # A user's `act` may keep notes without saying so, so it must be shown one game at a time.
        needs_one_game = any(not (each.in_batches or each.is_ours or each.prefetches) for each in everyone)
        self._concurrency = max(each.concurrency for each in everyone)
        if needs_one_game and self._concurrency > 1:
            warnings.warn("against an agent with only `act`, calls are made one at a time", stacklevel=1)
            self._concurrency = 1
        someone_batches = any(each.in_batches for each in everyone)
        the_rest_are_ours = all(each.in_batches or each.is_ours for each in everyone)
        self._side_by_side = self._concurrency > 1 or (someone_batches and the_rest_are_ours)

    def _stops_for(self, entrant: WatchedEntrant) -> int:
        if not entrant.seats.is_compiled:
            return AT_DECISIONS if self._side_by_side else AT_EVERY_MOVE
        return AT_DECISIONS if self.job.timing or self.job.needs_history else NEVER

    def _play_games(self, played: Played) -> None:
        outcomes = played.outcomes
        arrays = self._one_game.arrays
        if (self._schedule.stops == NEVER).all():
            kernels.play_through(arrays, self._schedule, played.start, self._compiled, outcomes)
        elif self._side_by_side:
            self._seed_globals(played.start, self.job.rules.players)
            games = _SideBySide(self, self._schedule, self._compiled, played)
            games.play()
            for row, decisions in games.decisions.items():
                self._keep_history(played, row, decisions)
        else:
            for row in range(len(outcomes)):
                decisions = self._play_one(played.start + row)
                kernels.write_outcomes(arrays, outcomes[row : row + 1])
                if self.job.needs_history:
                    self._keep_history(played, row, decisions)

    def _play_one(self, number: int) -> list[int]:
        """Play one game, and return the actions of its real decisions."""
        rules = self.job.rules
        tables, histories, episodes = self._one_game.arrays
        states, weights = self._compiled
        kernels.deal_all(self._one_game.arrays, self._schedule, number)
        self._seed_globals(number, rules.players)
        holders = self._one_game.holders[0].tolist()
        for entrant in self.entrants:
            entrant.start(number, 0, holders)
        by_seat = [self.entrants[holder] for holder in holders]
        rngs = [
            None if entrant.seats.is_compiled else np.random.default_rng(seed)
            for entrant, seed in zip(by_seat, episodes["rngs"][0].tolist(), strict=False)
        ]

        # This loop is most of an evaluation's time, so it keeps the history and the draws up as it goes.
        moves = histories.data.cast("b")
        draw = rules.draw_action
        decisions = []
        shown_hand = None
        action = NOTHING
        while True:
            seat, hand, turns, next_tile = kernels.play_one(
                tables, histories, episodes, states, weights, action
            )
            if seat == NOBODY:
                break
            entrant = by_seat[seat]
            rng = rngs[seat]
            if rng is None:  # the stepper has stopped for a compiled agent, so that it is timed or recorded
                action = entrant.call(UNWATCHED, 1, kernels.choose_one, tables, episodes, states, weights)
                decisions.append(action)
                continue
            if hand != shown_hand:
                shown_hand = hand
                history: list[tuple[int, int]] = []
                drawn: list[tuple[Tile, ...]] = [()] * rules.players
            if len(history) < turns:  # others have moved since
                history += _MOVE.iter_unpack(moves[2 * len(history) : 2 * turns])
            view = view_of(rules, tables, 0, seat, history, (), drawn[seat])
            seats = entrant.seats
            real_decisions = 1 if len(view.legal_actions) > 1 else 0
            watched = UNWATCHED if seats.is_ours else number
            action = entrant.call(watched, real_decisions, seats.ask, view, rng)
            history.append((seat, action))
            if real_decisions:
                decisions.append(action)
            elif action == draw:
                drawn[seat] += (TILES[next_tile],)

        for entrant in self.entrants:
            entrant.end(number)
        return decisions

    def _keep_history(self, played: Played, row: int, decisions: list[int]) -> None:
        """Replay a finished game, to note its luck or its record."""
        job = self.job
        number = played.start + row
        deal = number // job.rotations
        game = Game(job.rules, deal_seed(self._seed, deal))
        actions = iter(decisions)
        while game.winner is None and not (job.single_hand and game.results):
            legal = game.legal_actions
            game.play(legal[0] if len(legal) == 1 else next(actions))
        [holders] = seated(job.seating, number, number + 1).tolist()
        if job.luck_estimator:
            luck = job.luck_estimator.luck(game.results, holders, self._seed, deal)
            played.outcomes["luck"][row, : len(luck)] = luck
        if job.record:
            names = [job.entrants[holder].name for holder in holders]
            played.records.append(Record.of(game, agents=names).to_line())

    def _ask_questions(self, played: Played) -> None:
        """Each position of a quiz is a game of its own, with its own random numbers."""
        [entrant] = self.entrants
        seats = entrant.seats
        views = self.job.questions
        numbers = range(played.start, played.start + len(played.outcomes))
        if seats.in_batches:
            rng = self._seat_for_questions(numbers)
            positions = Positions.of(views[number] for number in numbers)
            played.actions += entrant.ask_batch(positions, rng, numbers.__getitem__).tolist()
            entrant.end(numbers[-1])
            return
        if self._concurrency > 1:
            for number in numbers:
                entrant.prefetch(number, views[number])
        for number in numbers:
            rng = self._seat_for_questions([number])
            action = entrant.call(UNWATCHED if seats.is_ours else number, 1, seats.ask, views[number], rng)
            played.actions.append(action)
            entrant.end(number)

    def _seat_for_questions(self, numbers: Sequence[int]) -> np.random.Generator:
        """Returns the random numbers to answer them with."""
        [entrant] = self.entrants
        self._seed_globals(numbers[0], 1)
        for key, number in enumerate(numbers):
            view = self.job.questions[number]
            entrant.start(number, key, [NOBODY] * view.seat + [entrant.index])
            if key in entrant.seats.game_ids:
                set_game_id(view, entrant.seats.game_ids[key])
        return np.random.default_rng(seat_seed(self._seed, numbers[0], 0))

    def _seed_globals(self, number: int, seat: int) -> None:
        if self._owns_process:
            seed_globals(seat_seed(self._seed, number, seat))


class _SideBySide:
    """A chunk's games, played at once for an agent that acts in batches or prefetches. Each has a row.

    Attributes:
        decisions: For each row, the actions of its real decisions, if the job needs them.
    """

    def __init__(
        self, referee: Referee, schedule: Schedule, compiled: CompiledAgents, played: Played
    ) -> None:
        job = referee.job
        self._rules = job.rules
        self._entrants = referee.entrants
        self._pending = referee.pending
        self._compiled = compiled
        self._played = played
        self._games = Games(job.rules, len(played.outcomes), single_hand=job.single_hand)
        self._rngs: dict[tuple[int, int], np.random.Generator] = {}  # by row and seat
        self._prefetched = deque[tuple[int, View]]()  # rows and their views, the oldest first
        self.decisions: dict[int, list[int]] = {}
        if job.needs_history:
            self.decisions = {row: [] for row in range(self._games.size)}
        kernels.deal_all(self._games.arrays, schedule, played.start)

    def play(self) -> None:
        games = self._games
        self._start()
        rows = np.arange(games.size)
        actions = np.full(games.size, NOTHING)
        while True:
            kernels.play_rows(games.arrays, rows, self._compiled, actions)
            waiting = [entrant for entrant in self._entrants if entrant.index in games.waits_for]
            if not waiting:
                break
            if self._played.concurrency > 1:
                self._prefetch(rows)
            # The others go first, so that these agents are asked about as many games as they can be.
            entrant = min(waiting, key=lambda each: (each.seats.in_batches, each.seats.prefetches))
            if entrant.seats.prefetches:
                rows, actions = self._ask_oldest_prefetched()
            else:
                rows = np.flatnonzero(games.waits_for == entrant.index)
                actions = self._ask(entrant, rows)
            if self.decisions:
                for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                    self.decisions[row].append(action)
        kernels.write_outcomes(games.arrays, self._played.outcomes)
        last = self._show(games.size - 1)
        for entrant in self._entrants:
            entrant.end(last)

    def _start(self) -> None:
        can_fail = any(entrant.seats.keeps_notes for entrant in self._entrants)  # an error needs a position
        for row, holders in enumerate(self._games.holders.tolist()):
            number = self._show(row) if can_fail else self._played.start
            for entrant in self._entrants:
                entrant.start(number, row, holders)

    def _ask(self, entrant: WatchedEntrant, rows: np.ndarray) -> np.ndarray:
        games = self._games
        seats = entrant.seats
        if seats.is_compiled:
            actions = np.empty(len(rows), np.int64)
            entrant.call(
                UNWATCHED, len(rows), kernels.choose_in_rows, games.arrays, rows, self._compiled, actions
            )
            return actions
        if seats.in_batches:
            first_seat = games.holders[0].tolist().index(entrant.index)
            positions = seats.positions(self._rules, games.batch, rows)
            return entrant.ask_batch(positions, self._rng(0, first_seat), lambda i: self._show(rows[i]))
        rngs = map(self._rng, rows.tolist(), games.batch.tables["seat"][rows].tolist())
        return entrant.call(UNWATCHED, len(rows), games.ask, seats, rows, rngs)

    def _prefetch(self, rows: np.ndarray) -> None:
        """These rows have just moved on."""
        for row in rows.tolist():
            holder = self._games.waits_for[row]
            if holder != NOBODY and self._entrants[holder].seats.prefetches:
                entrant = self._entrants[holder]
                view = self._games.batch.view(self._rules, row)
                entrant.prefetch(self._show(row), view)
                self._prefetched.append((row, view))

    def _ask_oldest_prefetched(self) -> tuple[np.ndarray, np.ndarray]:
        """Its row and its action, each as an array of one."""
        row, view = self._prefetched.popleft()
        entrant = self._entrants[self._games.waits_for[row]]
        action = entrant.call(self._show(row), 1, entrant.seats.ask, view, self._rng(row, view.seat), row)
        return np.array([row]), np.array([action])

    def _rng(self, row: int, seat: int) -> np.random.Generator:
        if (row, seat) not in self._rngs:
            self._rngs[row, seat] = np.random.default_rng(self._games.episodes["rngs"][row, seat])
        return self._rngs[row, seat]

    def _show(self, row: int) -> int:
        """Make this row's game the pending decision's, and return its number."""
        self._pending.show(self._rules, self._games.batch, row)
        return self._played.start + int(row)
