"""examples/javascript/player.mjs against `dominoes-rl move`."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from dominoes_rl import Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.requests import Answerer
from dominoes_rl.engine.rules import OPTIONS, PRESETS
from dominoes_rl.envs import observation_of
from dominoes_rl.notation.messages import position_of, view_in
from tests.engine.helpers import any_rules, examples
from tests.export.positions import requests
from tests.export.test_onnx import export, models, onnx, random_network, session_of
from tests.javascript import A_DECISION, EXAMPLES, needs_node

pytestmark = needs_node

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "samples"
POSITION = position_of(A_DECISION)
TABLES = [
    Rules(),
    Rules.named("latin"),
    Rules(lead="rotate", draw_limit=1, target=250, capicua=25),
    Rules(draw=False, lead="winner"),
    Rules(players=3, draw_limit=1, lead="winner", reserve=9, blocked_scoring="total"),
]


class App:
    """A folder with the two modules that users copy, and a model."""

    def __init__(self, folder):
        self.folder, self.model = folder, folder / "model.onnx"
        for file in (EXAMPLES / "player.mjs", EXAMPLES / "observation.mjs", HERE / "ask_player.mjs"):
            shutil.copy(file, folder)

    def export(self, policy, rules):
        self.model.write_bytes(models.policy_model(policy.network_for(rules), rules).SerializeToString())

    def record(self, views):
        """Give recorded_runtime.mjs the model's outputs for these views."""
        masks = [[action in view.legal_actions for action in range(view.rules.num_actions)] for view in views]
        inputs = {"observation": np.array(list(map(observation_of, views))), "action_mask": np.int8(masks)}
        session, recorded = session_of(onnx.load(self.model)), {}
        names = [each.name for each in session.get_outputs()][1:]
        rows = zip(views, np.hstack(list(inputs.values())), *session.run(names, inputs), strict=True)
        for view, key, *outputs in rows:
            recorded[key.tobytes().hex()] = {
                name: {"data": {action: float(output[action]) for action in view.legal_actions}}
                for name, output in zip(names, outputs, strict=True)
            }
        (self.folder / "outputs.json").write_text(json.dumps(recorded))

    def node(self, *arguments, input=""):
        result = subprocess.run(
            ["node", *arguments],
            input=input,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def ask(self, requests, rules=None, model="model.onnx"):
        job = json.dumps({"model": model, "rules": rules, "requests": requests})
        return json.loads(self.node("ask_player.mjs", input=job))


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("app"))
    (runtime := app.folder / "node_modules" / "onnxruntime-web").mkdir(parents=True)
    shutil.copy(HERE / "recorded_runtime.mjs", runtime / "index.mjs")
    (runtime / "package.json").write_text('{"exports": "./index.mjs"}')
    return app


@pytest.fixture
def standard(app):
    app.export(load_agent("expert"), Rules())
    app.record([A_DECISION])
    return app


def gist(error):
    """An error without what each language writes in its own way: quoted values, and the name of the rules."""
    error = re.sub(r"(, not |can't come to in |scores are |such as ).*", r"\1", error)
    return re.sub(
        r"^(move \d+: |hand: |line: )?.*( isn't a (tile|move)| has more than a tile)", r"\1\2", error
    )


def compare(app, policy, rules, how_many, seed=0):
    """Assert that JavaScript replies as Python does, and return Python's replies."""
    asked = requests(rules, random.Random(seed), how_many)
    answerer = Answerer(policy, asdict(rules), {"values": True, "beliefs": False}, 0)
    expected = [answerer.reply(json.dumps(request).encode()) for request in asked]
    views = {
        i: view_in({key: it for key, it in request.items() if it is not None}, asdict(rules))
        for i, request in enumerate(asked)
        if "move" in expected[i]
    }
    app.record(list(views.values()))
    for i, (ours, theirs) in enumerate(zip(app.ask(asked), expected, strict=True)):
        case = rules, asked[i], ours, theirs
        assert gist(ours.get("error", "")) == gist(theirs.get("error", "")), case
        if i in views:
            legal = list(map(rules.describe, views[i].legal_actions))
            assert ours["probabilities"] == {move: move == ours["move"] for move in legal}, case
            if ours["move"] != theirs["move"] or ours["values"] != pytest.approx(theirs["values"], abs=0.011):
                # Rounding may order two equal scores either way, and the scores order the values.
                scores = policy.scored(views[i])["scores"][: len(legal)]
                assert np.diff(np.sort(scores)).min() < 1e-3, case
                assert scores.max() - scores[legal.index(ours["move"])] < 1e-3, case
    return expected


