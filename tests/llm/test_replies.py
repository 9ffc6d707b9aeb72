import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Rules, View
from dominoes_rl._support.checks import InputError
from dominoes_rl.llm.replies import MAX_PROSE, MAX_REPLY, NoAnswerError, answer_in, parse_reply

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
        "\uff16\uff0d\uff13",
        "$\\boxed{6-3}$",
        "[3|6] on the left",
        "3-6 (left)",
        "6-3, which leaves the ends 3 and 3",
        "Move: 6-3, which leaves the ends 3 and 3",
        "Move: 6-3, because it is heavy.\nThe 3-1 can wait.",
        "The left end is best, so Move: 6-3",
        '{"reasoning": "Both ends are open to me.", "move": "6-3"}',
    ],
    "3-6": [
        "3-6",
        "6-3 on the right end",
        "6-3 right",
        "6-3 on 3.",
        "Move: 63 right",
        '{"move": "6-3", "end": "right"}',
        '{"side": 3, "move": 63}',
    ],
}


def move_in(reply):
    return VIEW.rules.describe(parse_reply(reply, VIEW))


@pytest.mark.parametrize(("move", "reply"), [(move, each) for move in REPLIES for each in REPLIES[move]])
def test_an_answer_is_read_as_models_write_it(move, reply):
    assert move_in(reply) == move


@pytest.mark.parametrize(
    "reply",
    [
        *["", "I hold 63 dots", "6-3-1", "16-3", "6\n- 3", "They will draw", "2"],
        "I'll play **3-1**. This keeps the 6-3 for later.",
        "I play 3-1, leaving the ends at 6-1.",
        "Let me think. If I play 3-1 then the",
        "3-1 is light",
        "Not (3, 1) but (6, 3)",
        "Jugada: 3-1\nConservo el 6-3.",
        "Their last move: 6-3",
        "Move: 3-1 or 6-3",
        "Move: 3-1, 6-3",
        "Move: 3-1? No.",
        "Move: 3-1 loses the three.",
        "Move:\n- 3-1\n- 6-3",
        "Move: 3-1\nWait, the 6-3 is better.",
        "Move: 3-1\nIt is light.\nMove: 6-3\nIt is heavy.\nThe first is better.",
        '{"options": [{"move": "3-1"}, {"move": "6-3"}], "best": 0}',
        '[{"move": "3-1"}, {"move": "6-3"}]',
        '{"options": [{"move": "3-1"}, {"mo',
    ],
)
def test_prose_is_not_read(reply):
    with pytest.raises(NoAnswerError, match="names no move"):
        move_in(reply)


@pytest.mark.parametrize(
    "form",
    [
        "Move: {}, matching the 3",
        "Move: {}\nEnd: right",
        "End: right\nMove: {}",
        "Move: {} (a la derecha)",
        "Move: {}. It goes on the three at the right.",
        "Move: {}, which leaves the ends 6 and 6",
        '{{"move": "{}", "position": "right"}}',
        '{{"move": "{}", "end": "tail"}}',
        "\\boxed{{{}}} on the right",
        "<answer>{}</answer> on the right",
    ],
)
def test_unclear_words_about_the_end_matter_only_where_the_tile_fits_both(form):
    with pytest.raises(NoAnswerError, match="fits both ends"):
        move_in(form.format("6-3"))
    assert move_in(form.format("3-1")) == "3-1"


