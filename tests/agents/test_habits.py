import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest

from dominoes_rl import Rules, View
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.names import LEVELS
from dominoes_rl.agents.networks.policy import WEIGHTS, Policy
from dominoes_rl.evaluate import evaluate
from dominoes_rl.render.line import line_of
from tests.agents.playing import decisions


@pytest.mark.parametrize(("weaker", "stronger"), list(itertools.pairwise([*LEVELS, "expert"])))
def test_each_level_wins_about_a_third_against_the_next(weaker, stronger):
    low, high = evaluate([weaker, stronger], matches=4000, seed=14, workers=1).agents[0].match_win_rate_ci
    assert 0.25 < low < high < 0.4


@pytest.mark.parametrize("rules", [Rules(max_pip=9), Rules(players=3), Rules.named("latin")], ids=str)
def test_the_levels_keep_their_order_at_other_tables(rules):
    for weaker, stronger in [("random", "easy"), ("easy", "hard")]:
        score = evaluate([stronger, weaker], rules, hands=3000, seed=15, workers=1).agents[0]
        assert score.points_per_hand_ci[0] > 0


def test_easy_makes_far_fewer_big_mistakes_than_expert_at_a_temperature_of_equal_strength():
    easy, warm, coach = map(load_agent, ("easy", "expert@19", "expert"))
    mistakes = {easy: 0.0, warm: 0.0}
    for game in itertools.chain(*(decisions(Rules(), seed, coach) for seed in range(25))):
        view = game.view(game.seat)
        values = coach.move_values(view)
        for agent in mistakes:
            mistakes[agent] += np.dot([*agent.probabilities(view).values()], values < values.max() - 10)
    assert mistakes[easy] < 0.6 * mistakes[warm]


@pytest.mark.parametrize("name", LEVELS)
def test_no_level_moves_at_random(name):
    agent = load_agent(name)
    for game in itertools.islice(decisions(Rules(), 3), 30):
        assert len({agent.act(game.view(game.seat), np.random.default_rng(seed)) for seed in range(4)}) == 1


def test_medium_forgets_what_hard_remembers():
    """A view made from the line alone lacks what the draws and passes revealed."""
    changed = {"medium": 0, "hard": 0}
    for game in itertools.chain(*(decisions(Rules(), seed) for seed in range(4))):
        view = game.view(game.seat)
        line = [(tile.left, tile.right) for tile in line_of(view.history, view.rules)]
        bare = View.from_line(
            view.rules, seat=view.seat, hand=view.hand, line=line, hand_sizes=view.hand_sizes
        )
        for name in changed:
            changed[name] += load_agent(name).probabilities(view) != load_agent(name).probabilities(bare)
    assert changed["medium"] == 0 < changed["hard"]


@pytest.mark.parametrize("name", LEVELS)
def test_a_run_or_a_file_never_hides_a_built_in(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    shutil.copy(WEIGHTS / "draw-2.safetensors", tmp_path / name / "policy.safetensors")
    assert not isinstance(load_agent(name), Policy)
    assert isinstance(load_agent(f"./{name}"), Policy) and load_agent(f"./{name}@3").temperature == 3
    shutil.rmtree(name)
    Path(name).write_text("notes")
    assert load_agent(name).name == name
