import hashlib
import json
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from dominoes_rl import Rules, __version__
from dominoes_rl.agents import TextAgent, load_agent
from dominoes_rl.agents.networks.policy import WEIGHTS
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.agents.user_code.files import files_behind
from dominoes_rl.evaluate import benchmark, evaluate, grade, provenance, quiz, tournament
from dominoes_rl.evaluate.provenance import fingerprint, weights_files
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.train.exploiting.result import Exploit
from tests.evaluate.bots import Chancer

ROOT = Path(__file__).parents[2]
PROJECT = {
    "bots/mine.py": 'import helper, numpy\nfrom kit.deep import x\nA, B, C = "w.npy", "nets", "log.txt"\n',
    "bots/helper.py": 'import mine\nPOLICY = "runs/a"\n',
    "bots/kit/deep.py": "x = 1\n",
    "bots/w.npy": "",
    "bots/nets/one.pt": "",
    "runs/a/policy.safetensors": "",
}
UNRELATED = {"bots/other.py": "", "bots/log.txt": "", "bots/other.npy": "", "runs/b/policy.safetensors": ""}


@pytest.mark.parametrize("spec", ["bots/mine.py:Bot", "mine:Bot"])
def test_the_hash_follows_an_agents_own_files_and_no_others(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (PROJECT | UNRELATED).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "bots")
    assert set(files_behind(spec)) == {tmp_path / name for name in PROJECT}
    for name, text in (PROJECT | UNRELATED).items():
        before = fingerprint(Entrant.of(spec))
        (tmp_path / name).write_text(text + "# edited")
        assert (fingerprint(Entrant.of(spec)) != before) == (name in PROJECT)


def test_weights_are_known_by_their_content(tmp_path):
    network = Network.load(min(WEIGHTS.glob("*.safetensors")))
    other = replace(network, layers=[(-weight, bias) for weight, bias in network.layers])
    for name, each in {"a": network, "b": network, "c": other}.items():
        each.save(tmp_path / f"{name}.safetensors")
    a, b, c = (fingerprint(Entrant.of(tmp_path / f"{name}.safetensors")) for name in "abc")
    assert a == b != c


def test_an_object_with_unknowable_state_has_no_hash():
    agent = Chancer()
    assert fingerprint(Entrant.of(agent))
    agent.lock = threading.Lock()
    assert fingerprint(Entrant.of(agent)) is None


@pytest.mark.parametrize("folder", ["engine", "agents", "_support/compiler"])
def test_the_built_in_hash_covers_every_module_at_any_depth(folder, tmp_path, monkeypatch):
    copy = tmp_path / folder
    shutil.copytree(provenance.PACKAGE / folder, copy, ignore=shutil.ignore_patterns("__pycache__"))
    modules = sorted(
        path.relative_to(provenance.PACKAGE) for path in (provenance.PACKAGE / folder).rglob("*.py")
    )
    assert modules
    monkeypatch.setattr(provenance, "PACKAGE", tmp_path)
    uncached_hash = provenance.built_in_hash.__wrapped__
    for path in [*(tmp_path / module for module in modules), copy / "new" / "deeper" / "module.py"]:
        before = uncached_hash()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("# edited")
        assert uncached_hash() != before, path


def sha256_of(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def shipped(*names):
    paths = [f"dominoes_rl/agents/weights/{name}.safetensors" for name in names]
    return {path: sha256_of(ROOT / path) for path in paths}


@pytest.mark.parametrize(
    ("agent", "rules", "names"),
    [
        ("search", Rules(), []),
        ("expert@3", Rules.named("latin"), ["latin"]),
        ("easy", Rules(players=3), ["three"]),
        ("easy", Rules(max_pip=9), []),
        ("master", Rules(), ["draw-2"]),
        ("master", Rules(draw=False), ["block-2"]),
        (TextAgent(str, fallback="easy"), Rules(), ["draw-2"]),
    ],
)
def test_only_the_shipped_weights_that_play_are_listed(agent, rules, names):
    assert weights_files([Entrant.of(agent)], rules) == shipped(*names)


def test_weights_that_other_code_loads_are_listed_without_running_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (PROJECT | UNRELATED | {"given.pt": "1", "bots/w.npy": "2"}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for spec, names in {
        "bots/mine.py:Bot('given.pt')": ["bots/w.npy", "given.pt"],
        "some.module:Bot(weights='given.pt')": ["given.pt"],
        "torch:runs/a": ["runs/a/policy.safetensors"],
        f"cmd:'{sys.executable}' bots/mine.py given.pt": ["given.pt"],
        "missing.py:Bot": [],
    }.items():
        assert weights_files([Entrant.of(spec)], Rules()) == {name: sha256_of(name) for name in names}


def test_a_policy_is_listed_as_it_was_when_it_was_loaded(tmp_path):
    path = Path(shutil.copy(WEIGHTS / "draw-one.safetensors", tmp_path))
    entrant, loaded = Entrant.of(load_agent(path)), sha256_of(path)
    shutil.copy(WEIGHTS / "draw-2.safetensors", path)
    assert weights_files([entrant], Rules()) == {path.as_posix(): loaded}


def test_every_result_states_the_version_and_the_weights(tmp_path):
    (tmp_path / "class" / "ann").mkdir(parents=True)
    shutil.copy(WEIGHTS / "draw-one.safetensors", tmp_path / "class" / "ann" / "policy.safetensors")
    hand_in = {"ann/policy.safetensors": sha256_of(WEIGHTS / "draw-one.safetensors")}
    evaluation = evaluate(["expert", "greedy"], matches=2, workers=1)
    for result, files in [
        (evaluation, shipped("draw-2")),
        (
            Exploit("greedy", Path("mine"), None, evaluation, weights_files=shipped("draw-2")),
            shipped("draw-2"),
        ),
        (quiz("greedy", "expert", fraction=0.001), shipped("draw-2")),
        (tournament(["easy"], matches=2, workers=1), shipped("draw-2")),
        (
            benchmark("expert", fraction=1e-6, workers=1),
            shipped("draw-2", "block-2", "three", "four", "teams"),
        ),
        (grade(tmp_path / "class", ["expert"], matches=1, workers=1), shipped("draw-2") | hand_in),
    ]:
        stored = json.loads(json.dumps(result.to_dict()))
        assert (stored["versions"]["dominoes-rl"], stored["weights_files"]) == (__version__, files)
        assert f"dominoes-rl {__version__}" in str(result)
        assert {f"{sha256}  {name}" for name, sha256 in files.items()} <= set(str(result).splitlines())


def test_the_citation_has_the_packages_version():
    lines = (ROOT / "CITATION.cff").read_text(encoding="utf-8").replace('"', "").splitlines()
    assert f"version: {__version__}" in lines