def compare_under_any_rules(app, tables, how_many):
    @settings(examples(tables), phases=[Phase.generate])
    @given(any_rules())
    def check(rules):
        app.export(policy := Policy(random_network(rules)), rules)
        compare(app, policy, rules, how_many)

    check()


def test_it_plays_and_refuses_as_python_does(app):
    expert, replies = load_agent("expert"), []
    for rules in TABLES:
        app.export(expert, rules)
        replies += compare(app, expert, rules, 500)
    assert 1250 < sum("move" in reply for reply in replies) < 2000
    errors = " ".join(reply.get("error", "") for reply in replies)
    causes = "must have held|wouldn't open|was stuck|would have opened|already over|end the hand|draw limit"
    causes += (
        "|left to draw|nobody draws|name an end|doesn't fit|join on|can't come to|already won|share a score"
    )
    assert [cause for cause in causes.split("|") if cause not in errors] == []


def test_it_agrees_under_any_rules(app):
    compare_under_any_rules(app, 6, 80)


def test_it_takes_other_rules_only_if_their_model_would_be_the_same(standard):
    others = {"players": 3, "draw": False, "teams": True, "max_pip": 9, "hand_size": 6, "draw_limit": 1}
    others |= {"target": 250, "reserve": 2, "capicua": 25, "count": "all", "blocked_scoring": "total"}
    assert {*others, "lead"} == OPTIONS.keys()
    changes = [{name: value} for name, value in [*others.items(), ("hand_size", 7)]]
    changes += [{"lead": lead} for lead in OPTIONS["lead"].choices]
    taken = {"target": 250}, {"reserve": 2}, {"capicua": 25}, {"hand_size": 7}, {"lead": "rotate"}
    taken += ({"lead": "highest"},)
    standard.record([view_in(POSITION, change) for change in taken])
    expert, graph = load_agent("expert"), onnx.load(standard.model).graph
    for change, reply in zip(
        changes, standard.ask([POSITION | {"rules": it} for it in changes]), strict=True
    ):
        if change in taken:
            same = models.policy_model(expert.network_for(Rules(**change)), Rules(**change)).graph
            assert reply["move"] == "4-2" and (same.node, same.initializer) == (graph.node, graph.initializer)
        else:
            assert reply["error"].startswith(f"the model was exported for {next(iter(change))} ")
    assert "exported for max_pip 6, not 9" in standard.ask([POSITION], {"max_pip": 9})[0]["error"]


def test_it_refuses_the_rules_that_python_does(standard):
    wrong = [{name: value} for name in OPTIONS for value in ("six", -1, 1.5, 10_001, [2])]
    wrong += [{"target": None}, {"draw": 1}, {"reserve": 29}, {"maxPip": 9}, "cuban", 3, []]
    for rules, reply in zip(wrong, standard.ask([POSITION | {"rules": it} for it in wrong]), strict=True):
        with pytest.raises(InputError):
            view_in(POSITION | {"rules": rules}, {})
        assert re.match(r"unknown \w+|\w+ must be", reply["error"])


@pytest.mark.parametrize("name", PRESETS)
def test_it_takes_a_preset_by_name(name, app):
    app.export(load_agent("expert"), rules := Rules.named(name, target=200))
    position = requests(rules, random.Random(0), 1)[0]
    app.record([view_in(position, asdict(rules))])
    replies = app.ask([position], name) + app.ask([position, position | {"rules": f" {name.title()}"}])
    assert "move" in replies[0] and replies == replies[:1] * 3


