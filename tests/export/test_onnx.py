import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from click.testing import CliRunner

from dominoes_rl import Game, Rules
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.feature_names import num_features
from dominoes_rl.agents.compiled.features import describe_move
from dominoes_rl.agents.compiled.hand_estimates import estimate_hands
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.agents.explanation import first_alike
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.cli import main
from dominoes_rl.engine.observation import observation_size, observation_slices
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.rules import OPTIONS, rule_flags

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # official builds report to Microsoft; read as the library loads
onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
onnxruntime.disable_telemetry_events()

from dominoes_rl.export import model as models  # noqa: E402
from dominoes_rl.export.features import describe_moves  # noqa: E402

TABLES = {
    "standard": {},
    "block": {"draw": False},
    "three": {"players": 3, "blocked_scoring": "total", "target": 150},
    "four": {"players": 4, "lead": "winner"},
    "teams": {"players": 4, "teams": True, "lead": "winner"},
    "reserve": {"reserve": 2, "lead": "winner", "target": 1234},
    "house": {"hand_size": 9, "draw_limit": 1, "lead": "rotate", "count": "all", "capicua": 25},
    "sloppy": {"players": 3, "table_errors": 0.1},
    "double-nine": {"max_pip": 9, "lead": "winner", "table_errors": 0.03},
    "double-two": {"max_pip": 2, "hand_size": 2, "lead": "winner", "target": 20},
}


@functools.cache
def positions(table, how_many=1000):
    """The rules, and the mover's views and arrays from random play."""
    keywords, rng = dict(TABLES[table]), np.random.default_rng(0)
    env = pettingzoo.make(
        "aec", f"dominoes/{'draw' if keywords.pop('draw', True) else 'block'}-v0", **keywords
    )
    env.reset(seed=0)
    views, seen = [], []
    while len(views) < how_many:
        game = env.unwrapped.game
        if game.winner is not None:
            env.reset()
            continue
        views.append(game.view(game.seat))
        seen.append(env.last()[0])
        env.step(int(rng.choice(views[-1].legal_actions)))
    return views[0].rules, views, {name: np.stack([each[name] for each in seen]) for name in seen[0]}


def random_network(rules, architecture="per-move", activation="relu"):
    rng, flat = np.random.default_rng(1), architecture == "flat"
    widths = [observation_size(rules), 24, 16] if flat else [num_features(rules.players), 24, 16]
    shapes = zip([*widths[1:], rules.num_actions if flat else 2], widths, strict=True)
    layers = [
        (rng.normal(0, s[1] ** -0.5, s).astype("f4"), rng.normal(0, 0.1, s[0]).astype("f4")) for s in shapes
    ]
    return Network(architecture, activation, layers, [rules])


def session_of(model):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)], catch_exceptions=False)


def lays(view):
    return view.legal_actions[0] < view.rules.draw_action


def assert_same_moves(agent, views, actions, scores):
    """Only two moves whose scores are within rounding of each other may be told apart differently."""
    rng = np.random.default_rng(0)
    for view, action, row in zip(views, actions, scores, strict=True):
        assert tuple(np.flatnonzero(row != -np.inf)) == view.legal_actions
        if lays(view):
            expected = agent.scored(view)["scores"][: len(view.legal_actions)]
            assert np.abs(row[list(view.legal_actions)] - expected).max() < 1e-4 * (
                1 + np.abs(expected).max()
            )
        assert row[agent.act(view, rng)] == pytest.approx(row[action], abs=1e-4)
        assert action == row.argmax()


@kernel
def _kernel_features(tables, states, actions, out):
    estimate_hands(tables[0], states[0])
    for i in range(len(actions)):
        describe_move(tables[0], states[0], actions[i], out[i])


def test_the_positions_cover_what_they_are_meant_to():
    for table in ("standard", "reserve"):
        rules, views, _ = positions(table)
        assert {(rules.draw_action,), (rules.pass_action,)} <= {view.legal_actions for view in views}
    for table in ("four", "teams", "reserve", "double-nine", "double-two"):
        assert any(not view.ends for view in positions(table)[1])
    for table in ("sloppy", "double-nine"):
        assert sum(any(view.exposed) for view in positions(table)[1]) > 100
        assert any(view.changed_hands for view in positions(table)[1])


