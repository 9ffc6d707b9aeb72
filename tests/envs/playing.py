"""What the environment tests share."""

import gymnasium
import numpy as np
import pettingzoo

import dominoes_rl  # noqa: F401

RULE_SETS = [
    {},
    {"draw": False, "target": 30},
    {"players": 3, "lead": "winner", "target": 40},
    {"players": 4, "blocked_scoring": "total", "reserve": 2, "target": 60},
    {"players": 4, "teams": True, "target": 50},
    {"max_pip": 9, "players": 3, "target": 80},
    {"max_pip": 2, "hand_size": 2, "target": 6},
    {"players": 3, "draw_limit": 1, "lead": "rotate", "count": "all", "capicua": 200, "target": 80},
]


def name_of(keywords):
    return ",".join(f"{key}={value}" for key, value in keywords.items()) or "standard"


def aec(draw=True, **keywords):
    return pettingzoo.make("aec", f"dominoes/{'draw' if draw else 'block'}-v0", **keywords)


def gym_id(draw=True):
    return f"dominoes/{'Draw' if draw else 'Block'}-v0"


def single(draw=True, **keywords):
    return gymnasium.make(gym_id(draw), **keywords)


def vector(num_envs, draw=True, **keywords):
    return gymnasium.make_vec(gym_id(draw), num_envs, **keywords)


def pick(masks, rng):
    """A legal action at random, for one mask or for rows of them."""
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


def play_aec(env, rng, steps=2**63):
    """Play on at random, and return every (agent, observation bytes, reward, terminated) seen."""
    seen = []
    for agent in env.agent_iter(steps):
        observation, reward, terminated, _, _ = env.last()
        seen.append((agent, observation["observation"].tobytes(), reward, terminated))
        env.step(None if terminated else pick(observation["action_mask"], rng))
    return seen


def play_single(env, rng):
    """Finish an episode at random, and return every (observation bytes, reward) seen."""
    seen, done = [], False
    while not done:
        observation, reward, done, _, _ = env.step(pick(env.action_masks(), rng))
        seen.append((observation.tobytes(), reward))
    return seen


def payoffs(rules, gains):
    """From the rules of pay: a side's gain is shared equally, as a loss, by the seats outside it."""
    pay = np.zeros(rules.players)
    for side in {rules.side(seat) for seat in range(rules.players)}:
        inside = np.array([rules.side(seat) == side for seat in range(rules.players)])
        pay += np.where(inside, gains[side], -gains[side] * inside.sum() / (~inside).sum())
    return pay
