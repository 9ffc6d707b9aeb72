import hashlib
import json

import numpy as np
import pytest
from click.testing import CliRunner

from dominoes_rl import Rules, View
from dominoes_rl.agents.search.endgame import solved_values
from dominoes_rl.cli import main
from dominoes_rl.evaluate import AgentError, quiz
from dominoes_rl.evaluate.quizzes import FOLDER, STANDARD, read_questions, weighted_mean, write_questions

SHIPPED = FOLDER / f"{STANDARD}.jsonl"
BOTS = """
class First:
    def act(self, view, rng):
        return view.legal_actions[0]

class Hangs:
    def act(self, view, rng):
        while True:
            pass
"""


class Knows:
    def __init__(self):
        self.questions = read_questions(SHIPPED, 0.01)

    def act(self, view, rng):
        values = next(each.values for each in self.questions if each.view == view)
        return max(values, key=values.get)


class FirstInBatches:
    def act_batch(self, positions, rng):
        return positions.moves[:, 0]


def test_the_shipped_quiz_never_changes():
    assert SHIPPED.stat().st_size < 2_000_000
    assert hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:16] == "98dedbff45822bab"


def test_every_position_is_a_decision_and_solved_ones_are_exact(tmp_path):
    questions = read_questions(SHIPPED)
    assert np.mean([each.weight for each in questions]) == pytest.approx(1, abs=0.001)
    for view, values, error, _ in questions:
        assert len(values) > 1
        assert tuple(values) == view.legal_actions
        assert (error == 0) == (view.boneyard_size == 0)
        assert error or list(values.values()) == solved_values(view).tolist()
    for line, question in zip(SHIPPED.read_text().splitlines()[1::5], questions[::5], strict=True):
        entry = json.loads(line)
        assert question.view == View.from_moves(Rules(), entry["seat"], entry["hand"], entry["moves"])
    write_questions(tmp_path / "copy", questions[:20], {})
    assert read_questions(tmp_path / "copy") == questions[:20]


def test_best_moves_lose_nothing_and_others_their_weighted_gap():
    assert quiz(Knows(), fraction=0.01).loss_per_decision == 0
    result, questions = quiz(FirstInBatches(), fraction=0.2), read_questions(SHIPPED, 0.2)
    gaps = [max(values.values()) - values[view.legal_actions[0]] for view, values, *_ in questions]
    assert result.loss_per_decision == pytest.approx(np.average(gaps, weights=[q.weight for q in questions]))
    by_phase = sum(phase.share * phase.loss_per_decision for phase in result.phases)
    assert by_phase == pytest.approx(result.loss_per_decision)


def test_it_ranks_the_built_ins():
    losses = [
        quiz(name, fraction=0.5).loss_per_decision for name in ("expert", "heuristic", "expert@30", "random")
    ]
    assert losses == sorted(losses)


def test_the_interval_covers_the_mean_that_the_weights_stand_for():
    rng = np.random.default_rng(0)
    losses = rng.exponential(size=10_000)
    chances = (1 + losses) / (1 + losses).sum()
    samples = [rng.choice(len(losses), 300, p=chances) for _ in range(300)]
    intervals = [weighted_mean(losses[picks], 1 / chances[picks])[1] for picks in samples]
    assert 0.91 < np.mean([low < losses.mean() < high for low, high in intervals]) < 0.985


def test_named_code_answers_in_workers_and_is_blamed_for_hanging(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    result = quiz(f"{tmp_path}/bots.py:First", FirstInBatches(), fraction=0.05, workers=1)
    assert (result.difference, result.difference_ci) == (0, (0, 0))
    with pytest.raises(AgentError, match=r"time limit.*\nIt happened in position 1 of the quiz"):
        quiz(f"{tmp_path}/bots.py:Hangs", fraction=0.01, workers=1, time_limit=0.2)


def test_an_illegal_answer_names_its_position():
    class Passes:
        def act(self, view, rng):
            return 50

    class PassesThird(FirstInBatches):
        def act_batch(self, positions, rng):
            return np.where(np.arange(len(positions)) == 2, 50, positions.moves[:, 0])

    for agent, number in ((Passes(), 1), (PassesThird(), 3)):
        with pytest.raises(AgentError, match=f"position {number} of the quiz") as caught:
            quiz(agent, fraction=0.01)
        assert caught.value.view == read_questions(SHIPPED, 0.01)[number - 1].view


def test_an_agent_is_reset_for_each_position_and_a_seed_repeats_it():
    class Forgets:
        resets = 0

        def reset(self):
            self.resets += 1

        def act(self, view, rng):
            return rng.choice(view.legal_actions)

    first, again, other = (quiz(agent := Forgets(), fraction=0.02, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.verdicts != other.verdicts
    assert agent.resets == 60


def test_the_command():
    def run(*arguments):
        return CliRunner().invoke(main, ["quiz", *arguments])

    found = json.loads(run("greedy", "--versus", "expert", "--fraction", "0.1", "--json").stdout)
    low, high = found["loss_per_decision_ci"]
    assert found["versus"]["loss_per_decision"] < low < found["loss_per_decision"] < high
    assert (found["positions"], len(found["worst"])) == (300, 3)
    printed = run("greedy", "--versus", "expert", "--fraction", "0.1").stdout
    assert "so expert is the better" in printed
    assert printed.count("Hand: ") == printed.count("better was") == 3
    assert "1 position of" in run("greedy", "--fraction", "1e-9").stdout
    assert "fraction must be above 0" in run("greedy", "--fraction", "0").stderr
