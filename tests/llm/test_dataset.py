import json
import re

import pytest
from click.testing import CliRunner

from dominoes_rl import Rules, View
from dominoes_rl.agents import parse_reply
from dominoes_rl.cli import main
from dominoes_rl.evaluate import move_reward, quiz
from dominoes_rl.evaluate.quizzes import FOLDER, STANDARD, read_questions
from dominoes_rl.llm import dataset
from dominoes_rl.render import prompt
from tests.test_promises import SAMPLES


def run(path, positions, *options):
    usual = ["--positions", positions, "--samples", 100, "--workers", 1, "--out", path]
    return CliRunner().invoke(main, ["dataset", *map(str, [*usual, *options])], catch_exceptions=False)


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def columns_of(rows):
    return {key: [row[key] for row in rows] for key in rows[0] if key != "prompt"}


@pytest.mark.parametrize("options", [[], ["--rules", "latin"], ["--max-pip", "9", "--players", "3"]], ids=str)
def test_rows_are_distinct_and_list_the_prompts_moves(options, tmp_path):
    assert "Wrote 12 positions" in run(tmp_path / "new" / "data", 12, *options).output
    rows = rows_in(tmp_path / "new" / "data")
    assert len({row["prompt"] for row in rows}) == 12
    for row in rows:
        assert re.findall(r"^(\d-\d), which", row["prompt"], re.MULTILINE) == row["moves"]
        assert len(row["moves"]) == len(row["values"]) > 1 and {type(v) for v in row["values"]} == {float}
        assert "Open ends: {} (left) and {} (right)".format(*row["ends"]) in row["prompt"]
        assert ("Your partner" in row["prompt"]) == ("latin" in options)


def test_the_seed_alone_decides_the_rows(tmp_path):
    for name, arguments in {"a": [8], "b": [16, "--workers", 2], "c": [8, "--seed", 1]}.items():
        run(tmp_path / name, *arguments)
    assert rows_in(tmp_path / "a") == rows_in(tmp_path / "b")[:8] != rows_in(tmp_path / "c")


def test_the_quizs_positions_are_left_out_and_valued_alike(tmp_path, monkeypatch):
    """The hands are made to show a seat only positions of the quiz, apart from those that it is spared."""
    questions = read_questions(FOLDER / f"{STANDARD}.jsonl", 0.02)
    shown = iter(questions * 999)
    monkeypatch.setattr("dominoes_rl.records.record.Position.view", property(lambda _: next(shown).view))
    monkeypatch.setattr(dataset, "read_questions", lambda _: questions[:30])
    run(tmp_path / "data", 25, "--samples", 1000)
    values = {prompt(each.view): each.values for each in questions[30:]}
    losses = []
    for row in rows_in(tmp_path / "data"):
        true = list(values.pop(row["prompt"]).values())
        losses.append(max(true) - true[row["values"].index(max(row["values"]))])
    assert sum(losses) / 25 < quiz("heuristic", fraction=0.2).loss_per_decision / 2


def test_a_game_with_too_few_positions_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "PATIENCE", 50)
    result = run(tmp_path / "data", 1000, "--max-pip", 2, "--hand-size", 3)
    prompts = [row["prompt"] for row in rows_in(tmp_path / "data.partial")]
    assert result.exit_code == 1 and "ask for that many" in result.stderr
    assert f"holds {len(prompts)} positions" in result.stderr and len(set(prompts)) == len(prompts)
    run(tmp_path / "data", len(prompts), "--max-pip", 2, "--hand-size", 3, "--resume")
    assert len(rows_in(tmp_path / "data")) == len(prompts)


def test_it_replaces_no_file(tmp_path):
    (tmp_path / "data").write_text("mine")
    assert "already exists" in run(tmp_path / "data", 1).stderr and (tmp_path / "data").read_text() == "mine"


def test_a_refused_command_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "default_coach", lambda rules: "master")
    assert "double-six" in run(tmp_path / "data", 1, "--max-pip", 9).stderr
    assert not (tmp_path / "data").exists()


