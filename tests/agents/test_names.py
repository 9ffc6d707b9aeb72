import json

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent, save_policy
from dominoes_rl.agents.names import AgentName
from dominoes_rl.envs import BatchEnv
from dominoes_rl.evaluate.provenance import fingerprint
from dominoes_rl.evaluate.running.job import Entrant

BOT = """
class Bot:
    def __init__(self, depth=1, weights=None):
        self.given = depth, weights
    def act(self, view, rng):
        return view.legal_actions[0]
"""
LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8), st.lists, max_leaves=4
)


@given(
    st.sampled_from(["bot.py", "a (1)/bot.py", "C:\\bots (old)\\b.py", "pkg.mod"]),
    st.lists(LITERALS, max_size=2),
    LITERALS,
)
def test_literals_come_back_as_they_were_written(source, arguments, keyword):
    text = f"{source}:Bot({', '.join([*map(repr, arguments), f'key={keyword!r}'])})"
    name = AgentName.of(text)
    assert (name.kind, name.source, name.class_name, str(name)) == ("class", source, "Bot", text)
    assert name.literals() == (arguments, {"key": keyword})


def test_a_class_takes_arguments_from_a_folder_with_brackets(tmp_path):
    (folder := tmp_path / "bots (1)").mkdir()
    (folder / "bot(2).py").write_text(BOT)
    assert load_agent(f"{folder}/bot(2).py:Bot").given == (1, None)
    assert load_agent(f"{folder}/bot(2).py:Bot(3, weights='a:b (1).pt@2')").given == (3, "a:b (1).pt@2")


def test_the_hash_follows_the_arguments_and_the_files_that_they_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(BOT)
    hashes = set()
    for depth, content in [(1, "a"), (2, "a"), (2, "b")]:
        (tmp_path / "w.pt").write_text(content)
        hashes.add(fingerprint(Entrant.of(f"bot.py:Bot({depth}, 'w.pt')")))
    assert len(hashes) == 3


def test_a_searcher_takes_its_budget():
    agent = load_agent("Master(samples=20_000)@2")
    assert (agent.samples, agent.temperature) == (20_000, 2)


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("bot.py:Bot(depth=open('x', 'w'))", "write numbers"),
        ("bot.py:Bot(weights=a.pt)", "quoted text"),
        ("bot.py:Bot(1)(2)", "write numbers"),
        ("bot.py:Bot(**{'depth': 1})", "write numbers"),
        ("bot.py:Bot(deep=3)", "unexpected keyword argument 'deep'"),
        ("bot.py:Bot(depth=3", "closing bracket"),
        ("master(sample=5)", "did you mean 'samples'"),
        ("master(samples=0)", "from 1 to"),
        ("master(500)", r"master\(samples=500\)"),
        ("greedy(samples=5)", "unknown argument of greedy"),
        ("torch:nowhere", "no run folder"),
    ],
)
def test_a_mistake_in_a_name_gets_its_fix(name, fix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(BOT)
    with pytest.raises(ValueError, match=fix):
        load_agent(name)
    assert not (tmp_path / "x").exists()


def test_a_saved_perceptron_plays_as_torch_does_from_a_path_with_brackets(tmp_path):
    torch.manual_seed(0)
    first, last = torch.nn.Linear(341, 16, bias=False), torch.nn.Linear(16, 51)
    path = tmp_path / "mine (1).safetensors"
    save_policy(path, [(each.weight, each.bias) for each in (first, last)], Rules(), activation="tanh")
    env = BatchEnv(50, skip_forced=True)
    step = env.reset(0)
    scores = last(first(torch.tensor(step.observation).float()).tanh()).detach().numpy()
    expected = np.where(step.action_mask, scores, -np.inf).argmax(1)
    assert env.ask(load_agent(path), np.random.default_rng(0)).tolist() == expected.tolist()
    with pytest.raises(ValueError, match=r"\(16, 341\) where \(16, \d+\) is needed"):
        save_policy(path, [(first.weight, None), (last.weight, last.bias)], Rules(players=3))


def test_a_flat_file_written_by_hand_needs_no_notes_and_no_list_of_rules(tmp_path):
    header = {"format_version": 1, "architecture": "flat", "activation": "relu", "rules": {"players": 2}}
    layers = {"0.weight": np.zeros((51, 341), "f4"), "0.bias": np.arange(51, dtype="f4")}
    safetensors.numpy.save_file(
        layers, tmp_path / "p.safetensors", {"dominoes-rl-policy": json.dumps(header)}
    )
    env = BatchEnv(1, skip_forced=True)
    env.reset(0)
    assert (
        load_agent(tmp_path / "p.safetensors").act(env.view(0), np.random.default_rng(0))
        == env.view(0).legal_actions[-1]
    )
