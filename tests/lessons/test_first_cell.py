"""The first cell, in a clean environment away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from lessons.build import LESSONS

CELL = (LESSONS / "source" / "first_cell.py").read_text("utf-8")
TORCH = "2.8.1+mine"


def with_address(address):
    assert 'PACKAGE = ""' in CELL
    return CELL.replace('PACKAGE = ""', f"PACKAGE = {str(address)!r}")


def test_it_installs_nothing_where_the_package_is_present(monkeypatch, capsys):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("it ran pip"))
    exec(with_address("some.whl"), {})
    assert "ready" in capsys.readouterr().out


def test_without_an_address_it_says_what_to_do(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    with pytest.raises(SystemExit, match="set PACKAGE"):
        exec(CELL, {})


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX layout")
def test_it_installs_from_a_wheel_or_from_git_and_leaves_torch_alone(tmp_path):
    def run(*command):
        clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        return subprocess.run(
            list(map(str, command)), cwd=tmp_path, env=clean, capture_output=True, text=True
        )

    def pretend_torch(version):
        """pip goes by the metadata alone, and this spares a download of gigabytes."""
        shutil.rmtree(info := next(tmp_path.glob("venv/lib/*/site-packages")) / "torch-0.dist-info", True)
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")

    python, clone = tmp_path / "venv" / "bin" / "python", tmp_path / "clone"
    run("git", "clone", LESSONS.parent, clone).check_returncode()
    run(sys.executable, "-m", "venv", "venv").check_returncode()
    run(python, "-m", "pip", "wheel", "--no-deps", clone).check_returncode()
    wheel = next(tmp_path.glob("*.whl"))

    pretend_torch("2.1.0")
    assert "torch is 2.8 or later" in run(python, "-c", with_address(wheel)).stderr
    pretend_torch(TORCH)
    use = "import dominoes_rl.notebook as it; print(it.__file__, importlib.metadata.version('torch'))"
    for address in (wheel, f"git+{clone.as_uri()}"):
        done = run(python, "-c", with_address(address) + use)
        assert str(tmp_path / "venv") in done.stdout and TORCH in done.stdout, done.stderr
        run(python, "-m", "pip", "uninstall", "--yes", "dominoes-rl").check_returncode()
