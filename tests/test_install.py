"""The package as users get it: built, installed in a clean environment, and run away from the checkout."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.error
import urllib.request
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX permissions")]

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TORCH = "torch==2.13.0"
# Root can write anywhere, so as root the commands give up that privilege.
UNPRIVILEGED = (
    ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    if os.name == "posix" and os.geteuid() == 0
    else []
)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Install:
    """A virtual environment in an awkward path, used with no writable home."""

    def __init__(self, folder):
        self.venv, self.work, home = folder / "mes jeux é" / "venv", folder / "work", folder / "home"
        run(sys.executable, "-m", "venv", self.venv)
        for made, mode in ((self.work, 0o755), (home, 0o555), (folder / "tmp", 0o755)):
            made.mkdir(mode)
        self.options = {
            "cwd": self.work,
            "env": {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(folder / "tmp"), "LANG": "C.UTF-8"},
        }
        self.command = [*UNPRIVILEGED, self.venv / "bin" / "dominoes-rl"]

    def pip(self, *arguments):
        run("chmod", "-R", "u+w", self.venv)
        run(self.venv / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile", *arguments)

    def exercise(self):
        run("chmod", "-R", "a-w", next(self.venv.glob("lib/*/site-packages/dominoes_rl")))
        evaluation = [*self.command, "evaluate", "expert", "greedy", "--hands", "200", "--json"]
        twins = [subprocess.Popen(evaluation, stdout=subprocess.PIPE, **self.options) for _ in range(2)]
        first, second = (json.loads(twin.communicate()[0]) for twin in twins)
        assert first == second
        assert first["agents"][0]["points_per_hand"] > 0

        shutil.rmtree(self.work / "run", ignore_errors=True)
        run(*self.command, "train", "--steps", "130000", "--out", "run", **self.options)
        trained = run(*self.command, "evaluate", "run", "random", "--hands", "4000", "--json", **self.options)
        assert json.loads(trained)["agents"][0]["points_per_hand_ci"][0] > 0
        assert "expert" in run(*self.command, "play", "expert", input="quit\n", **self.options)
        assert "standard-v2" in run(
            *self.command, "benchmark", "greedy", "--fraction", "0.01", **self.options
        )
        run(
            *self.command, "tournament", "heuristic", "--matches", "20", "--out", "run/league", **self.options
        )
        assert "heuristic" in (self.work / "run/league/report.html").read_text()
        assert b"<html" in self.front_page()

    def front_page(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with subprocess.Popen([*self.command, "serve", "--port", str(port)], **self.options) as server:
            try:
                for _ in range(360):
                    assert server.poll() is None
                    try:
                        return direct.open(f"http://127.0.0.1:{port}/").read()
                    except urllib.error.URLError:
                        time.sleep(0.5)
            finally:
                server.terminate()


@pytest.fixture(scope="module")
def built():
    """The committed tree's wheel and source package."""
    with tempfile.TemporaryDirectory() as folder:
        run("git", "clone", "--quiet", ROOT, Path(folder, "clone"))
        run(sys.executable, "-m", "build", "--outdir", folder, Path(folder, "clone"))
        yield next(Path(folder).glob("*.whl")), next(Path(folder).glob("*.tar.gz"))


def test_wheel_source_package_and_git_url(built, tmp_path):
    install = Install(tmp_path)
    install.pip(TORCH)
    install.pip(TORCH, built[0])
    bare = subprocess.run([*install.command, "serve"], capture_output=True, text=True, **install.options)
    assert "pip install" in bare.stderr
    assert "Traceback" not in bare.stderr

    install.pip(*PROJECT["optional-dependencies"]["web"])
    for source in (*built, f"git+{ROOT.as_uri()}"):
        install.pip("--force-reinstall", "--no-deps", source)
        install.exercise()


def test_the_lowest_versions_declared(built, tmp_path):
    extras = PROJECT["optional-dependencies"]
    declared = [*PROJECT["dependencies"], *extras["web"], *extras["onnx"], *extras["openspiel"]]
    if not os.environ.get(
        "LOWEST_TORCH"
    ):  # on Linux it may bring gigabytes of CUDA, unless pip has a CPU index
        declared = [TORCH if each.startswith("torch") else each for each in declared]
    install = Install(tmp_path)
    install.pip(
        built[0], "pytest", "hypothesis", *(re.sub(">=([^,]*).*", r"==\1", each) for each in declared)
    )
    install.exercise()
    tests = [
        "tests/envs",
        "tests/export/test_onnx.py",
        "tests/train/test_config.py",
        "tests/train/algorithms/test_maskable_ppo.py",
    ]
    for folder in ("tests", "configs", "docs"):
        shutil.copytree(ROOT / folder, install.work / folder)
    shutil.copy(ROOT / "pyproject.toml", install.work)
    run(install.venv / "bin" / "python", "-m", "pytest", "-q", *tests, **install.options)
