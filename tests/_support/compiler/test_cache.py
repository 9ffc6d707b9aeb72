import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dominoes_rl

HEADER = "from dominoes_rl._support.compiler.jit import inline, kernel\n"
INNER = HEADER + "@inline\ndef inner():\n    return {}\n"
FOLDER = "from dominoes_rl.folder.deepest import inner\n"
MIDDLE = (
    HEADER + "from dominoes_rl.folder import (\n    inner,\n)\n@kernel\ndef middle():\n    return inner()\n"
)
OUTER = HEADER + "from dominoes_rl.middle import middle\n@kernel\ndef outer():\n    return middle()\n"


@pytest.fixture
def run(tmp_path):
    """Runs a package of three kernels, and gives what it printed and how often it said that it compiled."""
    package = tmp_path / "dominoes_rl"
    source = Path(dominoes_rl.__file__).parent
    (package / "folder").mkdir(parents=True)
    shutil.copytree(source / "_support", package / "_support", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in {"__init__": "", "folder/__init__": FOLDER, "middle": MIDDLE, "outer": OUTER}.items():
        (package / f"{name}.py").write_text(text)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(value=None, first="", stderr=subprocess.PIPE):
        if value:
            (package / "folder" / "deepest.py").write_text(INNER.format(value))
        command = [
            sys.executable,
            "-B",
            "-c",
            f"{first}\nfrom dominoes_rl.outer import outer; print(outer())",
        ]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=stderr, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), (done.stderr or "").count("compiling for this machine")

    return run


def test_the_cache_is_used_until_a_file_imported_at_any_depth_changes(run):
    assert [run(1), run(1), run(2)] == [("1", 1), ("1", 0), ("2", 1)]


@pytest.mark.parametrize("kind", ["nbi", pytest.param("nbc", marks=pytest.mark.slow)])
def test_a_damaged_cache_is_a_miss_and_mends_itself(run, tmp_path, kind):
    run(1)
    files = list((tmp_path / "cache").rglob(f"*.{kind}"))
    assert len(files) == 3
    damages = {
        "outer": lambda _: b"",
        "middle": lambda data: data[:-50],
        "deepest": lambda data: bytes(len(data)),
    }
    for file in files:
        file.write_bytes(damages[file.name.partition(".")[0]](file.read_bytes()))
    assert [run(), run()] == [("1", 1), ("1", 0)]
    assert all(any(file.read_bytes()) for file in files)


@pytest.mark.parametrize("first", ["", "import sys; sys.stderr.close()", "import sys; sys.stderr = None"])
def test_it_compiles_with_nobody_listening(run, first):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as broken:
        assert run(1, first, broken) == ("1", 0)
