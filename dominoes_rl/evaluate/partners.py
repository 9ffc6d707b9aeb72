"""`cross_play`: how well each of several agents plays with each other one as its partner."""

import functools
import itertools
import secrets
from collections.abc import Iterator
from dataclasses import dataclass

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.evaluate.formatting import percent, signed, table
from dominoes_rl.evaluate.matches import (
    DEFAULT_MATCHES,
    Progress,
    checked_games,
    checked_time_limit,
    open_pool,
    play_job,
)
from dominoes_rl.evaluate.results import BaseResult
from dominoes_rl.evaluate.running.job import TIME_LIMIT, Agents, Entrant, Job, entrants_of
from dominoes_rl.evaluate.scores import Score

MAX_AGENTS = 32


@dataclass(frozen=True)
class CrossPlay(BaseResult):
    """What `cross_play` found. Printing it gives a table of matches won, and one of points.

    Attributes:
        agents: Their names, in the order that they were given.
        scores: `scores[i][j]` is the `Score` of agent i with agent j as its partner.
        opponent: The name of the agent that held both seats of the other team.
        rules: Which game was played.
        matches: How many matches each pair of partners played.
        seed: The seed that repeats these games.
    """

    agents: tuple[str, ...]
    scores: tuple[tuple[Score, ...], ...]
    opponent: str
    rules: Rules
    matches: int
    seed: int

    def _paragraphs(self) -> Iterator[str]:
        games = f"{self.matches:,} for each pair of partners against a team of {self.opponent}"
        yield f"{self.rules}. Matches: {games}, seed {self.seed}. 95% intervals in brackets."
        won = []
        points = []
        for name, row in zip(self.agents, self.scores, strict=True):
            won.append([name, *(percent(each.match_win_rate, each.match_win_rate_ci) for each in row)])
            points.append([name, *(signed(each.points_per_hand, each.points_per_hand_ci) for each in row)])
        yield table(["Matches won, with", *self.agents], won)
        yield table(["Net points a hand, with", *self.agents], points)


def cross_play(
    agents: Agents,
    rules: Rules | None = None,
    *,
    opponent: AgentSpec = "heuristic",
    matches: int = DEFAULT_MATCHES,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> CrossPlay:
    """Team each agent with each other one, and with itself, against one opponent.

    Args:
        agents: Up to 32 agents, as a list or as a dict that names them.
        rules: Which game is played. It must have teams, as the default does.
        opponent: The agent that holds both seats of the other team.
        matches: How many matches each pair of partners plays.
        seed: Fixes the deals and the agents' random numbers.
        workers: How many cores to use. None is all of them. The result doesn't depend on it.
        ray: The address of a running Ray cluster to play on, as "HOST:PORT" or "auto".
        time_limit: The seconds that an agent may take over one action.
        progress: Called now and then with the number of matches played and the number in all.

    >>> result = cross_play(["heuristic", "random"], matches=400)
    >>> result.scores[0][0].match_win_rate > result.scores[0][1].match_win_rate
    True
    """
    rules = Rules(players=4, teams=True) if rules is None else checked_rules(rules)
    if not rules.teams:
        raise InputError('partners need teams, as in Rules(players=4, teams=True) or Rules.named("latin")')
    agents = list(agents) if isinstance(agents, Iterator) else agents
    # Each seat has entrants of its own, so that partners never share an instance of a class.
    same_job = secrets.token_hex()
    firsts, seconds = (entrants_of(agents, MAX_AGENTS, same_job) for _ in range(2))
    left, right = (Entrant.of(opponent, job_id=same_job) for _ in range(2))
    if not firsts:
        raise InputError("name at least one agent")
    for entrant in (*firsts, left):
        entrant.check(rules)
    matches = checked_games(matches, None, DEFAULT_MATCHES)
    seed = checked_seed(seed)
    pairs = list(itertools.combinations_with_replacement(range(len(firsts)), 2))
    scores: dict[tuple[int, int], Score] = {}
    files: dict[str, str] = {}

    def report(before: int, played: int, _: int) -> object:
        return progress and progress(before + played, matches * len(pairs))

    with open_pool(workers, ray) as pool:
        for number, (i, j) in enumerate(pairs):
            entrants = firsts[i], left, seconds[j], right
            job = Job(entrants, rules, seed, False, checked_time_limit(time_limit), series=(i, j))
            advance = functools.partial(report, number * matches)
            result = play_job(job, matches, pool, progress=advance).evaluation()
            scores[j, i] = result.agents[2]
            scores[i, j] = result.agents[0]
            files |= result.weights_files
    rows = tuple(tuple(scores[i, j] for j in range(len(firsts))) for i in range(len(firsts)))
    names = tuple(entrant.name for entrant in firsts)
    return CrossPlay(names, rows, left.name, rules, matches, seed, weights_files=files)
