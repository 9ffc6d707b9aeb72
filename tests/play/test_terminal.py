import re

import click
import pytest
from click.testing import CliRunner

from dominoes_rl import Game, Rules
from dominoes_rl.cli import main
from dominoes_rl.evaluate import read_records
from dominoes_rl.play import terminal
from dominoes_rl.play.terminal import actions_meant

RULES = Rules(hand_size=4)
HANDS = [[(6, 6), (6, 3), (3, 1), (5, 4)], [(6, 1), (0, 0), (2, 2), (4, 4)]]
REST = [(a, b) for a in range(7) for b in range(a + 1) if (a, b) not in HANDS[0] + HANDS[1]]


def game_at(*moves):
    game = Game(RULES, 0, {"hands": HANDS, "boneyard": REST})
    for move in moves:
        game.play(RULES.action(*move))
    return game


def both_ends():
    """Seat 0 holds 6-3, with a 6 on the left and a 3 on the right."""
    hands = [[(6, 6), (6, 3), (1, 0), (5, 4)], [(6, 1), (3, 0), (2, 2), (4, 4)]]
    rest = [tile for tile in REST + HANDS[0] + HANDS[1] if tile not in hands[0] + hands[1]]
    game = Game(RULES, 0, {"hands": hands, "boneyard": rest})
    for move in [(6, 1), (1, 0), (0, 3)]:
        game.play(RULES.action(*move))
    return game


@pytest.mark.parametrize(
    "typed",
    ["6-3", "3-6", "6|3", "6 3", "63", "36", "6\u20133", "6 \u2212 3", " [6|3] ", "(3, 6)", "\uff16\uff13"],
)
def test_a_tile_however_it_is_typed(typed):
    assert actions_meant(typed, game_at((6, 1)).view(0)) == [RULES.action(6, 3)]


@pytest.mark.parametrize(
    ("typed", "matched"),
    [("6-3", [3, 6]), ("63 left", [6]), ("6-3 R", [3]), ("3-6 on the 6", [6]), ("6 3 3", [3])],
)
def test_naming_the_end(typed, matched):
    assert actions_meant(typed, both_ends().view(0)) == [RULES.action(end, 9 - end) for end in matched]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "isn't a tile"),
        ("633", "isn't a tile"),
        ("-" * 10**6, "isn't a tile"),
        ("9-9", "set has no 9-9"),
        ("2-2", "don't hold 2-2"),
        ("4-5", "5-4 fits neither end"),
        ("6-3 on 1", "doesn't fit the 1"),
        ("6-3 up", "Name an end"),
    ],
    ids=lambda value: value[:12],
)
def test_mistakes_are_explained(typed, message):
    with pytest.raises(ValueError, match=message):
        actions_meant(typed, game_at((6, 1)).view(0))


def test_it_asks_again_after_a_mistake_and_asks_which_end():
    game = both_ends()
    table = terminal.TerminalMatch(game, 0, ["nobody"], {"nobody": None}, None, False, None)
    command = click.Command("choose", callback=lambda: print("chose", table._choose(game.view(0))))
    output = CliRunner().invoke(command, input="oops\nhelp\n36\n5\nleft\n").output
    assert re.search(r"isn't a tile.*either order.*which end.*Name an end.*which end", output, re.DOTALL)
    assert output.endswith(f"chose {RULES.action(6, 3)}\n")


@pytest.fixture
def play(monkeypatch):
    """Runs the command with a person who reads the screen and types the first legal move."""

    def run(*arguments, quit_in_hand=None):
        screen, echo = [], click.echo

        def show(words=""):
            screen.append(words)
            echo(words)

        def answer(prompt, *_, **__):
            if "next hand" in prompt:
                screen.append(prompt)
                return ""
            if sum("next hand" in words for words in screen) + 1 == quit_in_hand:
                return "Quit"
            matched, opened = re.findall(r"Legal: (\d)-(\d)", "\n".join(screen))[-1]
            return f"{opened}{matched} on {matched}"

        with monkeypatch.context() as patch:
            patch.setattr(click, "echo", show)
            patch.setattr(click, "prompt", answer)
            return CliRunner().invoke(main, ["play", "--seed", "4", *map(str, arguments)])

    return run


@pytest.mark.parametrize(
    "arguments",
    [[], ["greedy", "--block"], ["random", "greedy", "--lead", "winner"], ["--teams"], ["--max-pip", "4"]],
    ids=" ".join,
)
def test_a_whole_match_is_played_and_recorded(play, tmp_path, arguments):
    result = play(*arguments, "--target", 25, "--record", tmp_path / "games.jsonl")
    assert result.exit_code == 0, result.output
    [record], damaged = read_records(tmp_path / "games.jsonl")
    assert not damaged
    assert ("Match to you" in result.output) == (record.winner == 0)
    assert max(record.scores) >= 25
    assert result.output.count("Scores: ") == len(record.results)


def test_a_capicua_is_announced(play):
    result = play("random", "--rules", "latin", "--capicua", 500, "--target", 500)
    assert result.output.startswith("Block to 500, teams, rotating lead, opponents scoring, capicua 500.")
    assert len(re.findall(r"Capicua, which adds 500: 5\d\d points to", result.output)) == 1
    assert result.output.count("Capicua") == 1 < result.output.count("Scores: ")


def test_hints_change_nothing_in_the_game(play, tmp_path):
    plain = play("random", "--target", 10, "--record", tmp_path / "games.jsonl")
    hinted = play("random", "--target", 10, "--record", tmp_path / "games.jsonl", "--hints")
    assert "to win the match" not in plain.output
    assert re.search(r"\n  \d-\d on the \d +[+-][\d.]+ points in this hand, +[\d.]+% to win", hinted.output)
    assert re.search(r"the best move in \d+ of \d+", plain.output)
    assert "Why:" in hinted.output
    first, second = read_records(tmp_path / "games.jsonl").records
    assert first == second


def test_quitting_keeps_the_finished_hands_and_what_the_file_had(play, tmp_path):
    path = tmp_path / "games.jsonl"
    path.write_text('{"format":"dominoes-rl record","vers')
    result = play("greedy", "--target", 1000, "--record", path, quit_in_hand=3)
    assert result.exit_code == 0
    assert "Stopped after 2 hands" in result.output
    [record], [problem] = read_records(path)
    assert (len(record.results), record.agents) == (2, ("you", "greedy"))
    assert problem == "line 1: the record is cut short"


def test_the_end_of_the_input_stops_the_game():
    result = CliRunner().invoke(main, ["play", "greedy", "--seed", "4"], input="hint\n")
    assert result.exit_code == 0
    assert "Stopped after 0 hands" in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gredy"], "did you mean 'greedy'"),
        (["greedy", "random", "--players", "4"], "name one, or one a seat"),
        (["--coach", "greedy"], "can't explain"),
        (["--record", "notes.txt"], "isn't a UTF-8 file of game records"),
        (["--record", "."], "isn't an ordinary file"),
        (["--record", "missing/games.jsonl"], "can't write"),
    ],
)
def test_mistakes_stop_it_before_the_first_deal(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("milk")
    result = CliRunner().invoke(main, ["play", *arguments])
    assert result.exit_code == 1
    assert message in result.output
    assert "Hand 1" not in result.output
    assert (tmp_path / "notes.txt").read_text() == "milk"
