"""Playing some of an evaluation's games. Game i is the same wherever, and by whichever path, it is played."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_rl.agents.compiled.agent import choose_at, compile_all
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.engine import Game
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.match import MatchState, as_action, why_illegal
from dominoes_rl.engine.table import new_tables
from dominoes_rl.engine.view import actions_at
from dominoes_rl.evaluate.running.batched_games import BatchedGames
from dominoes_rl.evaluate.running.compiled_games import (
    Outcome,
    Schedule,
    deal_seed,
    note_hand,
    play_games,
    seat_seed,
)
from dominoes_rl.evaluate.running.faults import PendingDecision
from dominoes_rl.evaluate.running.job import Job, Played
from dominoes_rl.evaluate.running.players import Player, Players
from dominoes_rl.evaluate.running.questions import answer_questions
from dominoes_rl.evaluate.running.seating import seated
from dominoes_rl.records.record import Record


def play_compiled(job: Job, start: int, stop: int) -> Played:
    agents: list[Any] = [entrant.agent for entrant in job.entrants]
    states, weights = compile_all(agents, job.rules)
    one_for_each_seat = CompiledAgents(np.repeat(states, job.rules.players), weights)
    outcomes = Outcome.zeros(stop - start)
    schedule = Schedule(job.seed, start, job.rotations, job.single_hand)
    play_games(new_tables(job.rules), one_for_each_seat, seated(job.seating, start, stop), schedule, outcomes)
    return Played(start, outcomes)


class Referee:
    """Plays a job's games in this process: side by side for `act_batch`, and otherwise move by move."""

    def __init__(self, job: Job, pending: PendingDecision, owns_process: bool = False) -> None:
        self.job, self.pending, self._players = job, pending, Players(job, pending, owns_process)

    def play(self, start: int, stop: int) -> Played:
        job, played = self.job, Played(start, Outcome.zeros(stop - start))
        if job.questions:
            answer_questions(self._players, played)
            return played
        players = list(map(self._players.get, range(len(job.entrants))))
        # A user's `act` may keep notes, so it must be shown one game at a time.
        played.in_batches = any(each.in_batches for each in players) and all(
            each.in_batches or each.is_ours for each in players
        )
        if played.in_batches:
            self._play_in_batches(played)
        else:
            for number, agents in enumerate(seated(job.seating, start, stop).tolist(), start):
                self._keep(self._play_game(number, agents, played), number, played)
        return played

    def _play_in_batches(self, played: Played) -> None:
        # A batch for each rotation: the games of one deal would show each other's hidden tiles.
        job, numbers = self.job, played.start + np.arange(len(played.outcomes))
        decisions: dict[int, list[int]] = {}
        for rotation in range(min(job.rotations, len(numbers))):
            games = BatchedGames(self._players, numbers[rotation :: job.rotations])
            played.outcomes[rotation :: job.rotations] = games.play(played.clock)
            if job.record or job.luck_estimator:
                decisions |= games.decisions()
        for number in sorted(decisions):
            game, actions = self._new_game(number), iter(decisions[number])
            while not self._is_over(game):
                legal = game.legal_actions
                game.play(legal[0] if len(legal) == 1 else next(actions))
            self._keep(game, number, played)

    def _play_game(self, number: int, agents: Sequence[int], played: Played) -> Game:
        job, game = self.job, self._new_game(number)
        state = state_of(game)
        players = [self._players.get(agent, agents[:seat].count(agent)) for seat, agent in enumerate(agents)]
        rngs: list[Any] = [seat_seed(job.seed, number, seat) for seat in range(len(players))]
        self._players.seed_globals(seat_seed(job.seed, number, len(players)))
        for seat, player in enumerate(players):
            if player.compiled:
                player.compiled.states[0]["rng"] = rngs[seat]
            else:
                rngs[seat] = np.random.default_rng(rngs[seat])
        for player in {id(each.agent): each for each in players if each.keeps_notes}.values():
            self.pending.ask(player.index, number, state.tables.tobytes(), _as_bytes(state.history))
            self._players.timed(player.agent.reset)
            self.pending.answered()
        while not self._is_over(game):
            self._play_hand(state, players, rngs, number, played)
            note_hand(state.ended, played.outcomes, number - played.start)
        return game

    def _play_hand(
        self, state: MatchState, players: Sequence[Player], rngs: Sequence[Any], number: int, played: Played
    ) -> None:
        """This loop is the slow part of most evaluations, so it goes to the state behind the `Game`."""
        results, history, timed = state.results, _as_bytes(state.history), self._players.timed
        clock = played.clock.tolist()  # lists add faster than arrays
        while state.results is results:
            player = players[seat := state.seat]
            view = None if player.compiled else state.view(seat)
            legal = view.legal_actions if view else actions_at(state.tables, 0)
            fallbacks = player.agent.fallbacks if player.has_fallback else 0
            if len(legal) == 1 and player.skips_forced_moves:
                action = legal[0]
            elif player.compiled:
                action, seconds = timed(choose_at, state.tables, *player.compiled)
            else:
                if not player.is_ours:
                    self.pending.ask(player.index, number, state.tables.tobytes(), history)
                answer, seconds = timed(player.agent.act, view, rngs[seat])
                if (action := as_action(answer)) not in legal:
                    raise self._players.broke_the_rules(why_illegal(answer, seat, legal, state.rules))
                self.pending.answered()
            if len(legal) > 1:
                if player.warm:
                    clock[player.index][0] += seconds
                    clock[player.index][1] += 1
                player.warm = True
                if player.has_fallback:
                    played.fallbacks.append((number, player.index, player.agent.fallbacks > fallbacks))
            state.play(action)
            history.extend((seat, action))
        played.clock[:] = clock

    def _new_game(self, number: int) -> Game:
        return Game(self.job.rules, deal_seed(self.job.seed, number // self.job.rotations))

    def _is_over(self, game: Game) -> bool:
        return game.winner is not None or (self.job.single_hand and bool(game.results))

    def _keep(self, game: Game, number: int, played: Played) -> None:
        """Note a finished game's luck and its record, if the job wants them."""
        job = self.job
        if not (job.record or job.luck_estimator):
            return
        agents = seated(job.seating, number, number + 1)[0].tolist()
        if job.luck_estimator:
            luck = job.luck_estimator.luck(game.results, agents, job.seed, number // job.rotations)
            played.outcomes["luck"][number - played.start, : len(luck)] = luck
        if job.record:
            names = [job.entrants[agent].name for agent in agents]
            played.records.append(Record.of(game, agents=names).to_line())


def _as_bytes(history: Sequence[tuple[int, int]]) -> bytearray:
    return bytearray(itertools.chain.from_iterable(history))
