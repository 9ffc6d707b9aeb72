"""What holds for every environment: its keywords, and its independence of the process around it."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import pettingzoo
import pytest

from tests.envs.playing import aec, single, vector

MAKERS = [aec, single, lambda **keywords: vector(2, **keywords)]
TRANSCRIPT = """
import hashlib, pickle, random, sys
import numpy as np
from dominoes_rl.envs import BatchEnv
from tests.envs.playing import aec, pick, play_aec, play_single, single, vector

def global_state():
    return random.getstate(), pickle.dumps(np.random.get_state())

before, rng = global_state(), np.random.default_rng(0)
table, seat = aec(table_errors=0.1), single(opponent={"random": 1, "greedy": 1})
games, batch = vector(3), BatchEnv(3)
for env in table, seat, games, batch:
    env.reset()
    step = env.reset(seed=1)
seen = [play_aec(table, rng), play_single(seat, rng)]
for _ in range(100):
    step = batch.step(pick(step.action_mask, rng))
    seen += [step.observation.tobytes(), games.step(pick(games.action_masks(), rng))[0].tobytes()]
assert global_state() == before, "global random state was touched"
assert "torch" not in sys.modules
print(hashlib.sha256(repr(seen).encode()).hexdigest())
"""


def test_games_are_the_same_in_every_process_and_leave_it_alone():
    def transcript(hash_seed):
        variables, root = os.environ | {"PYTHONHASHSEED": hash_seed}, Path(__file__).parents[2]
        return subprocess.check_output([sys.executable, "-c", TRANSCRIPT], env=variables, cwd=root)

    assert transcript("1") == transcript("2")


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"player": 3}, "did you mean 'players'"),
        ({"epsiode": "hand"}, "did you mean 'episode'"),
        ({"reward": "point"}, "did you mean 'points'"),
        ({"teams": True}, "players=4"),
    ],
)
def test_a_mistaken_keyword_names_the_fix(make, keywords, message):
    with pytest.raises(ValueError, match=message):
        make(**keywords)


def test_the_id_fixes_draw():
    assert not aec(draw=False).rules.draw and not single(draw=False).rules.draw
    with pytest.raises(ValueError, match="Block game's id"):
        pettingzoo.make("aec", "dominoes/draw-v0", draw=False)
    with pytest.raises(ValueError, match="Draw game's id"):
        gymnasium.make("dominoes/Block-v0", draw=True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"opponent": "gredy"}, "did you mean 'greedy'"),
        ({"opponent": ["greedy", "random"]}, "give weights"),
        ({"opponent": {}}, "weight above 0"),
        ({"opponent": {"greedy": -1}}, "from 0 up"),
        ({"opponent": {"greedy": float("nan")}}, "from 0 up"),
        ({"opponent": None}, "isn't an agent"),
        ({"seat": 2}, "from 0 to 1"),
        ({"seat": "any"}, "random"),
    ],
)
def test_bad_seating_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        single(**keywords)


def test_too_many_games_are_refused():
    with pytest.raises(ValueError, match="num_envs"):
        vector(10**9)
