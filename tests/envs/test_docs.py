import re
from pathlib import Path

import pytest

from dominoes_rl import Rules
from dominoes_rl.envs import observation_slices

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["environment.md", "frameworks.md"])
@pytest.mark.filterwarnings("error:.*illegal")
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL), {}
    assert examples
    for example in examples:
        exec(example, names)


def test_every_slice_is_described_in_order_with_its_size():
    rows = re.findall(
        r"^\| `(\w+)` \| ([STN124 \u00d7]+) \|", (DOCS / "environment.md").read_text("utf-8"), re.M
    )
    sizes, start, described = {"S": 3, "T": 28, "N": 7}, 0, {}
    for name, shape in rows:
        first, second = (sizes.get(side) or int(side) for side in [*shape.split(" \u00d7 "), "1"][:2])
        described[name] = slice(start, start := start + first * second)
    assert described == observation_slices(Rules(players=3))