def test_a_temperature_samples_as_python_does(standard):
    chances = load_agent("expert@5").probabilities(A_DECISION)
    expected = {Rules().describe(action): chance for action, chance in chances.items()}
    warm = POSITION | {"temperature": 5}
    seeded = [warm | {"seed": seed} for seed in [*range(1000), *range(50), 2**63 - 1]]
    replies = standard.ask(seeded + [warm] * 1000)
    assert replies[:50] == replies[1000:1050]
    assert replies[0]["probabilities"] == pytest.approx(expected, abs=1e-4)
    for some in (replies[:1000], replies[-1000:]):
        shares = {move: n / 1000 for move, n in Counter(reply["move"] for reply in some).items()}
        assert shares == pytest.approx(expected, abs=0.09)  # six standard errors, since some have no seed
    assert max(expected.values()) > 0.65  # so an even choice would fail
    wrong = [{"temperature": -1}, {"temperature": "easy"}, {"seed": -1}, {"seed": "x"}]
    for change, reply in zip(wrong, standard.ask([warm | change for change in wrong]), strict=True):
        assert reply["error"].startswith(f"{next(iter(change))} must be")


def test_a_flat_network_has_no_values(app):
    app.export(policy := Policy(random_network(Rules(), "flat")), Rules())
    assert not any(reply.get("values") for reply in compare(app, policy, Rules(), 40))


def test_a_stored_export_still_plays(app):
    shutil.copy(SAMPLES / "model-v1.onnx", app.model)
    compare(app, load_agent(SAMPLES / "run-v1"), Rules(players=3), 100)


def test_a_program_for_the_first_release_still_runs(standard):
    program = """
        import { readFileSync } from "node:fs";
        import { describe, observe } from "./observation.mjs";
        import { loadPlayer } from "./player.mjs";
        const hand = [[6, 3], "3-1", Int8Array.of(1, 0), "4-2".split("-"), "5-5", "2-0"];
        const state = { seat: 0, hand, moves: [[0, "6-6"], [1, [6, 4]]], scores: [0, 0], name: "Student A" };
        const bytes = readFileSync("model.onnx");
        const url = new URL("model.onnx", import.meta.url);
        for (const model of ["model.onnx", url, bytes, new Uint8Array(bytes).buffer]) {
          console.log(await (await loadPlayer(model, { target: 100 }))(state));
        }
        console.log(describe(observe(state).action_mask.lastIndexOf(1)), describe(63, { max_pip: 9 }));
    """
    assert standard.node("--input-type=module", input=program).split() == ["4-2"] * 4 + ["6-3"] * 2


def test_other_files_are_told_from_models(standard):
    model = onnx.load(standard.model)
    onnx.helper.set_model_props(model, {"format_version": "2"})
    onnx.save(model, standard.folder / "newer.onnx")
    onnx.helper.set_model_props(model, {})
    onnx.save(model, standard.folder / "converted.onnx")
    (standard.folder / "page.onnx").write_text("<!doctype html><title>What a server sends for a missing file")
    newer, converted, page = (
        standard.ask([POSITION], model=f"{name}.onnx")[0] for name in ("newer", "converted", "page")
    )
    assert "format 2" in newer["error"] and "page.onnx isn't a model" in page["error"]
    assert converted["move"] == "4-2"


@pytest.mark.slow
def test_onnxruntime_web_plays_the_experts_moves(tmp_path):
    app, expert = App(tmp_path), load_agent("expert")
    for name in ("package.json", "check.mjs"):
        shutil.copy(EXAMPLES / name, tmp_path)
    subprocess.run([shutil.which("npm"), "install", "--ignore-scripts"], cwd=tmp_path, check=True)
    assert export("expert", "--out", app.model, "--vectors", tmp_path / "vectors.json").exit_code == 0
    assert app.node("check.mjs", "vectors.json", app.model) == "All 1000 observations and moves agree.\n"
    for rules in [
        *TABLES,
        Rules(lead="rotate", reserve=2),
        Rules(players=4),
        replace(TABLES[1], count="all"),
    ]:
        app.export(expert, rules)
        compare(app, expert, rules, 2000, seed=1)
    compare_under_any_rules(app, 20, 300)
