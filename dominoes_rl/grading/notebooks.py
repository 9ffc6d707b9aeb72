"""Reading a notebook's cells."""

import ast
import contextlib
import json
import re
from pathlib import Path

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_text
from dominoes_rl.agents.user_code.files import syntax_tree

MAX_NOTEBOOK = 64 * MEGABYTE  # with its pictures
MAX_CELLS = 1000
WRITEFILE = re.compile(r"\s*%%(?:write)?file +(?:-a +|--append +)?[\"']?(?P<file>.+?)[\"']? *\n")
WRAPPER = re.compile(r"\A\s*%%(capture|time)\b.*")  # cell magics that run the rest as it is


def is_notebook(path: str | Path) -> bool:
    return str(path).lower().endswith(".ipynb")


def read_cells(path: Path) -> list[str]:
    """The text of each code cell."""
    text = read_text(path, MAX_NOTEBOOK)
    try:
        cells = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} isn't a notebook; save it again from Jupyter") from error
    if len(cells) > MAX_CELLS:
        raise InputError(f"{path.name} has {len(cells):,} code cells, and the limit is {MAX_CELLS:,}")
    return cells


def statements_in(cell: str) -> list[ast.stmt]:
    """They only show where to look for the agent. A cell that Python can't read has none."""
    from IPython.core.inputtransformer2 import TransformerManager

    with contextlib.suppress(Exception):  # IPython, too, takes any error here for the cell's own
        return syntax_tree(TransformerManager().transform_cell(WRAPPER.sub("", cell))).body
    return []
