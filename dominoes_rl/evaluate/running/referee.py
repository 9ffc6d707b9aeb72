"""Playing some of an evaluation's games. Game i is the same wherever, and by whichever path, it is played."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_rl.agents.compiled.agent import compile_all
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.engine import Game
from dominoes_rl.engine.table import new_tables
from dominoes_rl.evaluate.running.batched_games import BatchedGames
from dominoes_rl.evaluate.running.compiled_games import (
    Outcome,
    Schedule,
    deal_seed,
    play_games,
)
from dominoes_rl.evaluate.running.job import Job, PendingDecision, Played, seated
from dominoes_rl.evaluate.running.players import Players
from dominoes_rl.evaluate.running.questions import answer_questions
from dominoes_rl.evaluate.running.single_game import SingleGame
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
            batch = self.pending.game(job.rules)
            batch.tables[:] = new_tables(job.rules)
            for number, agents in enumerate(seated(job.seating, start, stop).tolist(), start):
                game = SingleGame(self._players, batch, number, agents)
                game.play(played)
                if job.needs_history:
                    self._keep(number, game.decisions, played)
        return played

    def _play_in_batches(self, played: Played) -> None:
        # A batch for each rotation: the games of one deal would show each other's hidden tiles.
        job, numbers = self.job, played.start + np.arange(len(played.outcomes))
        decisions: dict[int, list[int]] = {}
        for rotation in range(min(job.rotations, len(numbers))):
            games = BatchedGames(self._players, numbers[rotation :: job.rotations])
            played.outcomes[rotation :: job.rotations] = games.play(played.clock)
            if job.needs_history:
                decisions |= games.decisions()
        for number in sorted(decisions):
            self._keep(number, decisions[number], played)

    def _keep(self, number: int, decisions: Sequence[int], played: Played) -> None:
        """Replay a finished game, to note its luck or its record."""
        job, actions = self.job, iter(decisions)
        game = Game(job.rules, deal_seed(job.seed, number // job.rotations))
        while game.winner is None and not (job.single_hand and game.results):
            legal = game.legal_actions
            game.play(legal[0] if len(legal) == 1 else next(actions))
        agents = seated(job.seating, number, number + 1)[0].tolist()
        if job.luck_estimator:
            luck = job.luck_estimator.luck(game.results, agents, job.seed, number // job.rotations)
            played.outcomes["luck"][number - played.start, : len(luck)] = luck
        if job.record:
            names = [job.entrants[agent].name for agent in agents]
            played.records.append(Record.of(game, agents=names).to_line())
