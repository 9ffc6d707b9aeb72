import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from dominoes_rl import Game, Rules
from dominoes_rl.agents import Beliefs
from dominoes_rl.cli import main
from dominoes_rl.evaluate import Record, read_records, review_record, write_records
from dominoes_rl.evaluate.review.coach import default_coach
from dominoes_rl.evaluate.review.holdings import holdings, reasons

SAMPLE = Path(__file__).parents[2] / "samples" / "records-v1.jsonl"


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


def test_search_coaches_where_expert_cant():
    assert default_coach(Rules()) == "expert"
    assert default_coach(Rules(max_pip=9)) == "search"


def test_review_finds_the_move_that_threw_a_hand_away(tmp_path):
    # Every tile is dealt. At turn 5, whatever follows, 0-1 wins 6 points and 0-0 loses 3.
    hands = [[(0, 0), (3, 1), (1, 0), (3, 2), (1, 1)], [(3, 3), (2, 2), (3, 0), (2, 0), (2, 1)]]
    game = dealt(Rules(max_pip=3, hand_size=5), hands, moves=[(3, 1), (1, 2), (2, 3), (3, 0), (0, 0)])
    while not game.results:
        game.play(game.legal_actions[0])
    write_records(tmp_path / "hand.jsonl", [Record.of(game, ["Ann", "Bo"])])
    output = CliRunner().invoke(main, ["review", str(tmp_path / "hand.jsonl"), "--player", "0"]).output
    found = re.search(r"turn 5: Ann.*\n.*\n +0-0 on the 0 \S+ cost (\S+) points; better was 0-1", output)
    assert found, output
    assert float(found[1]) == pytest.approx(9, abs=2)  # the match score bends the points a little


def test_the_command_skips_damage_and_keeps_names_as_text(tmp_path):
    record = read_records(SAMPLE).records[0]
    path = tmp_path / "games.jsonl"
    write_records(path, [Record(record.rules, ("\x1b[2J[bold]", "Ann"), record.results)])
    path.write_text("{broken\n" + path.read_text())
    result = CliRunner().invoke(main, ["review", str(path), "--top", "2"], color=True)
    assert result.exit_code == 0
    assert "line 1: this isn't JSON" in result.stderr
    assert "\\x1b[2J[bold]: " in result.stdout
    assert "\x1b" not in result.stdout
    assert result.stdout.count("better was") == 2
    only_ann = CliRunner().invoke(main, ["review", str(path), "--player", "ann"]).stdout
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


def test_the_record_in_the_docs_loads(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "records.md").read_text(encoding="utf-8")
    (tmp_path / "typed").write_text(re.search(r"```json(.*?)```", page, re.DOTALL)[1].replace("\n", ""))
    [record], _ = read_records(tmp_path / "typed")
    assert record.scores == (2, 0)
