"""Write each lesson's two editions from its source.

    python lessons/build.py

A source is a Jupytext script in lessons/source. Besides `# %%` between cells, it uses these marks:

    # BEGIN SOLUTION ... # END SOLUTION    these lines are left blank in the student's edition
    # %% tags=["worked"]                   a cell of the worked edition only, or with "student" of the other
    # INCLUDE name.py                      that file's text goes here

A worked edition is run again only with --run, or if its code has changed outside its checks.
"""

import ast
import base64
import io
import os
import re
import tempfile
from pathlib import Path

import click
import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

LESSONS = Path(__file__).parent
NAMES = [path.stem for path in sorted((LESSONS / "source").glob("[0-9]*.py"))]
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)\n *# END SOLUTION", re.MULTILINE | re.DOTALL)
BLANK = r"\1raise NotImplementedError  # your code goes here"
INCLUDE = re.compile(r"^(?:# )?INCLUDE (\S+)$", re.MULTILINE)
SMALL_PLOTS = ["--InlineBackend.rc=figure.dpi=80"]


def edition(name: str, kind: str) -> NotebookNode:
    """The "student" or the "worked" edition, without outputs. A cell has the same id in both."""
    cells = []
    for number, cell in enumerate(jupytext.read(LESSONS / "source" / f"{name}.py", fmt="py:percent").cells):
        if kind in cell.metadata.get("tags", [kind]):
            text = INCLUDE.sub(lambda found: (LESSONS / found[1]).read_text("utf-8").rstrip(), cell.source)
            cell.update(id=f"cell-{number}", metadata={})
            cell.source = SOLUTION.sub(BLANK if kind == "student" else r"\2", text)
            cells.append(cell)
    return nbformat.v4.new_notebook(cells=cells, metadata=nbformat.from_dict(METADATA))


def path_of(name: str, kind: str) -> Path:
    return LESSONS / ("worked" if kind == "worked" else "") / f"{name}.ipynb"


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def what_runs(cell: NotebookNode) -> str:
    """A cell's code, less its comments and its checks, which can't change what a worked edition shows."""
    if cell.source.startswith("%%"):
        return cell.source
    statements = map(ast.unparse, ast.parse(cell.source).body)
    return "\n".join(
        each.partition("\n")[0] if each.startswith("with check(") else each for each in statements
    )


def keep_outputs(notebook: NotebookNode, path: Path) -> bool:
    """Take the outputs from the file, if its code is the same. The installing cell may differ."""
    new = code_cells(notebook)
    old = code_cells(nbformat.read(path, as_version=4)) if path.exists() else []
    if list(map(what_runs, new[1:])) != list(map(what_runs, old[1:])):
        return False
    for cell, before in zip(new, old, strict=True):
        cell.update(outputs=before.outputs, execution_count=before.execution_count)
    return True


def run(notebook: NotebookNode) -> None:
    """Fill in the outputs, less notices and progress bars, and with small pictures."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"record_timing": False, "coalesce_streams": True, "extra_arguments": SMALL_PLOTS}
        NotebookClient(notebook, timeout=1800, resources={"metadata": {"path": folder}}, **options).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for data in (output.get("data", {}) for output in cell.outputs):
            if "image/png" in data:
                data["image/png"] = with_few_colours(data["image/png"])


def with_few_colours(png: str) -> str:
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    smaller = io.BytesIO()
    picture.quantize(64, Image.Quantize.FASTOCTREE).save(smaller, "png", optimize=True)
    return base64.b64encode(smaller.getvalue()).decode()


@click.command(help=__doc__.partition("\n")[0])
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option(
    "--run", "always", is_flag=True, help="Run the worked editions even if their code is unchanged."
)
def main(names: tuple[str, ...], always: bool) -> None:
    os.environ.pop("LESSON_BUDGET", None)
    for name in names or NAMES:
        nbformat.write(edition(name, "student"), path_of(name, "student"))
        worked = edition(name, "worked")
        if always or not keep_outputs(worked, path_of(name, "worked")):
            click.echo(f"Running {name}")
            run(worked)
        nbformat.write(worked, path_of(name, "worked"))


if __name__ == "__main__":
    main()
