"""Search over guessed deals: `search` guides it with the heuristic, and `master` with the network."""

from dataclasses import dataclass

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl.agents.base import CompiledAgent, checked_temperature, choices
from dominoes_rl.agents.beliefs import Beliefs, Whereabouts
from dominoes_rl.agents.endgame import FRAME, MAX_DEPTH, solve
from dominoes_rl.agents.match_odds import typical_points
from dominoes_rl.agents.rollouts import roll_out, weigh
from dominoes_rl.engine import View
from dominoes_rl.engine.rebuild import history_array
from dominoes_rl.engine.table import TABLE

MAX_SAMPLES = 1_000_000
FIRST_ROUND = 32
SHOWN_SAMPLES = 2000  # behind the beliefs in an explanation


@dataclass(frozen=True)
class Explanation:
    """A decision. `values` are the mover's expected net points this hand, adjusted for the match score."""

    action: int
    values: dict[int, float]  # empty for a draw or a pass
    probabilities: dict[int, float]  # of playing each legal action
    beliefs: Whereabouts  # as in `Beliefs.probabilities`, but reading the other seats' choices too


@dataclass(frozen=True)
class Style:
    """How far a search trusts its guide."""

    points_a_score: float  # turns the guide's scores into a first estimate of each move
    spread: float  # the usual error of that estimate, in typical hands
    temperature: float  # at which the other seats are taken to play like the guide
    doubt: float  # the share of their choices that is put down to chance
    confidence: float  # a move is dropped when it trails by this many standard errors
    deals_a_sample: float  # how many deals are guessed and weighed


HEURISTIC_STYLE = Style(
    points_a_score=0.7, spread=0.15, temperature=1.0, doubt=0.3, confidence=2.0, deals_a_sample=0.4
)
NETWORK_STYLE = Style(
    points_a_score=0.15, spread=0.05, temperature=4.0, doubt=0.1, confidence=2.0, deals_a_sample=0.15
)


class Guesses:
    """Deals that fit a view, weighted by how well they explain the other seats' choices."""

    def __init__(
        self, view: View, guide: CompiledAgent, style: Style, how_many: int, rng: np.random.Generator
    ) -> None:
        self._beliefs, self._rng = Beliefs(view), rng
        self._minds, self._network = guide._brain(view.rules)
        self._minds["rng"], self._minds["temperature"] = rng.integers(2**63), 0
        self._tables = _stack(self._beliefs._tables, 3)
        self._shuffles, self._weights = self._beliefs._shuffles(how_many, rng), np.ones(how_many)
        if not view.changed_hands:  # after an overdraw or underdraw, nobody knows what a seat held before
            since = np.array([slot.since for slot in self._beliefs._slots], np.int64)
            weigh(
                self._tables, self._minds, self._network, history_array(view), self._shuffles,
                self._beliefs._owners, since, style.temperature, style.doubt, self._weights,
            )  # fmt: skip

    def whereabouts(self) -> Whereabouts:
        return self._beliefs._tally(self._shuffles, self._weights)

    def play_out(self, actions: np.ndarray, samples: int, typical: float) -> np.ndarray:
        """The outcome of each action in each of `samples` deals, picked evenly by weight."""
        running = np.cumsum(self._weights)
        picks = np.searchsorted(running, (np.arange(samples) + self._rng.random()) / samples * running[-1])
        outcomes, shuffles = (
            np.empty((samples, len(actions))),
            self._shuffles.take(picks, axis=0, mode="clip"),
        )
        roll_out(
            self._tables,
            self._minds,
            self._network,
            shuffles,
            self._beliefs._owners,
            actions,
            typical,
            outcomes,
        )
        return outcomes


