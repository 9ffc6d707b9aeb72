"""The core works with every leaf gone. import-linter checks the imports, and this the names that load one."""

import subprocess
import sys

from dominoes_rl import _leaves

WITHOUT_LEAVES = """
import sys
for leaf in ("cluster", "export", "grading", "llm", "play"):
    sys.modules[f"dominoes_rl.{leaf}"] = None  # which makes importing it an error

import dominoes_rl.notebook, dominoes_rl.render, dominoes_rl.train.sweep
from dominoes_rl.cli import main

for command in (
    "train --steps 1 --max-pip 2 --hand-size 2 --target 1 --out run",
    "evaluate run greedy --max-pip 2 --hand-size 2 --matches 2",
    "tournament run --max-pip 2 --hand-size 2 --matches 2",
    "quiz greedy --fraction 0.001",
    "--help",
):
    main(command.split(), standalone_mode=False)
"""


def test_the_core_trains_and_evaluates_without_its_leaves(tmp_path):
    ran = subprocess.run([sys.executable, "-c", WITHOUT_LEAVES], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("Made with dominoes-rl") == 3


def test_each_name_leads_to_its_leaf():
    assert [_leaves.from_leaf(name).__name__ for name in _leaves.LEAVES] == list(_leaves.LEAVES)
