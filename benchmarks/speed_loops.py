"""The loops that `speed.py` times. Each maker returns a function from seconds to steps a second.

Every loop fetches the observation and the mask, and plays a legal action at random. They keep to the public
API, so that an older checkout can run them.
"""

import collections
import csv
import itertools
import os
import random
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

from dominoes_rl._support.checks import need_extra
from dominoes_rl.agents import load_agent
from dominoes_rl.envs import BatchEnv, SelfPlay

Loop = Callable[[float], float]
Clock = Callable[[], float]
SEED = 0
SETTLING_STEPS = 30  # so that the games of a batch are no longer all at the same point


def timed(step: Callable[[Any], Any], choose: Callable[[], Any], size: int, clock: Clock) -> Loop:
    """For batches. Choosing actions is the policy's work, so the clock runs only during `step`."""

    def loop(seconds: float) -> float:
        spent = 0.0
        calls = 0
        while spent < seconds:
            actions = choose()
            start = clock()
            step(actions)
            spent = spent + clock() - start
            calls = calls + 1
        return calls * size / spent

    for _ in range(SETTLING_STEPS):
        step(choose())
    return loop


def whole_episodes(play: Callable[[], int]) -> Loop:
    """For single games: everything is on the clock. `play` returns an episode's steps."""

    def loop(seconds: float) -> float:
        start = time.process_time()
        steps = 0
        while (spent := time.process_time() - start) < seconds:
            steps += play()
        return steps / spent

    play()
    return loop


def aec(name: str) -> Loop:
    env = pettingzoo.make("aec", name)
    rng = random.Random(SEED)
    env.reset(seed=SEED)

    def play() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            legal = observation["action_mask"].nonzero()[0]
            env.step(None if terminated or truncated else int(legal[rng.randrange(len(legal))]))
            steps += 1
        return steps

    return whole_episodes(play)


def openspiel() -> Loop:
    need_extra("open_spiel.python.games.block_dominoes", "peers")
    game = need_extra("pyspiel", "peers").load_game("python_block_dominoes")
    rng = random.Random(SEED)

    def play() -> int:
        state = game.new_initial_state()
        steps = 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choice(state.chance_outcomes())[0])
                continue
            state.observation_tensor()
            state.apply_action(int(rng.choice(np.flatnonzero(state.legal_actions_mask()))))
            steps += 1
        return steps

    return whole_episodes(play)


def batch(games: int, clock: Clock = time.process_time, **options: Any) -> Loop:
    env = BatchEnv(games, **options)
    bot = load_agent("random")
    rng = np.random.default_rng(SEED)
    env.reset(SEED)
    return timed(env.step, lambda: env.ask(bot, rng), games, clock)


def batch_kept(games: int) -> Loop:
    """The caller keeps the latest 64 steps, as a rollout would, so each is written to new memory."""
    env = BatchEnv(games)
    bot = load_agent("random")
    rng = np.random.default_rng(SEED)
    kept = collections.deque([env.reset(SEED)], maxlen=64)
    return timed(
        lambda actions: kept.append(env.step(actions)), lambda: env.ask(bot, rng), games, time.process_time
    )


def batch_writing(games: int) -> Loop:
    """The machine's limit: filling as many bytes as the observations and the masks have, with one value."""
    env = BatchEnv(games)
    bot = load_agent("random")
    rng = np.random.default_rng(SEED)
    step = env.reset(SEED)
    memory = np.empty(step.observation.size + step.action_mask.size, np.int8)
    return timed(lambda _: memory.fill(1), lambda: env.step(env.ask(bot, rng)), games, time.process_time)


def batch_bytes(games: int) -> float:
    """What a batch and its latest step hold, a game."""
    tracemalloc.start()
    env = BatchEnv(games)
    step = env.step(env.reset(SEED).action_mask.argmax(axis=1))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held / len(step.done)


def learner(games: int, opponents: str, *arrays: str) -> Loop:
    """A step of `SelfPlay`, the next turn, and reading these arrays of its positions, or its observation."""
    env = SelfPlay(games, opponents=opponents)
    bot = load_agent("random")
    rng = np.random.default_rng(SEED)
    turn = env.turn()

    def step(actions: np.ndarray) -> None:
        nonlocal turn
        env.step(actions)
        turn = env.turn()
        for name in arrays or ["observation"]:
            getattr(turn.positions, name)

    return timed(step, lambda: bot.act_batch(turn.positions, rng), games, time.process_time)


