import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Rules, View
from dominoes_rl.notation.prose import MAX_PROSE, answer_in, parse_reply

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


def move_in(reply):
    return VIEW.rules.describe(parse_reply(reply, VIEW))


@pytest.mark.parametrize(("move", "reply"), [(move, each) for move in REPLIES for each in REPLIES[move]])
def test_the_last_move_is_read_as_people_and_models_write_it(move, reply):
    assert move_in(reply) == move


@pytest.mark.parametrize("reply", ["6-3 is bad. I pass.", "6-3 loses\nMove: pass", "6-3?\n**pass**"])
def test_a_pass_that_is_the_answer_hides_earlier_tiles(reply):
    assert answer_in(reply) == "pass"


@pytest.mark.parametrize("reply", ["", "I hold 63 dots", "6-3-1", "16-3", "6\n- 3", "They will draw", "2"])
def test_other_numbers_and_words_are_no_moves(reply):
    assert answer_in(reply) is None


@pytest.mark.parametrize(
    "reply",
    [
        "Move: 3-1\nReason: it keeps my 6-3.",
        "6-3 is heavy. Move: 3-1, as 6-3 can wait.",
        "**Final move:** [3|1], and then 6-3",
        "- **Move**: `31` rather than 6-3",
        "Move:\n\n```text\n3-1\n```\nThe 6-3 can wait.",
        "## Move\r\n3-1\r\n## Why\r\nThe 6-3 can wait.",
        "Move: I will play the 1-3 and keep 6-3",
        "Move: option (b), 3-1\n6-3 is worse",
        "Move: 6-3\nNo, wait.\nMove: 3-1\nThe 6-3 can wait.",
        "Move: 3-1\nTheir last move: 4-3\nAlternative Move: 6-3\nOpponent's best move: 6-3",
        'Move: 3-1\nI ended with "Move:" and not with <answer> tags, as asked. 6-3 can wait.',
        "Here is my move: 3-1, which keeps 6-3.",
        "Answer: 3-1. The 6-3 can wait.",
        "Answer: let me see.\nThe best move:\n- 6-3 is heavy\n- but I like 3-1",
        "Move: 6-3\n<answer>3-1</answer>",
        "<answer>\nI weighed 6-3.\nMove: 3-1\n</answer> 6-3",
        "6-3 or... <answer>3-1",
        '```json\n{\n  "Move": "3-1",\n  "why": "Move: 6-3 is worse"\n}\n```',
        '{"move": "3-1", "others": [{"move": "6-3"}]}',
        '{"result": {"move": {"tile": [3, 1], "end": 3}}, "not": "6-3"}',
        "{'move': '3-1', 'why': 'the 6-3 can wait'}",
        '{"move": "3-1", "why": "the 6-3 was cut o',
        "$$\\boxed{\\text{3--1}}$$ and not 6-3",
        "<think>Move: 6-3</think>I play 3-1.",
        "Move: 6-3, perhaps.</think>\n3-1",
        "3-1 <THINK>or <answer>6-3</answer></THINK>",
    ],
)
def test_an_explicit_answer_wins_and_thoughts_do_not_count(reply):
    assert move_in(reply) == "3-1"


def test_json_may_name_the_end():
    assert move_in('{"move": "6-3", "end": "right"}') == move_in('{"side": 3, "move": 63}') == "3-6"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Move: 5-5\nOr else 6-3.", "doesn't hold 5-5"),
        ("Move: 3-1 on the left\nOr else 6-3.", "doesn't fit the 6"),
        ("6-3? \\boxed{9-9}, or 6-3", "has no 9-9"),
        ("Move: 6-3\nMove: pass, and keep 6-3", "may not pass"),
        ("Move: 16-3\n6-3", "no move"),
        ("Move: the heavy one\nThat is 6-3.", "no move"),
        ("Move: not 6-3 but 3-1", "no move"),
        ('{"move": null, "why": "6-3"}', "no move"),
        ("<answer></answer> 6-3", "no move"),
        ("<think>Move: 6-3", "no move"),
        ("<think>6-3</think>", "no move"),
        (None, "no move"),
        (63, "must be text"),
    ],
)
def test_no_other_tile_stands_in_for_an_answer_that_fails(reply, reason):
    with pytest.raises(ValueError, match=reason):
        move_in(reply)


TILES = st.builds("{}-{}".format, st.integers(0, 6), st.integers(0, 6))
SENTENCES = [
    "I could play {}.",
    "Why not **{}**?",
    "Their last move: {}.",
    "- {} (left)",
    "{}",
    "I pass.",
    "{{",
]
CHATTER = st.lists(
    st.builds(str.format, st.sampled_from([*SENTENCES, "<think>Move: {}</think>"]), TILES)
    | st.text(st.characters(exclude_characters="<:\\#"), max_size=20),
    max_size=5,
).map("\n".join)
FORMS = ["Move: {}", "**Move:** {}, not 6-6", '{{"move": "{}", "not": "6-6"}}', "<answer>{}</answer>"]
ANSWERS = st.sampled_from([*FORMS, "$\\boxed{{{}}}$"])
MARKDOWN = st.sampled_from(["{}", "> {}", "1. {}", "`{}`", "```\n{}\n```", "### {}", "*{}*"])


@settings(max_examples=150)
@given(CHATTER, ANSWERS, TILES, ANSWERS, MARKDOWN, TILES, CHATTER)
def test_the_last_answer_is_read_whatever_is_around_it(before, first, withdrawn, form, markdown, tile, after):
    parts = [before, first.format(withdrawn), before, markdown.format(form.format(tile)), after]
    assert answer_in("\n".join(parts)) == tile


HUGE = 2 * MAX_PROSE


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("I " * HUGE + "6-3", "6-3"),
        ("6-3" + " (1" * HUGE, None),
        ("Move: 3-1\n" + "6-3 " * HUGE, None),
        ("Move: 3-1\n" + "\ufdfa" * (MAX_PROSE // 2) + " 6-3", None),  # which is 18 letters in its plain form
        ("<think>" + "6-3 " * HUGE, None),
        ("Move: 3-1 <think>" + "6-3 " * HUGE + "</think>", "3-1"),
        ("<think></think>" * 500 + "<think>6-3", None),
        ('{"a": ' * 5000 + '{"move": "3-1"}' + "}" * 5000 + " 6-3", None),
        ('{"a": ' + "[" * 5000 + "\nMove: 3-1", "3-1"),
    ],
    ids=range(9),
)
def test_a_huge_reply_is_read_right_or_not_at_all(reply, move):
    assert answer_in(reply) == move
