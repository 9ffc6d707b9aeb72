import shutil
import threading
from dataclasses import replace

import pytest

from dominoes_rl.agents.networks.policy import WEIGHTS
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.evaluate.running import sources
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.evaluate.running.sources import files_behind, fingerprint
from tests.evaluate.bots import Chancer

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
    shutil.copytree(sources.PACKAGE / folder, copy, ignore=shutil.ignore_patterns("__pycache__"))
    modules = sorted(path.relative_to(sources.PACKAGE) for path in (sources.PACKAGE / folder).rglob("*.py"))
    assert modules
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    uncached_hash = sources.built_in_hash.__wrapped__
    for path in [*(tmp_path / module for module in modules), copy / "new" / "deeper" / "module.py"]:
        before = uncached_hash()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("# edited")
        assert uncached_hash() != before, path
