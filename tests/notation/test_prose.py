import pytest

from dominoes_rl import Rules, View
from dominoes_rl.notation.prose import last_move_named

# 6-3 fits both ends, so the way that it is read shows in the action.
VIEW = View.from_line(Rules(hand_size=3), 0, ["6-3", "3-1"], ["6-4", "4-3"], hand_sizes=[2, 2])
REPLIES = {
    "6-3": [
        "6-3",
        "63",
        "6 3\r\n",
        "Move: 63.",
        "**Move:** `6 - 3`",
        '{"move": "6-3"}',
        "I could play 3-1, or 3-6.\n\nMove: 6\u20133",
        "Not (3, 1) but (6, 3)",
        "\uff16\uff0d\uff13",
        "$\\boxed{6-3}$",
        "[3|6] on the left",
        "3-6 (left)",
        "I put **3|6** on the 6, to keep 12 dots.",
        "6-3 right away, since it forces them to draw",
        "Option 2 - 6-3",
        "6-3, as I lead 10-5 and win 3-1.5 of the time on 2024-1-1",
        "6-3, which leaves the ends 3 and 3",
    ],
    "3-6": ["3-6", "6-3 on the right end", "6-3 right", "6-3 on 3.", "Move: 63 right", "6-3?\n- 3/6"],
}


@pytest.mark.parametrize(("move", "reply"), [(move, each) for move in REPLIES for each in REPLIES[move]])
def test_the_last_move_is_read_as_people_and_models_write_it(move, reply):
    assert VIEW.rules.describe(VIEW.parse_move(last_move_named(reply))) == move


@pytest.mark.parametrize("reply", ["6-3 is bad. I pass.", "6-3 loses\nMove: pass", "6-3?\n**pass**"])
def test_a_pass_that_is_the_answer_hides_earlier_tiles(reply):
    assert last_move_named(reply) == "pass"


@pytest.mark.parametrize("reply", ["", "I hold 63 dots", "6-3-1", "16-3", "6\n- 3", "They will draw", "2"])
def test_other_numbers_and_words_are_no_moves(reply):
    assert last_move_named(reply) is None


def test_only_the_end_of_a_huge_reply_is_read():
    assert last_move_named("6-3" + " (1" * 10**6) is None
    assert last_move_named("I " * 10**6 + "6-3") == "6-3"