@pytest.mark.parametrize(
    ("opens", "closes", "ends"),
    [
        ("<think>\n", "\n</think>\n\n", "<|im_end|>"),
        ("<think>", "</think>", "<\uff5cend\u2581of\u2581sentence\uff5c>"),
        ("[THINK]", "[/THINK]", "</s>"),
        (
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
            "<|return|>",
        ),
        ("analysis", "assistantfinal", ""),
    ],
    ids=["Qwen3", "DeepSeek-R1", "Magistral", "gpt-oss", "gpt-oss without special tokens"],
)
def test_thinking_is_left_out_as_each_model_marks_it(opens, closes, ends):
    thought = "Two options.\nMove: 6-3\n"
    for answer in ("3-1", "Move: 3-1", '{"move": "3-1"}'):
        assert move_in(opens + thought + closes + answer + ends) == "3-1"
        assert move_in(thought + closes + answer + ends) == "3-1"
    for unanswered in (opens + thought, opens + thought + closes + "I like it." + ends):
        with pytest.raises(NoAnswerError):
            move_in(unanswered)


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
        "Move: 6-3\nNo, wait.\nMove: 3-1, as 6-3 can wait.",
        "Move: 3-1\nTheir last move: 4-3\nAlternative Move: 6-3\nOpponent's best move: 6-3",
        'Move: 3-1\nI ended with "Move:" and not with <answer> tags, as asked. 6-3 can wait.',
        "Here is my move: 3-1, which keeps 6-3.",
        "Answer: 3-1. The 6-3 can wait.",
        "Move: 6-3\n<answer>3-1</answer>",
        "<answer>\nI weighed 6-3.\nMove: 3-1\n</answer> 6-3",
        "6-3 or... <answer>3-1",
        '```json\n{\n  "Move": "3-1",\n  "why": "Move: 6-3 is worse"\n}\n```',
        '{"move": "3-1", "others": [{"move": "6-3"}]}',
        '{"move": {"tile": [3, 1], "end": 3}, "not": "6-3"}',
        "$$\\boxed{\\text{3--1}}$$ and not 6-3",
        "<think>Move: 6-3</think>3-1.",
        "Move: 6-3, perhaps.</think>\n3-1",
        "3-1 <THINK>or <answer>6-3</answer></THINK>",
    ],
)
def test_an_explicit_answer_wins_and_thoughts_do_not_count(reply):
    assert move_in(reply) == "3-1"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Move: 5-5\nOr else 6-3.", "doesn't hold 5-5"),
        ("Move: 3-1 on the left\nOr else 6-3.", "doesn't fit the 6"),
        ("6-3? \\boxed{9-9}", "has no 9-9"),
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
SENTENCES = ["I could play {}.", "Why not **{}**?", "Their last move: {}.", "<think>Move: {}</think>"]
CHATTER = st.lists(st.builds(str.format, st.sampled_from(SENTENCES), TILES), max_size=5).map("\n".join)
FORMS = ["Move: {}", "**Move:** {}, not 6-6", '{{"move": "{}", "not": "6-6"}}', "<answer>{}</answer>"]
ANSWERS = st.sampled_from([*FORMS, "$\\boxed{{{}}}$"])
MARKDOWN = st.sampled_from(["{}", "> {}", "1. {}", "`{}`", "```\n{}\n```", "### {}", "*{}*"])


@settings(max_examples=150)
@given(CHATTER, ANSWERS, MARKDOWN, TILES, CHATTER)
def test_an_answer_is_read_whatever_prose_is_around_it(before, form, markdown, tile, after):
    assert answer_in("\n".join([before, markdown.format(form.format(tile)), after])).move == tile
    with pytest.raises(NoAnswerError):
        answer_in(f"{before}\n{after}")


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([*FORMS, "6-3", "{", '"', "}", "<think>", "</think>"]) | st.text()).map("".join)
)
def test_any_text_gives_a_legal_move_or_a_reason(reply):
    try:
        assert parse_reply(reply, VIEW) in VIEW.legal_actions
    except ValueError as error:
        assert isinstance(error, InputError)


HUGE = 2 * MAX_PROSE


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("I " * HUGE + "\nMove: 6-3", "6-3"),
        (" " * MAX_REPLY + "6-3", None),
        ("6-3" + " (1" * HUGE, None),
        ("Move: 3-1\n" + "6-3 " * HUGE, None),
        ("Move: 3-1\n" + "\ufdfa" * (MAX_PROSE // 2) + " 6-3", None),  # which is 18 letters in its plain form
        ("<think>" + "6-3 " * HUGE, None),
        ("Move: 3-1 <think>" + "6-3 " * HUGE + "</think>", "3-1"),
        ("<think></think>" * 500 + "<think>6-3", None),
        ('{"a": ' * 5000 + '{"move": "3-1"}' + "}" * 5000 + " 6-3", None),
        ('{"a": ' + "[" * 5000 + "\nMove: 3-1", "3-1"),
    ],
    ids=range(10),
)
def test_a_huge_reply_is_read_right_or_not_at_all(reply, move):
    if move:
        assert move_in(reply) == move
    else:
        with pytest.raises(NoAnswerError):
            move_in(reply)
