import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from dominoes_rl import IllegalActionError
from tests.envs.playing import name_of, pick, vector


class Fickle:
    def act(self, view, rng):
        return rng.choice(view.legal_actions)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"target": 30},
        {"draw": False, "players": 3, "episode": "hand", "opponent": {"random": 1, Fickle(): 1}},
        {"max_pip": 2, "hand_size": 2, "target": 5, "reward": "points"},
        {"players": 4, "teams": True, "episode": "hand", "skip_forced": False, "seat": 3},
    ],
    ids=["matches", "pool", "tiny", "teams"],
)
@pytest.mark.filterwarnings("ignore:.*illegal")
def test_it_gives_what_sync_vector_env_gives(mode, options):
    native = vector(5, autoreset_mode=mode, **options)
    sync = vector(5, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert not isinstance(native, SyncVectorEnv)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert data_equivalence(native.reset(seed=3), sync.reset(seed=3), exact=True)
    rng, ends, history = np.random.default_rng(0), 0, []
    for turn in range(50):
        actions = pick(native.action_masks(), rng) if turn != 40 else np.full(5, 2**40)
        ours, theirs = native.step(actions), sync.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        history.append((ours, copy.deepcopy(theirs)))
        ends += ours[2].sum()
        if mode == AutoresetMode.DISABLED and ours[2].any():
            restarted = [env.reset(options={"reset_mask": ours[2].copy()}) for env in (native, sync)]
            assert data_equivalence(*restarted, exact=True)
    assert ends > 8
    assert all(data_equivalence(*pair, exact=True) for pair in history)  # nothing was overwritten since
    seeds = [7, None, 9, None, 1]
    assert data_equivalence(native.reset(seed=seeds), sync.reset(seed=seeds), exact=True)


def test_gymnasiums_wrappers_count_whole_episodes():
    env = RecordEpisodeStatistics(vector(16, autoreset_mode="SameStep", opponent="random", target=20))
    _, info = env.reset(seed=0)
    returns = []
    for _ in range(40):
        _, _, done, _, info = env.step(info["action_mask"].argmax(axis=1))
        returns += info["episode"]["r"][done].tolist() if done.any() else []
    assert set(returns) == {-1, 1}


@pytest.mark.parametrize("actions", [[0.0] * 3, [0] * 2, [[0]] * 3, [-1] * 3, [2**62] * 3], ids=repr)
def test_refused_actions_change_nothing(actions):
    env, twin = vector(3, illegal="raise"), vector(3)
    env.reset(seed=0)
    good = twin.reset(seed=0)[1]["action_mask"].argmax(axis=1)
    with pytest.raises((ValueError, IllegalActionError), match="action"):
        env.step(actions)
    assert data_equivalence(env.step(good), twin.step(good), exact=True)


@pytest.mark.parametrize(
    "options", [{"seed": [1, 2]}, {"seed": -1}, {"options": {"reset_mask": [1]}}], ids=name_of
)
def test_a_bad_reset_is_refused(options):
    with pytest.raises(ValueError, match=r"seed|reset_mask"):
        vector(3).reset(**options)


def test_it_draws_every_game():
    env = vector(2, render_mode="ansi")
    env.reset(seed=0)
    assert len(set(env.render())) == 2


def test_an_option_of_the_vector_itself_is_sent_to_its_place():
    with pytest.raises(ValueError, match=r'vector_kwargs=\{"autoreset_mode": "SameStep"\}'):
        gymnasium.make_vec("dominoes/Draw-v0", 2, "sync", autoreset_mode="SameStep")
    env = gymnasium.make_vec("dominoes/Draw-v0", 2, "sync", vector_kwargs={"autoreset_mode": "SameStep"})
    assert env.metadata["autoreset_mode"].value == "SameStep"


@pytest.mark.parametrize(
    ("options", "fix"),
    [({"max_episode_steps": 5}, '"sync"'), ({"seed": 1}, "reset"), ({"seat": 0, "Seat": 1}, "two spellings")],
)
def test_other_misplaced_options(options, fix):
    with pytest.raises(ValueError, match=fix):
        gymnasium.make_vec("dominoes/Draw-v0", 2, **options)
