"""From the outcomes of games to each agent's figures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dominoes_rl._support.shell import plural
from dominoes_rl.engine import Rules
from dominoes_rl.engine.rules import sides
from dominoes_rl.engine.scoring import most_points, net_points
from dominoes_rl.evaluate.formatting import duration, percent, signed, table
from dominoes_rl.evaluate.provenance import weights_files
from dominoes_rl.evaluate.results import BaseResult, Counts, counts_in_words
from dominoes_rl.evaluate.running.job import Job, Played, seated
from dominoes_rl.evaluate.statistics import (
    Interval,
    Ratio,
    SequentialTest,
    mean_interval,
    moments,
    rate_interval,
)

MEASURES = range(4)
MATCHES_WON, HANDS_WON, NET_POINTS, ADJUSTED_POINTS = MEASURES


@dataclass(frozen=True)
class Score(Counts):
    """One agent's figures in an evaluation. For an agent in several seats, they are the mean of a seat.

    Attributes:
        name: The agent's name.
        match_win_rate: The share of the matches that it won. None if single hands were played.
        match_win_rate_ci: The 95% interval of that, as (low, high).
        hand_win_rate: The share of the hands that it won.
        hand_win_rate_ci: The 95% interval of that.
        points_per_hand: Its mean net points a hand, which count what its rivals score as a loss.
        points_per_hand_ci: The 95% interval of that.
        adjusted_points_per_hand: The same with the luck taken out. None without `luck=True`.
        adjusted_points_per_hand_ci: The 95% interval of that.
        seconds_per_decision: Its mean time for a real decision. None without `timing=True`.
    """

    name: str
    match_win_rate: float | None
    match_win_rate_ci: Interval | None
    hand_win_rate: float
    hand_win_rate_ci: Interval
    points_per_hand: float
    points_per_hand_ci: Interval
    adjusted_points_per_hand: float | None = None
    adjusted_points_per_hand_ci: Interval | None = None
    seconds_per_decision: float | None = None


@dataclass(frozen=True)
class Evaluation(BaseResult):
    """What `evaluate` found. Printing it gives a table.

    Attributes:
        agents: A `Score` for each agent, in the order that they were given.
        rules: Which game was played.
        seed: The seed that repeats these games.
        matches: How many matches were played, or None if single hands were.
        hands: How many hands were played in all.
        deals: How many independent samples the intervals rest on. The rotations of a deal count as one.
        sequential: The `SequentialTest` that was used, with its margin filled in, or None.
        verdict: What that test says of the first agent: "better", "not better" or "unsettled".
    """

    agents: tuple[Score, ...]
    rules: Rules
    seed: int
    matches: int | None
    hands: int
    deals: int
    sequential: SequentialTest | None = None
    verdict: str | None = None

    def _paragraphs(self) -> Iterator[str]:
        games = f"{self.hands:,} {plural(self.hands, 'hand')}"
        if self.matches:
            games = f"{self.matches:,} {plural(self.matches, 'match', 'matches')} ({games})"
        yield f"{self.rules}: {games}, seed {self.seed}. 95% intervals in brackets."
        yield table(["Agent", *_COLUMNS], [[score.name, *_cells(score)] for score in self.agents])
        if len(self.agents) < sides(self.rules):
            yield f"The second agent holds {self.rules.players - 1} seats; its figures are a seat's."
        if len(self.agents) > sides(self.rules):
            yield "The first and third agents are partners, and share their figures."
        for score in self.agents:
            yield from counts_in_words(score.name, [score])
        if self.sequential:
            yield self._verdict_in_words(self.sequential)

    def _verdict_in_words(self, test: SequentialTest) -> str:
        first, second = (score.name for score in self.agents)
        margin = f"{test.margin:.1%} of matches" if self.matches else f"{test.margin:g} points a hand"
        words = {
            "better": f"Settled: {first} is better than {second}",
            "not better": f"Settled: {first} isn't better than {second} by as much as {margin}",
            "unsettled": "Unsettled: allow more games, or widen the margin",
        }
        return f"{words[str(self.verdict)]} (alpha {test.alpha:g}, beta {test.beta:g})."


_COLUMNS = ("Matches won", "Hands won", "Net points a hand", "Adjusted for luck", "A decision")


def _cells(score: Score) -> list[str]:
    return [
        percent(score.match_win_rate, score.match_win_rate_ci),
        percent(score.hand_win_rate, score.hand_win_rate_ci),
        signed(score.points_per_hand, score.points_per_hand_ci),
        signed(score.adjusted_points_per_hand, score.adjusted_points_per_hand_ci),
        duration(score.seconds_per_decision),
    ]


class Tally:
    """Running sums for each agent and measure, to which games are added a chunk at a time."""

    def __init__(self, job: Job, test: SequentialTest | None = None) -> None:
        self.job = job
        self.games = 0
        self.hands = 0
        self.test = test
        self.verdict = "unsettled" if test else None
        self.sums = np.zeros((len(job.entrants), len(MEASURES), len(Ratio._fields)))
        self.clock = np.zeros((len(job.entrants), 2))
        self.counts = [Counter[str]() for _ in job.entrants]  # by the names of the fields of `Counts`
        self.weights_files = weights_files(job.entrants, job.rules)  # before play, as the workers find them

    def _running_sums(self, played: Played) -> np.ndarray:
        """`sums` as they would stand after each deal of a chunk.

        Adding one deal at a time rounds the same way however the games were cut into chunks.
        """
        tops, bottoms = self.by_game(played)
        firsts = np.arange(0, len(tops), self.job.rotations)
        terms = moments(np.add.reduceat(tops, firsts), np.add.reduceat(bottoms, firsts))
        terms[0] += self.sums
        return np.cumsum(terms, axis=0)

    def add(self, played: Played) -> Played:
        """Count a chunk, and return it: cut short, if the sequential test was settled on the way."""
        sums = self._running_sums(played)
        job = self.job
        measure = ADJUSTED_POINTS if job.single_hand else MATCHES_WON
        even = 0.0 if job.single_hand else 1 / sides(job.rules)
        last = -1
        if self.test and (settled := self.test.first_verdict(sums[:, 0, measure], even)):
            last, self.verdict = settled
            played = played.first((last + 1) * job.rotations)
        self.sums = sums[last].copy()
        self.games += len(played.outcomes)
        self.hands += int(played.outcomes["hands"].sum())
        self.clock += played.clock[: len(self.clock)]
        for _, agent, added in played.counts:
            self.counts[agent].update(added)
        return played

    def by_game(self, played: Played) -> tuple[np.ndarray, np.ndarray]:
        """Each measure's numerator and denominator, indexed by (game, agent, measure)."""
        outcomes = played.outcomes
        rules = self.job.rules
        points = outcomes["points"]
        conceded = points[:, : sides(rules)].sum(1, keepdims=True) - points
        net = net_points(points, conceded, sides(rules))
        by_seat = np.stack([outcomes["matches_won"], outcomes["hands_won"], net, net - outcomes["luck"]], -1)

        agents = seated(self.job.seating, played.start, played.start + len(net))
        games = np.arange(len(net))
        tops = np.zeros((len(games), len(self.sums), len(MEASURES)))
        for seat in range(rules.players):
            tops[games, agents[:, seat]] += by_seat[:, seat]
        tops /= np.bincount(agents[0])[:, None]
        bottoms = np.ones_like(tops)
        bottoms[:, :, HANDS_WON:] = outcomes["hands"][:, None, None]
        return tops, bottoms

    def evaluation(self, timing: bool = False) -> Evaluation:
        job = self.job
        return Evaluation(
            agents=tuple(self._score(agent, timing) for agent in range(len(job.entrants))),
            rules=job.rules,
            seed=job.seed,
            matches=None if job.single_hand else self.games,
            hands=self.hands,
            deals=int(self.sums[0, 0, 0]),
            sequential=self.test,
            verdict=self.verdict,
            weights_files=self.weights_files,
        )

    def _score(self, agent: int, timing: bool) -> Score:
        job = self.job
        rules = self.job.rules
        matches, hands, points, adjusted = (Ratio(*sums) for sums in self.sums[agent].tolist())
        most = 1 if rules.teams else 1 / job.seating[0, 0].tolist().count(agent)
        bound = most_points(rules)
        seconds, decisions = self.clock[agent].tolist()
        return Score(
            name=job.entrants[agent].name,
            match_win_rate=None if job.single_hand else matches.value,
            match_win_rate_ci=None if job.single_hand else rate_interval(matches, most),
            hand_win_rate=hands.value,
            hand_win_rate_ci=rate_interval(hands, most),
            points_per_hand=points.value,
            points_per_hand_ci=mean_interval(points, bound),
            adjusted_points_per_hand=adjusted.value if job.luck_estimator else None,
            adjusted_points_per_hand_ci=mean_interval(adjusted, bound) if job.luck_estimator else None,
            seconds_per_decision=seconds / decisions if timing and decisions else None,
            **self.counts[agent],
        )
