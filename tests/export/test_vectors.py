"""The test vectors, and the JavaScript example that they check."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from dominoes_rl import Rules, View
from dominoes_rl.agents import load_agent
from dominoes_rl.envs import observation_of
from dominoes_rl.export import vectors
from tests.export.test_onnx import export, onnx, random_network, session_of
from tests.javascript import EXAMPLES, needs_node

SAMPLE = Path(__file__).parents[1] / "samples" / "vectors-v1.json"
TABLES = {
    "standard": Rules(),
    "latin": Rules.named("latin"),
    "one draw": Rules(players=3, draw_limit=1, lead="winner", reserve=2, target=1234),
    "double-nine": Rules(players=4, max_pip=9, hand_size=9, draw_limit=2, lead="rotate"),
}


def check(file):
    return subprocess.run(["node", EXAMPLES / "check.mjs", file], capture_output=True, text=True, timeout=300)


def assert_positions_give_the_inputs(document):
    rules = Rules(**document["rules"])
    for vector in document["vectors"]:
        position = {key: vector[key] for key in ("seat", "hand", "moves", "scores", "opening_forced")}
        view = View.from_moves(rules, **position)
        assert observation_of(view).tolist() == vector["observation"]
        assert tuple(np.flatnonzero(vector["action_mask"])) == view.legal_actions
        assert view.parse_move(vector["move"]) == vector["action"]


@pytest.fixture
def fewer(monkeypatch):
    monkeypatch.setattr(vectors, "VECTORS", 300)


def test_the_vectors_agree_with_the_engine_and_the_model(tmp_path, fewer):
    model, file = tmp_path / "expert.onnx", tmp_path / "vectors.json"
    assert "vectors.json" in export("expert", "--out", model, "--vectors", file).output
    document = json.loads(file.read_text())
    assert (document["format_version"], len(document["vectors"])) == (1, 300)
    assert_positions_give_the_inputs(document)
    column = {key: [vector[key] for vector in document["vectors"]] for key in document["vectors"][0]}
    inputs = {name: np.array(column[name], np.int8) for name in ("observation", "action_mask")}
    assert session_of(onnx.load(model)).run(["action"], inputs)[0].tolist() == column["action"]
    assert {"draw", "pass"} <= set(column["move"])
    assert "--overwrite" in export("expert", "--out", tmp_path / "other.onnx", "--vectors", file).output


def test_the_stored_vectors_still_hold():
    assert_positions_give_the_inputs(json.loads(SAMPLE.read_text()))


@needs_node
@pytest.mark.parametrize("table", TABLES)
def test_javascript_builds_the_same_observations(table, tmp_path, fewer):
    random_network(TABLES[table]).save(tmp_path / "policy.safetensors")
    (file := tmp_path / "vectors.json").write_text(vectors.vectors_text(load_agent(tmp_path), TABLES[table]))
    assert check(file).stdout == "All 300 observations agree.\n"


@needs_node
def test_the_javascript_check_can_fail(tmp_path):
    document = json.loads(SAMPLE.read_text())
    document["vectors"][3]["observation"][200] += 1
    (file := tmp_path / "vectors.json").write_text(json.dumps(document))
    result = check(file)
    assert result.returncode == 1 and result.stderr.startswith("Vector 3 differs")


@needs_node
def test_the_stored_vectors_pass_the_javascript_check():
    assert check(SAMPLE).stdout == "All 12 observations agree.\n"
