import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dominoes_rl import Rules, View
from dominoes_rl.agents import TextAgent
from dominoes_rl.evaluate import (
    AgentError,
    SequentialTest,
    benchmark,
    evaluate,
    quiz,
    read_records,
    tournament,
)
from dominoes_rl.evaluate.provenance import fingerprint
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.render import prompt

VIEW = View.from_line(Rules(hand_size=4), 0, ["6-3", "4-0", "2-1"], ["6-5", "5-4"], hand_sizes=[3, 3])


class Script:
    """Stands in for a model, with a reply for each time that it is asked."""

    def __init__(self, *replies):
        self.replies, self.prompts = replies, []

    def __call__(self, text):
        self.prompts.append(text)
        return self.replies[len(self.prompts) - 1]


def move_of(agent, view=VIEW):
    return view.rules.describe(agent.act(view, np.random.default_rng(0)))


def first_listed(text):
    return re.search(r"legal moves:\n(\d-\d)", text)[1]


def lost_without_a_boneyard_of_14(text):
    return first_listed(text) if "Boneyard: 14" in text else "Move: pass"


def test_it_asks_again_with_the_reason():
    script = Script("No idea.", "Move: 5-5", "2-1", "Move: pass", "4-0")
    assert move_of(agent := TextAgent(script, retries=4)) == "4-0"
    assert (agent.retries_made, agent.illegal_answers) == (4, 3)
    assert script.prompts[0] == prompt(VIEW)
    reasons = ["names no move", "doesn't hold 5-5", "2-1 fits neither end", "may not pass"]
    for before, after, reason in zip(script.prompts, script.prompts[1:], reasons, strict=False):
        assert after.startswith(before) and reason in after.removeprefix(before)


@pytest.mark.parametrize("retries", [0, 2])
def test_it_then_fails_and_substitutes_nothing(retries):
    agent = TextAgent(script := Script(*["Move: 5-5"] * 9), retries=retries)
    with pytest.raises(ValueError, match=f"no legal move in {retries + 1} attempt.*doesn't hold 5-5"):
        move_of(agent)
    assert len(script.prompts) == retries + 1 and agent.fallbacks is None


def test_a_forced_move_is_not_asked():
    view = View.from_line(Rules(hand_size=2), 0, ["6-3", "2-1"], ["6-5"], hand_sizes=[2, 1])
    assert move_of(TextAgent(Script()), view) == "6-3"


def test_an_echo_of_the_prompt_is_not_taken_for_a_move():
    with pytest.raises(ValueError, match="names no move"):
        move_of(TextAgent(lambda text: text + " Hmm."))


def test_a_prompt_of_your_own():
    assert move_of(TextAgent(script := Script("40"), prompt=str)) == "4-0" and script.prompts == [str(VIEW)]


def test_a_fallback_hides_no_fault_of_the_function():
    with pytest.raises(IndexError):
        move_of(agent := TextAgent(script := Script(), fallback="random", attempts=2))
    assert script.prompts == [prompt(VIEW)] and (agent.fallbacks, agent.retries_made) == (0, 0)
    with pytest.raises(ValueError, match="must return the reply as text, not 63"):
        move_of(TextAgent(Script(63), fallback="random"))


