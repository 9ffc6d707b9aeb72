import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from dominoes_rl import Rules
from dominoes_rl.cli import main
from dominoes_rl.evaluate import cross_play, evaluate

LATIN = Rules.named("latin", target=50)


def test_each_cell_is_the_evaluation_of_that_pair_of_partners():
    names = ["heuristic", "random", "expert"]
    result = cross_play(names, LATIN, opponent="greedy", matches=200, seed=3)
    for i, j in [(0, 0), (0, 1), (1, 2)]:
        played = evaluate([names[i], "greedy", names[j], "greedy"], LATIN, matches=200, seed=3)
        assert (result.scores[i][j], result.scores[j][i]) == (played.agents[0], played.agents[2])
    assert result.scores[2][2].match_win_rate_ci[0] > result.scores[1][1].match_win_rate_ci[1]
    assert "latin.safetensors" in str(result)


def test_a_class_that_partners_itself_has_an_instance_for_each_seat():
    seen = []

    class Notes:
        def reset(self):
            seen.append(seats := set())
            self.seats = seats

        def act(self, view, rng):
            self.seats.add(view.seat)
            return view.legal_actions[0]

    cross_play(iter([Notes]), opponent=Notes, matches=4)
    assert list(map(len, seen)) == [1] * 16


def test_the_command_prints_what_the_stored_sample_has():
    arguments = ["cross-play", "greedy", "heuristic", "--rules", "latin", "--matches", "40", "--json"]
    printed = json.loads(CliRunner().invoke(main, arguments).stdout)
    sample = json.loads((Path(__file__).parents[1] / "samples/cross-play-v1.json").read_text())
    for row, stored_row in zip(printed.pop("scores"), sample.pop("scores"), strict=True):
        assert [pytest.approx(cell["match_win_rate_ci"]) for cell in stored_row] == [
            cell["match_win_rate_ci"] for cell in row
        ]
    assert Rules(**printed.pop("rules")) == Rules(**sample.pop("rules"))
    assert printed | {"versions": None} == sample | {"versions": None}


@pytest.mark.parametrize(
    ("agents", "rules", "message"),
    [(["greedy"], Rules(), "need teams"), ([], None, "at least one"), (["greedy"] * 33, None, "limit of 32")],
)
def test_bad_input_is_refused(agents, rules, message):
    with pytest.raises(ValueError, match=message):
        cross_play(agents, rules)
