import dataclasses
import itertools
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.explanation import first_alike
from dominoes_rl.evaluate import Record, read_records, review_record
from dominoes_rl.evaluate.coach import (
    Verdict,
    ask_coach,
    default_coach,
    load_coach,
)
from tests.agents.playing import decisions

SAMPLE = Path(__file__).parents[1] / "samples" / "records-v1.jsonl"


class LikesHighActions:
    def act(self, view, rng):
        return view.legal_actions[-1]

    def explain(self, view, rng):
        return SimpleNamespace(values={action: float(action) for action in view.legal_actions})


def dealt(rules, hands, first_drawn=(), moves=()):
    placed = [*(tile for hand in hands for tile in hand), *first_drawn]
    rest = [(a, b) for a in range(rules.max_pip + 1) for b in range(a + 1) if (a, b) not in placed]
    game = Game(rules, 0, {"hands": hands, "boneyard": [*first_drawn, *rest]})
    for move in moves:
        game.play(game.legal_actions[0] if move is None else rules.action(*move))
    return game


def test_every_real_decision_is_reviewed_costliest_first():
    record = read_records(SAMPLE).records[0]
    choices = [position for position in record.positions() if len(position.view.legal_actions) > 1]
    verdicts = review_record(record, LikesHighActions())
    costs = [choice.view.legal_actions[-1] - choice.action for choice in choices]
    assert [verdict.cost for verdict in verdicts] == sorted(costs, reverse=True)
    assert verdicts[0].best == verdicts[0].view.legal_actions[-1]


def test_a_verdict_doesnt_depend_on_what_else_is_reviewed():
    record = read_records(SAMPLE).records[0]
    last = len(record.results) - 1
    whole = [each for each in review_record(record, "search") if (each.hand, each.view.seat) == (last, 1)]
    assert whole
    assert review_record(record, "search", seats=[1], hand=last) == whole


def test_search_coaches_where_master_cant():
    assert default_coach(Rules()) == "master"
    assert default_coach(Rules(max_pip=9)) == "search"


def test_the_records_in_the_docs_load(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "records.md").read_text(encoding="utf-8")
    scores = []
    for typed in re.findall(r"```json(.*?)```", page, re.DOTALL):
        (tmp_path / "typed").write_text(typed)
        [record], _ = read_records(tmp_path / "typed")
        scores.append(record.scores)
    assert scores == [(0, 6, 0, 6), (2, 0)]


def replayed(hands, boneyard, actions):
    """A record of a double-six hand, with each tile written as two digits."""
    *hands, boneyard = ([divmod(int(tile), 10) for tile in tiles.split()] for tiles in (*hands, boneyard))
    game = Game(Rules(), 0, {"hands": hands, "boneyard": boneyard})
    for action in map(int, actions.split()):
        game.play(action)
    return Record.of(game)


@pytest.mark.parametrize("coach", [None, "expert", "search"])
def test_going_out_at_either_end_costs_nothing(coach):
    record = replayed(
        ["62 60 63 21 64 66 42", "50 30 65 20 53 22 52"],
        "61 40 55 44 43 32 00 31 33 51 10 54 41 11",
        "47 44 16 18 35 34 2 15 49 13 42 3 27",
    )
    [last] = [each for each in review_record(record, coach, seats=[0]) if len(each.view.hand) == 1]
    assert (len(last.values), last.cost, last.is_mistake) == (2, 0, False)


@pytest.mark.parametrize("coach", [None, "expert", "search"])
def test_values_are_exact_once_both_hands_are_known(coach):
    record = replayed(
        ["10 40 63 55 60 21 65", "30 20 00 41 44 66 50"],
        "61 22 43 11 54 33 51 32 53 42 52 62 31 64",
        "47 35 42 0 1 11 28 3 27 2 15 49 13" + " 49" * 11 + " 44 49 49 46 33 50 40 50 16 50 19 50 36 10 24 50"
        " 38 50 23 50 25 32",
    )
    verdicts = review_record(record, coach, seats=[0])
    assert all(each.exact == (each.view.boneyard_size == 0) for each in verdicts)
    [verdict] = [each for each in verdicts if len(each.view.history) == 37]
    assert verdict.values == {Rules().action(5, 1): -8, Rules().action(5, 3): -16}
    assert (verdict.played, verdict.is_mistake) == (verdict.best, False)


