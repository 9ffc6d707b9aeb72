import warnings

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_with_masks
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize

from dominoes_rl import Game, Rules
from dominoes_rl.envs import SB3VecEnv
from tests.envs.playing import pick, single

OPTIONS = {"opponent": {"greedy": 1, "random": 1}, "episode": "hand", "reward": "points"}


@pytest.mark.filterwarnings("error", "ignore:.*illegal", "ignore:The episode is over")
def test_stable_baselines3_accepts_the_single_environment():
    check_env(single(), skip_render_check=True)


@pytest.mark.parametrize(
    "workers",
    [{}, {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "spawn"}}],
    ids=["dummy", "spawn"],
)
def test_the_native_env_gives_what_make_vec_env_gives(workers):
    games = 1 if workers else 4
    theirs = make_vec_env("dominoes_rl:dominoes/Draw-v0", games, 3, env_kwargs=OPTIONS, **workers)
    ours, rng, ends = SB3VecEnv(games, **OPTIONS), np.random.default_rng(0), 0
    ours.seed(3)
    assert np.array_equal(ours.reset(), theirs.reset())
    history = []
    for _ in range(50):
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        actions = pick(masks, rng)
        history.append((ours.step(actions), theirs.step(actions)))
    theirs.close()
    for (*arrays, infos), (*expected, their_infos) in history:  # compared late, so nothing was overwritten
        assert all(
            np.array_equal(a, b) and a.dtype == b.dtype
            for a, b in zip(arrays[::2], expected[::2], strict=True)
        )
        assert np.array_equal(arrays[1], expected[1])
        for done, info, their_info in zip(arrays[2], infos, their_infos, strict=True):
            assert ("terminal_observation" in info) == done
            assert np.array_equal(info.get("terminal_observation"), their_info.get("terminal_observation"))
            ends += done
    assert ends > 4


def test_masks_reach_maskable_ppo_through_the_wrappers():
    env = VecNormalize(VecMonitor(SB3VecEnv(16, Rules(players=3), episode="hand", illegal="raise")))
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(512)
    assert {-0.5, 1} <= {episode["r"] for episode in model.ep_info_buffer}
    assert len(evaluate_with_masks(model, env, 20, return_episode_rewards=True)[0]) == 20


def test_an_evaluation_that_forgets_the_mask_ends_and_names_the_fix():
    env = VecMonitor(SB3VecEnv(4))
    with pytest.raises(ValueError, match=r"would score forfeits.*sb3_contrib"):
        evaluate_policy(model := MaskablePPO("MlpPolicy", env, seed=0), env, 8)
    with pytest.raises(ValueError, match="would score forfeits"):
        model.learn(64, EvalCallback(VecMonitor(SB3VecEnv(1)), eval_freq=1))


def test_the_warning_comes_back_as_forfeits_mount_up():
    env = SB3VecEnv(4)
    env.reset()
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        for _ in range(30):
            env.step(np.full(4, -1))
    assert len(shown) == 3 and "at least 100 times" in str(shown[-1].message)


def test_options_methods_and_pictures_reach_the_games():
    game = Game(seed=4)
    while not game.results:
        game.play(game.legal_actions[0])
    env = SB3VecEnv(2, seat=Game(seed=4).seat, skip_forced=False, render_mode="rgb_array")
    env.seed(0)
    env.set_options([{}, {"deal": game.results[0].deal}])
    env.reset()
    (view,) = env.env_method("view", indices=1)
    assert view == Game(seed=4).view(view.seat)
    assert env.render().ndim == 3
    assert not env.has_attr("nothing")
    with pytest.raises(ValueError, match="unknown agent"):
        env.env_method("set_opponent", "gredy")
    with pytest.raises(ValueError, match="actions must"):
        env.step(np.zeros(2))
    with pytest.raises(ValueError, match="did you mean 'opponent'"):
        SB3VecEnv(2, oponent="greedy")


def test_masks_come_as_a_list_that_later_steps_leave_alone():
    env = SB3VecEnv(5)
    env.seed(0)
    env.reset()
    rows, masks = env.env_method("action_masks"), env.action_masks()
    env.step(masks.argmax(axis=1))
    assert isinstance(rows, list) and np.array_equal(np.stack(rows), masks)
    assert np.array_equal(env.env_method("action_masks", indices=[4, 1]), env.action_masks()[[4, 1]])


def test_it_has_a_frame_rate_for_videos():
    env = SB3VecEnv(2, render_mode="rgb_array")
    assert env.metadata["render_fps"] == env.get_attr("metadata")[0]["render_fps"] == 2