def league(games: int) -> Loop:
    """`SelfPlay` against the latest four of a series of networks."""
    env = SelfPlay(games)
    pool = collections.deque[Any](maxlen=4)
    steps = itertools.count()

    def step(actions: np.ndarray) -> None:
        env.step(actions)
        if next(steps) % 20 == 0:
            pool.append(load_agent("expert@5"))
            env.set_opponents(["self", *pool])

    return timed(step, lambda: env.turn().positions.moves[:, 0], games, time.process_time)


def single() -> Loop:
    env = gymnasium.make("dominoes/Draw-v0")
    rng = random.Random(SEED)
    env.reset(seed=SEED)

    def play() -> int:
        _, info = env.reset()
        for steps in itertools.count(1):
            *_, terminated, _, info = env.step(rng.choice(info["action_mask"].nonzero()[0].tolist()))
            if terminated:
                return steps

    return whole_episodes(play)


def vector(games: int) -> Loop:
    env = gymnasium.make_vec("dominoes/Draw-v0", games)
    rng = np.random.default_rng(SEED)
    env.reset(seed=SEED)

    def choose() -> np.ndarray:
        masks = env.action_masks()
        return (rng.random(masks.shape) * masks).argmax(axis=1)

    return timed(env.step, choose, games, time.process_time)


def pgx(games: int) -> Loop:
    os.environ["JAX_PLATFORMS"] = "cpu"
    jax = need_extra("jax", "peers")
    env = need_extra("pgx", "peers").make("tic_tac_toe")
    step = jax.jit(jax.vmap(need_extra("pgx.experimental", "peers").auto_reset(env.step, env.init)))
    key = jax.random.PRNGKey(SEED)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, games))

    @jax.jit
    def sample(key: Any, mask: Any) -> Any:
        key, for_actions, for_resets = jax.random.split(key, 3)
        actions = jax.random.categorical(for_actions, jax.numpy.where(mask, 0.0, -1e9))
        return key, actions, jax.random.split(for_resets, games)

    def choose() -> Any:
        nonlocal key
        key, *inputs = jax.block_until_ready(sample(key, state.legal_action_mask))
        return inputs

    def advance(inputs: Any) -> None:
        nonlocal state
        state = jax.block_until_ready(step(state, *inputs))

    return timed(advance, choose, games, time.process_time)


def vec_env(games: int, native: bool) -> Loop:
    """As MaskablePPO drives it: a step, and then the masks through `env_method`."""
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import DummyVecEnv

    from dominoes_rl.envs import SB3VecEnv

    makers = [lambda: gymnasium.make("dominoes/Draw-v0", opponent="greedy")] * games
    env = SB3VecEnv(games, opponent="greedy") if native else DummyVecEnv(makers)
    rng = np.random.default_rng(SEED)
    env.seed(SEED)
    env.reset()
    masks = get_action_masks(env)

    def step(actions: np.ndarray) -> None:
        nonlocal masks
        env.step(actions)
        masks = get_action_masks(env)

    return timed(step, lambda: (rng.random(masks.shape) * masks).argmax(axis=1), games, time.process_time)


def self_play(seconds: float) -> float:
    """Default training, by its own clock: playing, learning, and the measurements along the way."""
    from dominoes_rl.train import TrainConfig, train

    with tempfile.TemporaryDirectory() as folder:
        train(TrainConfig(seconds=seconds, seed=SEED), folder)
        *_, last = csv.DictReader(Path(folder, "metrics.csv").read_text().splitlines())
    return float(last["steps"]) / float(last["seconds"])


def stock_maskable_ppo() -> float:
    import torch
    from sb3_contrib import MaskablePPO

    torch.set_num_threads(1)
    model = MaskablePPO("MlpPolicy", gymnasium.make("dominoes/Draw-v0"), seed=SEED, device="cpu")
    start = time.perf_counter()
    model.learn(2 * model.n_steps)
    return model.num_timesteps / (time.perf_counter() - start)