def test_moves_that_close_the_line_alike_have_one_value():
    rules, agents, found = Rules(draw=False, hand_size=13), list(map(load_agent, ("expert", "search"))), 0
    for game in itertools.chain.from_iterable(decisions(rules, seed) for seed in range(12)):
        view = game.view(game.seat)
        for place, first in enumerate(first_alike(view)):
            if place != first:
                alike, results = (view.legal_actions[place], view.legal_actions[first]), []
                for action in alike:
                    (after := game.copy()).play(action)
                    while len(after.results) == len(game.results):
                        assert after.legal_actions == (rules.pass_action,)
                        after.play(rules.pass_action)
                    results.append(after.scores)
                assert results[0] == results[1]
                assert all(len({each.explain(view).values[move] for move in alike}) == 1 for each in agents)
                found += len(view.hand) > 1
    assert found


def test_a_gap_within_the_noise_is_no_mistake():
    view = Game(seed=7).view(0)
    gaps = [(2.0, 1.0), (2.0, 0.5), (0.01, 0.0)]
    verdicts = [Verdict(0, view, 1, {0: gap, 1: 0.0}, {}, error=error) for gap, error in gaps]
    assert [each.is_mistake for each in verdicts] == [False, True, False]


def test_a_changed_copy_of_a_verdict_keeps_its_error():
    verdict = Verdict(0, Game(seed=7).view(0), 0, {0: 2.0, 1: 0.0}, {}, error=1.0)
    assert not dataclasses.replace(verdict, played=1).is_mistake


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3), Rules.named("latin")], ids=str)
def test_following_the_hint_never_costs_anything(rules):
    coach, game = load_coach(rules, "master(samples=40)"), Game(rules, seed=5)  # a very noisy one
    while len(game.results) < 2:
        hint = ask_coach(coach, game.view(game.seat)).verdicts
        game.play(hint[0].played if hint else game.legal_actions[0])
    verdicts = review_record(Record.of(game), "master(samples=40)")
    assert len(verdicts) > 8
    assert {(verdict.cost, verdict.points_lost) for verdict in verdicts} == {(0, 0)}


@pytest.mark.slow
def test_points_and_chances_foretell_what_happens_late_in_a_match():
    rules, rng, expert, rows = Rules(target=20), np.random.default_rng(0), load_agent("expert"), []
    coach = load_coach(rules, expert)
    for seed in range(150):
        game, hints = Game(rules, seed=seed), []
        while game.winner is None:
            if len(game.legal_actions) > 1 and rng.random() < 0.2:
                hints.append((len(game.results), ask_coach(coach, game.view(game.seat)).verdicts[0]))
            game.play(expert.act(game.view(game.seat), rng))
        for hand, hint in hints:
            result, seat, best = game.results[hand], hint.view.seat, hint.best
            scored, won = result.points * (1 if result.winner == seat else -1), game.winner == seat
            rows.append((hint.values[best], hint.points[best], scored, hint.chances[best], won))
            laid = filter(None, (rules.placement(action) for _, action in hint.view.history))
            assert abs(hint.points[best]) <= 168 - sum(map(sum, laid))
            assert hint.chances[best] == max(hint.chances.values())
    values, points, scored, chances, won = np.transpose(rows)
    assert np.polyfit(points - values, scored - values, 1)[0] == pytest.approx(1, abs=0.4)
    assert np.polyfit(points, scored, 1)[0] == pytest.approx(1, abs=0.25)
    assert np.polyfit(chances, won, 1) == pytest.approx([1, 0], abs=0.15)