class Search:
    """Plays each move out in guessed deals, giving more `samples` to those that stay in the running."""

    def __init__(self, guide: CompiledAgent, style: Style, samples: int, temperature: float = 0.0) -> None:
        self._guide, self._style = guide, style
        self.samples, self.temperature = samples, checked_temperature(temperature)

    def act(self, view: View, rng: np.random.Generator) -> int:
        self._guide._brain(view.rules)  # refuses rules that it can't play, even when the move is forced
        if len(choices(view)) == 1:
            return view.legal_actions[0]
        values = self._values(view, rng, thorough=self.temperature > 0) * typical_points(view.rules)
        return int(rng.choice(view.legal_actions, p=self._chances(values)))

    def explain(self, view: View, rng: np.random.Generator | None = None) -> Explanation:
        """The value of each legal move, and where the hidden tiles probably are."""
        rng, actions, values, chances = rng or np.random.default_rng(0), choices(view), {}, np.ones(1)
        if view.rules.placement(actions[0]):
            points = self._values(view, rng, thorough=True) * typical_points(view.rules)
            values, chances = dict(zip(actions, points.tolist(), strict=True)), self._chances(points)
        beliefs = Guesses(view, self._guide, self._style, SHOWN_SAMPLES, rng).whereabouts()
        probabilities = dict(zip(actions, chances.tolist(), strict=True))
        return Explanation(int(rng.choice(actions, p=chances)), values, probabilities, beliefs)

    def _chances(self, points: np.ndarray) -> np.ndarray:
        if self.temperature == 0:
            return np.eye(len(points))[points.argmax()]
        odds = np.exp((points - points.max()) / self.temperature)
        return odds / odds.sum()

    def _values(self, view: View, rng: np.random.Generator, thorough: bool) -> np.ndarray:
        """Each legal move's value. Unless `thorough`, only their order at the top can be relied on."""
        style, typical, actions = self._style, typical_points(view.rules), np.array(view.legal_actions)
        budget = whole_number("samples", self.samples, 1, MAX_SAMPLES)
        if (exact := _solved(view, typical)) is not None:
            return exact
        scores = self._guide._think(view)["scores"][: len(actions)]
        prior = (scores - scores.max()) * style.points_a_score / typical
        values, error = prior.copy(), np.full(len(actions), style.spread)
        running = np.flatnonzero(thorough | (prior >= -style.confidence * error))
        if len(running) == 1 and not thorough:
            return values

        guesses = Guesses(view, self._guide, style, max(int(budget * style.deals_a_sample), 1), rng)
        outcomes = np.empty((0, len(running)))
        while budget > 0 and (len(running) > 1 or not len(outcomes)):
            samples = min(max(len(outcomes), FIRST_ROUND), -(-budget // len(running)))
            budget -= samples * len(running)
            outcomes = np.vstack([outcomes, guesses.play_out(actions[running], samples, typical)])
            # Judge each move against the leader on the same deals, and weigh that against the guide's view.
            leader = values[running].argmax()
            gaps = outcomes - outcomes[:, [leader]]
            noise = (gaps.var(axis=0) + 1 / len(gaps)) / len(gaps)
            trust = style.spread**2 / (style.spread**2 + noise)
            expected = prior[running] - prior[running[leader]]
            values[running] = expected + trust * (gaps.mean(axis=0) - expected)
            values -= values[running].max()
            keep = values[running] >= -style.confidence * np.sqrt(
                trust * noise + noise.max() * (gaps.var(axis=0) == 0)
            )
            level = outcomes[:, values[running].argmax()].mean()
            running, outcomes = running[keep], outcomes[:, keep]
        dropped = np.setdiff1d(np.arange(len(actions)), running)
        values[dropped] = np.minimum(values[dropped], -1e-9)
        return values + level


def _solved(view: View, typical: float) -> np.ndarray | None:
    if view.rules.players > 2 or view.boneyard_size or not view.history:
        return None
    beliefs = Beliefs(view)
    beliefs._tables[0]["hands"][1 - view.seat] = beliefs._unseen
    tables, frames = _stack(beliefs._tables, MAX_DEPTH), np.empty(MAX_DEPTH, FRAME)
    values = np.array([solve(tables, frames, action, typical) for action in view.legal_actions])
    return None if np.isnan(values).any() else values


def _stack(tables: np.ndarray, depth: int) -> np.ndarray:
    return np.frombuffer(bytearray(tables.tobytes()) * depth, TABLE)
