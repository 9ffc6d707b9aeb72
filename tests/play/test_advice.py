"""Hints, losses, holdings and `dominoes-rl review`."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

from dominoes_rl import Game, Rules
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.cli import main
from dominoes_rl.evaluate import Record, review_record, write_records
from dominoes_rl.evaluate.coach import Verdict, verdict_in_words
from dominoes_rl.play.advice import Losses, hint_in_words, holdings, reasons
from tests.agents.playing import decisions, positions
from tests.evaluate.test_coach import SAMPLE, dealt


def test_review_finds_the_move_that_threw_a_hand_away(tmp_path):
    # Every tile is dealt. At turn 5, whatever follows, 0-1 wins 6 points and 0-0 loses 3.
    hands = [[(0, 0), (3, 1), (1, 0), (3, 2), (1, 1)], [(3, 3), (2, 2), (3, 0), (2, 0), (2, 1)]]
    game = dealt(Rules(max_pip=3, hand_size=5), hands, moves=[(3, 1), (1, 2), (2, 3), (3, 0), (0, 0)])
    while not game.results:
        game.play(game.legal_actions[0])
    write_records(tmp_path / "hand.jsonl", [Record.of(game, ["Ann", "Bo"])])
    output = CliRunner().invoke(main, ["review", str(tmp_path / "hand.jsonl"), "--player", "0"]).output
    found = re.search(
        r"turn 5: Ann.*\n.*\n +0-0 on the 0 \S+ cost exactly (\S+) points; better was 0-1", output
    )
    assert found, output
    assert float(found[1]) == 9
    assert re.search(r"Player +Decisions +Lost +random +greedy +heuristic\n.*\nAnn .*\n$", output)


def test_the_command_skips_damage_and_keeps_names_as_text(tmp_path):
    *_, game = positions(Rules(target=40), 1)
    record, path = Record.of(game), tmp_path / "games.jsonl"
    write_records(path, [Record(record.rules, ("\x1b[2J[bold]", "Ann"), record.results)])
    path.write_text("{broken\n" + path.read_text())
    result = CliRunner().invoke(main, ["review", str(path), "--top", "2", "--coach", "search"], color=True)
    assert result.exit_code == 0
    assert "line 1: this isn't JSON" in result.stderr
    assert "\n\\x1b[2J[bold]  " in result.stdout
    assert "\x1b" not in result.stdout
    assert result.stdout.count("better was") == 2
    only_ann = CliRunner().invoke(main, ["review", str(path), "--player", "ann", "--coach", "expert"]).stdout
    assert "Ann" in only_ann
    assert "bold" not in only_ann


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jsonl"], "can't read missing.jsonl"),
        (["~nobody-at-all/games.jsonl"], "can't read"),
        ([__file__], "has no whole record"),
        ([str(SAMPLE), "--player", "randm"], "did you mean 'random'"),
        ([str(SAMPLE), "--coach", "random"], "can't explain"),
    ],
)
def test_mistakes(arguments, message):
    result = CliRunner().invoke(main, ["review", *arguments])
    assert result.exit_code == 1
    assert message in result.stderr


def test_holdings_say_what_a_seat_lacks_and_why():
    hands = [[(5, 5), (4, 3), (2, 1), (2, 0)], [(5, 4), (1, 0), (1, 1), (6, 2)]]
    moves = [(5, 4), (4, 3), None, None, (3, 0)]
    game = dealt(Rules(hand_size=4), hands, [(6, 1), (3, 0)], moves)
    view = game.view(0)
    [holding] = holdings(view, Beliefs(view).probabilities())
    assert holding.lacks == [3, 5]
    assert sum(chance for _, chance in holding.likely) == pytest.approx(view.hand_sizes[1])
    assert str(holding).endswith(
        "has no 3 or 5. Why: was dealt no double above 5-5; drew on 3 and 5 (2 tiles)."
    )
    game.call(game.overdraw(1))
    game.call(game.expose(1, (6, 2)))
    assert reasons(game.view(0), 1) == ["a table error changed the hand", "exposed 6-2"]


def test_a_player_loses_what_its_namesake_would():
    expert, rng, game = load_agent("expert"), np.random.default_rng(0), Game(seed=3)
    while len(game.results) < 2:
        game.play(expert.act(game.view(game.seat), rng))
    losses = Losses([game.rules])
    for verdict in review_record(Record.of(game), "search(samples=300)"):
        losses.add(verdict)
    assert 0 < losses.own == pytest.approx(losses.built_in["expert"])
    assert losses.built_in["random"] > losses.own


def verdicts_on(values, errors, points=None, exact=False):
    view = next(game.view(game.seat) for game in decisions(Rules(), 0) if len(game.legal_actions) == 3)
    values, points = (dict(zip(view.legal_actions, each, strict=True)) for each in (values, points or values))
    chances = {key: 0.5 + value / 100 for key, value in values.items()}
    return [Verdict(0, view, action, values, points, chances, errors, exact) for action in values]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([5, 1, 0], 1), r"Best: [^,]+\. The chance of winning the match decides\."),
        (([5, 4, 0], 1), r"Too close to call: [^,]+, [^,]+\. "),
        (
            ([9, 1, -90], 5),
            r"Probably best: [^,]+\. [^,]+ looks worse by 8\.0 points, but the coach isn't sure",
        ),
        (
            ([9, 8, 1], 5, [0, 0, 4]),
            r"Too close to call: [^,]+, [^,]+\. .* by 8\.0% in the chance of the match, but",
        ),
        (([5, 5, 5], 0, None, True), r"Tied: .+, .+, .+\. The points decide.*exact"),
        (([5, 1, 0], 1, [2, 1, 6]), r"Best: .*, although \d-\d on the \d would score more in this hand"),
    ],
)
def test_a_hint_says_what_decided(arguments, words):
    assert re.match(words, " ".join(hint_in_words(verdicts_on(*arguments))))


def test_only_the_best_moves_are_well_played():
    def said(*verdicts):
        losses = Losses([Rules()])
        for verdict in verdicts:
            losses.add(verdict)
        return str(losses)

    best, close, poor = verdicts_on([5, 4, -20], 1, [3, 1.5, -4])
    assert said(best, best) == "Well played: the best move in 2 of 2 decisions."
    assert said(close, close) == (
        "No clear mistake, with the best move in 0 of 2 decisions. About 3.0 points were lost in all."
    )
    assert re.match(r"1 clear mistake, .* 1 of 2 .* 7\.0 points", said(best, poor))
    assert re.search(r"cost 7\.0 points.*: 30\.0% instead of 55\.0%", verdict_in_words(poor))
    doubtful = verdicts_on([9, 1, 0], 5)[1]
    assert re.search(r"looks worse than .* by 8\.0 points\. The coach isn't sure", verdict_in_words(doubtful))
    assert "unsure of 1 costly move" in said(doubtful)
    assert "cost no points" in verdict_in_words(verdicts_on([5, 1, 0], 1, [2, 1, 6])[2])