def test_replies_with_no_answer_take_the_retries_and_the_fallback():
    agent = TextAgent(Script(None, "", "<think>4-0"), fallback="greedy")
    assert move_of(agent) == "6-3"
    assert (agent.retries_made, agent.illegal_answers, agent.fallbacks) == (2, 0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"function": "gpt"}, "give a function"),
        ({"retries": -1}, "retries must be"),
        ({"fallback": "randon"}, "did you mean 'random'"),
        ({"prompt": "Play well."}, "prompt must be a function"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"attempts": 0}, "attempts must be"),
        ({"resume": True}, "needs a log"),
        ({"log": True}, "log must be the name of a file"),
        ({"log": "."}, "isn't an ordinary file"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        TextAgent(**{"function": first_listed, **arguments})


def test_it_plays_and_fails_in_an_evaluation_like_any_agent():
    result = evaluate([TextAgent(first_listed), "greedy"], Rules.named("latin"), matches=2)
    assert result.agents[0].fallbacks is None and "fallback" not in str(result)
    assert [(each.retries, each.illegal_answers) for each in result.agents] == [(0, 0), (None, None)]
    with pytest.raises(AgentError, match=r"TextAgent .*no legal move in 3 attempts") as caught:
        evaluate(["greedy", TextAgent(lambda _: "Hmm.")], hands=4)
    assert caught.value.agent == 1 and len(caught.value.view.legal_actions) > 1


@pytest.mark.parametrize(
    ("concurrency", "options"),
    [(1, {"workers": 1}), (3, {"workers": 2}), (1, {"sequential": SequentialTest(margin=12), "hands": 2000})],
    ids=str,
)
def test_results_count_the_fallbacks_moves(concurrency, options, tmp_path):
    agent = TextAgent(lost_without_a_boneyard_of_14, retries=1, fallback="greedy", concurrency=concurrency)
    agent.fallbacks = 1000  # from earlier games
    result = evaluate(
        {"model": agent, "rival": "heuristic"}, **{"hands": 20} | options, record=tmp_path / "r"
    )
    views = [
        each.view
        for record in read_records(tmp_path / "r").records
        for each in record.positions()
        if record.agents[each.view.seat] == "model" and len(each.view.legal_actions) > 1
    ]
    fallbacks = sum(view.boneyard_size != 14 for view in views)
    assert 0 < fallbacks < len(views) and result.hands < 2000
    counts = [(each.fallbacks, each.decisions, each.retries, each.illegal_answers) for each in result.agents]
    assert counts == [(fallbacks, len(views), fallbacks, 2 * fallbacks), (None,) * 4]
    assert f"asked again {fallbacks} times, and gave {2 * fallbacks} illegal answers." in str(result)
    assert f"model: its fallback made {fallbacks} of its {len(views)} decisions." in str(result)


def test_a_quiz_counts_them():
    agent = TextAgent(lost_without_a_boneyard_of_14, retries=0, fallback="random")
    result = quiz(agent, versus="greedy", fraction=0.02)
    fallbacks = sum(verdict.view.boneyard_size != 14 for verdict in result.verdicts)
    assert result.to_dict()["fallbacks"] == fallbacks > 0 and result.versus.fallbacks is None
    assert (result.retries, result.illegal_answers, result.versus.retries) == (0, fallbacks, None)
    assert f"its fallback made {fallbacks} of its {len(result.verdicts)} decisions" in str(result)


class Wrapper:
    def __init__(self):
        self.ask = TextAgent(lost_without_a_boneyard_of_14, retries=1, fallback="greedy").act

    def act(self, view, rng):
        return self.ask(view, rng)


class ThreadedWrapper(Wrapper):
    def act(self, view, rng):
        with ThreadPoolExecutor() as threads:
            return threads.submit(self.ask, view, rng).result()


@pytest.mark.parametrize("wrapper", [Wrapper, ThreadedWrapper()])
def test_a_model_is_counted_however_it_is_wrapped(wrapper):
    def figures(agent):
        scores = evaluate({"model": agent, "rival": "greedy"}, hands=10).agents
        return scores, quiz(agent, fraction=0.01).fallbacks

    scores, fallbacks = figures(wrapper)
    assert (scores, fallbacks) == figures(Wrapper().ask.__self__)
    assert scores[0].fallbacks and fallbacks and scores[1].fallbacks is None


def test_a_fallback_that_is_a_model_counts_no_decision_twice():
    second = TextAgent(lambda _: "Hmm.", retries=0, fallback="greedy")
    result = quiz(TextAgent(lambda _: "Hmm.", retries=0, fallback=second), fraction=0.01)
    assert result.fallbacks == len(result.verdicts)


def test_thinking_that_its_prompt_opened_must_be_closed():
    script = Script("Move: 6-3", "Move: 6-3</think>4-0")
    assert move_of(TextAgent(script, prompt=lambda _: "Play.\n<think>\n")) == "4-0"


def test_tournaments_and_scorecards_say_so_too(tmp_path):
    agent = TextAgent(lambda _: "Hmm.", retries=0, fallback="greedy", prompt=lambda _: "Play.")
    standings = tournament({"model": agent}, matches=2, out=tmp_path)
    for text in (
        str(standings),
        (tmp_path / "report.html").read_text("utf-8"),
        str(benchmark(agent, fraction=1e-4)),
    ):
        assert re.search(r"its fallback made (\d+) of its \1 decisions", text)


def test_a_tournament_keeps_no_games_of_a_model_that_may_have_changed():
    assert fingerprint(Entrant.of(TextAgent(first_listed))) is None