@pytest.mark.parametrize("table", TABLES)
def test_the_graphs_features_are_the_kernels(table):
    rules, views, arrays = positions(table)
    features = describe_moves(models.OBSERVATION, models.legal_moves(rules), rules)
    model = models.model_of({"features": features}, rules, ("moves", num_features(rules.players)))
    rows = [row for row, view in enumerate(views) if lays(view)]
    (found,) = session_of(model).run(None, {name: array[rows] for name, array in arrays.items()})
    expected = []
    for view in filter(lays, views):
        expected.append(np.zeros((len(view.legal_actions), num_features(rules.players)), np.float32))
        _kernel_features(
            table_from_view(view), AgentState.zeros(), np.array(view.legal_actions), expected[-1]
        )
    np.testing.assert_allclose(found, np.concatenate(expected), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("table", [table for table in TABLES if "max_pip" not in TABLES[table]])
def test_onnxruntime_picks_the_experts_moves(table, tmp_path):
    rules, views, arrays = positions(table)
    flags = rule_flags(rules, OPTIONS.keys() - {"target", "reserve"})
    # No --target or --reserve: the model reads those from the observation.
    assert export("expert", "--out", tmp_path / "expert.onnx", *flags).exit_code == 0
    actions, scores = session_of(onnx.load(tmp_path / "expert.onnx")).run(["action", "scores"], arrays)
    assert_same_moves(load_agent("expert"), views, actions, scores)


@pytest.mark.parametrize(
    ("table", "architecture", "activation"),
    [
        ("standard", "flat", "tanh"),
        ("teams", "flat", "relu"),
        ("double-nine", "per-move", "tanh"),
        ("double-two", "per-move", "relu"),
    ],
)
def test_any_policy_exports_for_its_own_rules(table, architecture, activation, tmp_path):
    rules, views, arrays = positions(table)
    random_network(rules, architecture, activation).save(tmp_path / "policy.safetensors")
    assert str(rules) in export(tmp_path, "--out", tmp_path / "my modèle.onnx").output
    session = session_of(onnx.load(tmp_path / "my modèle.onnx"))
    actions, scores, *values = session.run(None, arrays)
    assert_same_moves(load_agent(tmp_path), views, actions, scores)
    assert len(values) == (architecture == "per-move")
    notes = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert notes["format_version"] == 1
    assert Rules(**notes["rules"]) == rules
    assert {name: slice(*ends) for name, ends in notes["observation_slices"].items()} == observation_slices(
        rules
    )


@pytest.mark.parametrize("table", ["standard", "teams", "sloppy", "double-two"])
def test_values_and_temperature_are_the_agents(table):
    rules, views, arrays = positions(table)
    assert any(len(set(first_alike(view))) < len(view.legal_actions) for view in filter(lays, views))
    network = random_network(rules)
    scores, values = session_of(models.policy_model(network, rules)).run(["scores", "values"], arrays)
    for view, score, value in zip(views, scores, values, strict=True):
        explanation = Policy(network, temperature=0.5).explain(view)
        odds = np.exp(score / 0.5)
        for found, expected in ((value, explanation.values), (odds / odds.sum(), explanation.probabilities)):
            assert found == pytest.approx([expected.get(a, 0) for a in range(rules.num_actions)], abs=1e-4)


@pytest.mark.parametrize("architecture", ["per-move", "flat"])
def test_rows_stand_alone_and_an_empty_mask_has_no_action(architecture):
    rules, _, arrays = positions("standard")
    session = session_of(models.policy_model(random_network(rules, architecture), rules))
    together = session.run(None, arrays)
    for row in range(60):
        alone = session.run(None, {name: array[row : row + 1] for name, array in arrays.items()})
        for one, many in zip(alone, together, strict=True):
            np.testing.assert_allclose(one[0], many[row], atol=1e-5, equal_nan=False)
    for observation in (arrays["observation"][:3], 0 * arrays["observation"][:3]):
        feed = {"observation": observation, "action_mask": 0 * arrays["action_mask"][:3]}
        actions, scores, *values = session.run(None, feed)
        assert actions.tolist() == [-1] * 3
        assert (scores == -np.inf).all()
        assert not np.any(values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            ([name], "only a network")
            for name in ("Greedy", "search", "master", "bot.py", "bot.py:Bot", "a.b:C", "cmd:touch ran")
        ),
        (["sb3:model.zip"], "torch.onnx.export"),
        (["model.zip"], "torch.onnx.export"),
        (["expert@0.5"], "softmax"),
        (["exprt"], "no file 'exprt'; export expert"),
        (["."], "can't read policy.safetensors"),
        (["notes.txt"], "isn't a safetensors file"),
        (["expert", "--max-pip", 9], "dominoes-rl train --max-pip 9"),
        (["expert", "--players", 5], "players must be"),
        (["expert", "--out", "notes.txt", "--overwrite"], "ends in .onnx"),
        (["expert", "--out", "."], "ends in .onnx"),
        (["expert", "--out", "missing/model.onnx"], "can't write"),
        (["expert", "--vectors", "notes.txt"], "ends in .json"),
        (["expert", "--vectors", "missing/vectors.json"], "can't write"),
    ],
)
def test_refusals_say_why_and_write_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text("open('ran', 'w').close()")
    Path("notes.txt").write_text("mine")
    result = export("--out", "model.onnx", *arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert sorted(os.listdir()) == ["bot.py", "notes.txt"]
    assert Path("notes.txt").read_text() == "mine"


def test_a_file_is_replaced_only_on_request(tmp_path):
    out = tmp_path / "model.onnx"
    out.write_text("mine")
    assert "--overwrite" in export("expert", "--out", out).output
    assert export("master", "--out", out, "--overwrite").exit_code == 1
    assert out.read_text() == "mine"
    assert export("expert", "--out", out, "--overwrite").exit_code == 0
    assert onnx.load(out).producer_name == "dominoes-rl"


def test_every_node_has_a_name_of_its_own():
    nodes = models.policy_model(random_network(Rules()), Rules()).graph.node
    assert len({node.name for node in nodes} - {""}) == len(nodes)


def test_a_missing_extra_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "dominoes-rl[onnx]" in export("expert", "--out", tmp_path / "model.onnx").output


def test_exporting_needs_neither_torch_nor_a_runtime_and_repeats_exactly(tmp_path):
    code = (
        "import sys; sys.modules.update(torch=None, onnxruntime=None); import dominoes_rl.cli as c; c.main()"
    )
    subprocess.run([sys.executable, "-c", code, "export", "expert", "--out", tmp_path / "a.onnx"], check=True)
    export("expert", "--out", tmp_path / "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()


def documented_code():
    page = Path(__file__).parents[2] / "docs" / "export.md"
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_documented_example_plays_a_match(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export("expert", "--out", "expert.onnx")
    exec(documented_code()[0], names := {})
    game, expert = Game(seed=0), load_agent("expert")
    while game.winner is None:
        game.play(expert.act(game.view(game.seat), np.random.default_rng(0)))
    assert names["env"].unwrapped.game.results == game.results
