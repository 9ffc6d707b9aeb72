"""Bradley-Terry ratings on the Elo scale, with intervals from a Bayesian bootstrap over the deals."""

import math

import numpy as np

ELO = 400 / math.log(10)  # rating points for one unit of log odds
RESAMPLES = 2000


def ratings(pairs: np.ndarray, wins: np.ndarray, games: np.ndarray, rivals: int, anchor: int) -> np.ndarray:
    """A row of (rating, low, high) for each agent, with the anchor at 0.

    In pairing p, agent `pairs[p, 0]` met `rivals` copies of `pairs[p, 1]`, and won `wins[p, b]` of the
    `games[b]` in each block of deals. With strengths a and b, it wins with chance a / (a + rivals * b).
    """
    rng, agents = np.random.default_rng(0), int(pairs.max()) + 1
    # Every agent gets about one imaginary win and one loss, so that a clean sweep has a finite rating.
    prior = (agents - 1) / len(pairs) / 2
    # Pairings share their deals, so a resample weighs a block the same in all of them.
    weights = np.vstack([np.ones(len(games)), rng.exponential(size=(RESAMPLES, len(games)))])
    extra = rng.gamma(prior, size=(2, len(weights), len(pairs)))
    extra[:, 0] = prior
    won, lost = weights @ wins.T + extra[0], weights @ (games - wins).T + extra[1]
    fits = ELO * _fit(pairs, won, lost, math.log(rivals), anchor)
    low, high = np.quantile(fits[1:], [0.025, 0.975], axis=0)
    return np.stack([fits[0], np.minimum(low, fits[0]), np.maximum(high, fits[0])], 1).round(2) + 0.0


def _fit(pairs: np.ndarray, won: np.ndarray, lost: np.ndarray, handicap: float, anchor: int) -> np.ndarray:
    """The likeliest log strengths for each row of `won` and `lost`, by Newton's method."""
    agents = int(pairs.max()) + 1
    design = np.delete(np.eye(agents)[pairs[:, 0]] - np.eye(agents)[pairs[:, 1]], anchor, axis=1)
    crossed = np.einsum("pa,pb->pab", design, design).reshape(len(pairs), -1)
    strengths = np.zeros((len(won), agents - 1))
    for _ in range(100):
        chance = 1 / (1 + np.exp(handicap - strengths @ design.T))
        slope = (won - (won + lost) * chance) @ design
        variance = (won + lost) * chance * (1 - chance) + 1e-9
        curvature = (variance @ crossed).reshape(-1, agents - 1, agents - 1)
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        longest = np.abs(step).max(1, keepdims=True)
        strengths += step / np.maximum(longest, 1)  # a full step can overshoot when the odds are long
        if longest.max() < 1e-7:
            break
    return np.insert(strengths, anchor, 0, axis=1)
