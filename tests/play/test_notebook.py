import re
from unittest import mock

import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.notebook import play_hand
from dominoes_rl.render import svg


class First:
    def act(self, view, rng):
        return view.legal_actions[0]


@pytest.fixture
def display(monkeypatch):
    monkeypatch.setattr("IPython.display.display", display := mock.Mock())
    return display


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3, draw=False)], ids=str)
def test_a_typed_hand_is_played_to_its_end_after_a_slip(rules, display, monkeypatch, capsys):
    slips = ["banana"]
    monkeypatch.setattr(
        "builtins.input", lambda asked: slips.pop() if slips else re.search(r"\d-\d", asked)[0]
    )
    play_hand(First(), rules, seed=5)

    game, said = Game(rules, seed=5), capsys.readouterr().out
    while not game.results:
        game.play(game.legal_actions[0])
    assert "banana" in said and said.endswith(f"and scored {game.results[0].points} points.\n")
    assert "The hand is" in display.return_value.update.call_args.args[0].data


@pytest.mark.parametrize("answer", [["Quit "], EOFError])
def test_it_stops_when_asked_or_when_nobody_answers_and_shows_only_your_view(
    answer, display, monkeypatch, capsys
):
    monkeypatch.setattr("builtins.input", mock.Mock(side_effect=answer))
    play_hand("greedy", seed=7)
    mine = re.search("<desc>.*</desc>", svg(Game(seed=7).view(0), ["You", "The bot"]), re.DOTALL)[0]
    assert mine in display.call_args.args[0].data and "scored" not in capsys.readouterr().out