def test_a_stored_data_set_is_scored_as_trl_calls_for():
    rows = rows_in(SAMPLES / "dataset-v1.jsonl")
    best, worst = ([row["moves"][row["values"].index(f(row["values"]))] for row in rows] for f in (max, min))
    chats = [[{"role": "assistant", "content": f"Move: {move}"}] for move in best]
    columns = columns_of(rows) | {"prompts": [row["prompt"] for row in rows], "trainer_state": object()}
    assert move_reward(completions=best, **columns) == move_reward(completions=chats, **columns) == [0.0] * 3
    lowest = move_reward(completions=worst, **columns)
    assert lowest == pytest.approx([min(row["values"]) - max(row["values"]) for row in rows])
    for nothing in (None, "", "Move: pass", "Move: 9-9", f"<think>{best[0]}", [], [{"content": None}]):
        assert move_reward(completions=[nothing] * 3, **columns) == pytest.approx([r - 5 for r in lowest])


def test_the_reward_reads_a_reply_as_the_agent_does():
    view = View.from_line(Rules(hand_size=3), 0, ["6-3", "3-1"], ["6-4", "4-3"], hand_sizes=[2, 2])
    moves, values = list(map(view.rules.describe, view.legal_actions)), [0.0, -1.0, -2.0]
    for tile in ("6-3", "3-6", "3-1", "1-3", "6-1"):
        for reply in (tile + end for end in ("", " left", " right", " on the 6", " on the 3", " on the 1")):
            try:
                reward = values[view.legal_actions.index(parse_reply(reply, view))]
            except ValueError:
                reward = -7.0
            assert move_reward([""], [reply], moves=[moves], values=[values], ends=[view.ends]) == [reward]
    assert move_reward([""] * 2, ["1-3", "6-3"], moves=[moves] * 2, values=[values] * 2) == [0.0, -2.0]


def test_only_the_assistants_last_message_is_read():
    chat = [
        {"role": "assistant", "content": "Move: 6-3"},
        {"role": "assistant", "content": [{"type": "text", "text": "4-2"}]},
        {"role": "tool", "content": "Move: 6-3"},
    ]
    assert move_reward([""], [chat], moves=[["4-2", "6-3"]], values=[[1, 3]]) == [-2.0]


USER = {"role": "user", "content": "Think inside <think> tags, and then play."}


@pytest.mark.parametrize(
    ("asked", "closes"),
    [
        ("Play.<|im_end|>\n<|im_start|>assistant\n<think>\n", "</think>"),
        ("Play.<\uff5cAssistant\uff5c><think>\nOkay, so", "</think>"),
        ("[INST]Play.[/INST][THINK]", "[/THINK]"),
        ("Play.<|end|><|start|>assistant<|channel|>analysis<|message|>", "assistantfinal"),
        ([USER, {"role": "assistant", "content": "<think>\n"}], "</think>"),
        ([USER, {"role": "assistant", "content": [{"type": "text", "text": "<think>Okay"}]}], "</think>"),
        ([USER], "</think>"),  # the chat template opens it
    ],
)
def test_thinking_that_the_prompt_opened_and_that_was_cut_off_is_no_answer(asked, closes):
    completions = ["Hmm.\nMove: 6-3", f"Hmm.\nMove: 6-3\n{closes}Move: 4-2"]
    if isinstance(asked, list):
        completions = [[{"role": "assistant", "content": each}] for each in completions]
    assert move_reward([asked] * 2, completions, moves=[["4-2", "6-3"]] * 2, values=[[1, 3]] * 2) == [-7, -2]


@pytest.mark.parametrize("asked", [USER["content"], [USER], "assistant\n<think>\n\n</think>\n\n"])
def test_a_prompt_that_only_mentions_thinking_or_closes_it_opens_none(asked):
    completions = ["Move: 6-3", "<think>Hmm.</think>Move: 6-3"]
    assert move_reward([asked] * 2, completions, moves=[["4-2", "6-3"]] * 2, values=[[1, 3]] * 2) == [0, 0]


def test_an_end_that_is_unclear_earns_nothing():
    completions = ["Move: 6-3, matching the 3", "Move: 6-3 on the right", "Move: 6-3"]
    assert move_reward(None, completions, moves=[["3-6", "6-3"]] * 3, values=[[1, 3]] * 3) == [-7, -7, 0]


def test_missing_columns_are_named():
    with pytest.raises(ValueError, match="columns moves and values"):
        move_reward(["a prompt"], ["6-3"])
