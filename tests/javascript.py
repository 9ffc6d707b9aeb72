"""The programs in JavaScript that the tests run."""

import contextlib
import json
import shutil
import time
from pathlib import Path

import psutil
import pytest

from dominoes_rl import Rules, View

EXAMPLES = Path(__file__).parents[1] / "examples" / "javascript"
HEAVIEST = f'cmd:node "{(EXAMPLES / "heaviest.mjs").as_posix()}"'
A_DECISION = View.from_moves(Rules(), 0, ["6-3", "3-1", "1-0", "4-2", "5-5", "2-0"], [(0, "6-6"), (1, "6-4")])

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node on the path")


def faulty(fault, *arguments):
    """An agent that answers twice, and then goes wrong in this way."""
    program = Path(__file__).parent / "agents" / "faulty.mjs"
    return " ".join(["cmd:node", *(f'"{word}"' for word in (program.as_posix(), fault, *arguments))])


def assert_has_ended(note):
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(json.loads(note.read_text())["pid"])
        deadline = time.monotonic() + 20
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
