"""Under NUMBA_DISABLE_JIT=1 the rules run as plain Python, and play the same games."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pettingzoo
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent

ROOT = Path(__file__).parents[3]


def plain_python(*arguments, typed=None):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, input=typed, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_golden_transcripts():
    assert plain_python("-m", "tests.engine.test_golden") == (ROOT / "tests/engine/golden.txt").read_text()


def bots_and_environments():
    """The heuristic's scores go in to the last bit, so they can't depend on the processor either."""
    seen, heuristic = hashlib.sha256(), load_agent("heuristic")
    for seed, rules in enumerate([Rules(), Rules(players=3, lead="winner"), Rules(players=4, teams=True)]):
        game, rng = Game(rules, seed), np.random.default_rng(seed)
        bots = [heuristic, *map(load_agent, ["greedy", "random", "heuristic@2"])]
        while game.winner is None and len(game.results) < 4:
            view = game.view(game.seat)
            if len(view.legal_actions) > 1:
                seen.update(heuristic.move_scores(view).tobytes())
            game.play(bots[game.seat].act(view, rng))
        seen.update(repr(game.results).encode())
    for options in [
        {"target": 30},
        {"players": 3, "episode": "hand", "reward": "points", "table_errors": 0.2},
    ]:
        env = pettingzoo.make("aec", "dominoes/draw-v0", **options)
        env.reset(seed=3)
        for agent in env.agent_iter():
            observation, reward, done, *_ = env.last()
            seen.update(repr((agent, reward)).encode() + observation["observation"].tobytes())
            env.step(None if done else observation["action_mask"].argmax())
    return seen.hexdigest()


@pytest.mark.slow
def test_the_rule_bots_and_the_aec_environment():
    code = "from tests._support.compiler.test_plain import bots_and_environments as f; print(f())"
    assert plain_python("-c", code).strip() == bots_and_environments()


def test_a_breakpoint_in_the_rules_stops(tmp_path):
    (tmp_path / "match.py").write_text(
        "from dominoes_rl import Game\ngame = Game(seed=1)\n"
        "while not game.results:\n    game.play(game.legal_actions[0])\n"
    )
    source = ROOT / "dominoes_rl/engine/scoring.py"
    line = source.read_text().splitlines().index("    table.over = True") + 1
    typed = f"break {source}:{line}\ncontinue\np (table.target, table.hands[winner])\np table\nquit\n"
    shown = plain_python("-m", "pdb", tmp_path / "match.py", typed=typed)
    assert "_finish_hand()" in shown and "(100, 0)" in shown and "Table(hands=[" in shown
