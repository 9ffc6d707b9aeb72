import json
import sys

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.feature_names import num_features
from dominoes_rl.agents.networks.weights_file import HEADER_KEY, MAX_FILE_SIZE, Network

BOT = "class First:\n    def act(self, view, rng):\n        return view.legal_actions[0]\n"
GOOD = Network("per-move", "relu", [(np.ones((2, num_features(2))), np.zeros(2))], [Rules()]).to_bytes()


def act(agent, rules=None):
    game = Game(rules, seed=0)
    return agent.act(game.view(game.seat), np.random.default_rng(0)) in game.legal_actions


def altered(header=(), **tensors):
    stored = json.loads(
        json.loads(GOOD[8 : 8 + int.from_bytes(GOOD[:8], "little")])["__metadata__"][HEADER_KEY]
    )
    return safetensors.numpy.save(
        safetensors.numpy.load(GOOD) | tensors, {HEADER_KEY: json.dumps(stored | dict(header))}
    )


@pytest.mark.skipif(sys.version_info < (3, 14), reason="older Pythons evaluate annotations at once")
def test_annotations_may_name_what_was_never_imported(tmp_path):
    (tmp_path / "typed.py").write_text(
        "import math\n"
        "class First:\n"
        "    def __init__(self, depth: Depth = 1): ...\n"
        "    def reset(self) -> Nothing: ...\n"
        "    def act(self, view: View, rng: math.Generator) -> int:\n"
        "        return view.legal_actions[0]\n"
    )
    assert act(load_agent(f"{tmp_path}/typed.py:First(2)"))


def test_every_way_of_naming_an_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my bôt.py").write_text(BOT, "utf-8-sig", newline="\r\n")
    (tmp_path / "a_users_module.py").write_text(BOT)
    (tmp_path / "policy.safetensors").write_bytes(GOOD)
    for name in (" Greedy ", "my bôt.py:First", "a_users_module:First", "policy.safetensors@0.5", tmp_path):
        assert act(load_agent(name))


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("bot.py", "bot.py:MyBot"),
        ("bot.py:Frist", "did you mean 'First'"),
        ("missing.py:Bot", "no file"),
        ("broken.py:Bot", "ZeroDivisionError"),
        ("missing.safetensors", "can't read"),
        ("model.zip", "sb3:model.zip"),
        ("expert@-1", "temperature"),
        (3, r"act\(view, rng\)"),
    ],
)
def test_bad_names_say_the_fix(name, says, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(BOT)
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(ValueError, match=says):
        load_agent(name)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (GOOD[:-10], "cut short"),
        (b"", "cut short"),
        (altered(**{"0.bias": np.array([np.nan, 0], "f4")}), "NaN"),
        (altered({"format_version": 2}), "format 2, newer"),
        (altered({"rules": [{"players": 3}]}), "shapes"),
        (altered({"rules": None}), "damaged"),
        (safetensors.numpy.save({"x": np.zeros(1)}), "isn't a dominoes-rl policy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_weights_say_what_is_wrong(data, says, tmp_path):
    (tmp_path / "policy.safetensors").write_bytes(data)
    with pytest.raises(ValueError, match=says):
        load_agent(tmp_path)


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "policy.safetensors", "wb") as file:
        file.truncate(MAX_FILE_SIZE + 1)
    with pytest.raises(ValueError, match="limit of 64 MB"):
        load_agent(tmp_path)


def test_weights_refuse_rules_that_they_do_not_suit(tmp_path):
    (tmp_path / "policy.safetensors").write_bytes(GOOD)
    assert act(load_agent(tmp_path), Rules(target=250, reserve=2, lead="winner"))
    with pytest.raises(ValueError, match=r"doesn't suit .*Block.* train --block"):
        act(load_agent(tmp_path), Rules(draw=False))


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["Flat", "flat", "TANH", "players"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["players", "x"]), inner),
    max_leaves=4,
)
KEYS = st.sampled_from(["format_version", "architecture", "activation", "rules", "notes"])
FLIPPED = st.tuples(st.integers(0, 500), st.binary(max_size=2)).map(
    lambda x: GOOD[: x[0]] + x[1] + GOOD[x[0] + 1 :]
)


@given(FLIPPED | st.dictionaries(KEYS, JSON, max_size=2).map(altered))
def test_damaged_weights_are_refused_or_play_legally(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.safetensors"
    path.write_bytes(data)
    try:
        assert act(load_agent(path))
    except InputError as error:
        assert len(str(error)) < 500
