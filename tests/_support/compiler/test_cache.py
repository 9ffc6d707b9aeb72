import os
import shutil
import subprocess
import sys
from pathlib import Path

import dominoes_rl

HEADER = "from dominoes_rl._support.compiler.jit import inline, kernel\n"
INNER = HEADER + "@inline\ndef inner():\n    return {}\n"
FOLDER = "from dominoes_rl.folder.deepest import inner\n"
MIDDLE = (
    HEADER + "from dominoes_rl.folder import (\n    inner,\n)\n@kernel\ndef middle():\n    return inner()\n"
)
OUTER = HEADER + "from dominoes_rl.middle import middle\n@kernel\ndef outer():\n    return middle()\n"


def test_the_cache_is_used_until_a_file_imported_at_any_depth_changes(tmp_path):
    package = tmp_path / "dominoes_rl"
    source = Path(dominoes_rl.__file__).parent
    (package / "folder").mkdir(parents=True)
    shutil.copytree(source / "_support", package / "_support", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in {"__init__": "", "folder/__init__": FOLDER, "middle": MIDDLE, "outer": OUTER}.items():
        (package / f"{name}.py").write_text(text)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(value):
        (package / "folder" / "deepest.py").write_text(INNER.format(value))
        command = [sys.executable, "-B", "-c", "from dominoes_rl.outer import outer; print(outer())"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout.strip(), done.stderr.count("compiling for this machine")

    assert [run(1), run(1), run(2)] == [("1", 1), ("1", 0), ("2", 1)]
