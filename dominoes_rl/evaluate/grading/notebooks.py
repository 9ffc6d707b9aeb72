"""The code in a notebook, without the plots, experiments and games that its agent doesn't need."""

import ast
import dis
import json
import re
from pathlib import Path
from types import CodeType

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_text

MAX_NOTEBOOK = 64 * MEGABYTE  # with its pictures
WRITEFILE = re.compile(r"\s*%%(?:write)?file +(-a +|--append +)?[\"']?(?:.*[/\\])?(.+?\.\w+)[\"']? *\n")
MAGIC = re.compile(r"^([ \t]*)(?:%time +|(%%?[a-zA-Z].*|!(?!=).*))", re.MULTILINE)


def read_notebook(path: Path) -> tuple[str, dict[str, str]]:
    """The code of its cells, and the files that its `%%writefile` cells save, by name."""
    code, files = [], dict[str, str]()
    text = read_text(path, MAX_NOTEBOOK)
    try:
        cells = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} isn't a notebook; save it again from Jupyter") from error
    for cell in cells:
        if saves := WRITEFILE.match(cell):
            files[saves[2]] = (files.get(saves[2], "") if saves[1] else "") + cell[saves.end() :] + "\n"
            continue
        cell = MAGIC.sub(lambda magic: magic[1] + ("pass" if magic[2] else ""), cell)
        try:
            compile(cell, "", "exec")
        except SyntaxError:
            if "def act" not in cell:  # an unfinished exercise, which Jupyter didn't run either
                continue
        code.append(cell)
    return "\n".join(code), files


def needed_by(class_name: str, code: str) -> str:
    """The statements that define what a class uses, and those that might change it, as training does."""
    statements = ast.parse(code).body
    compiled = [compile(ast.Module([each], []), "", "exec") for each in statements]
    uses = [_names(each, "LOAD_NAME", "LOAD_GLOBAL") for each in compiled]
    defines = [_names(each, "STORE_NAME", "STORE_GLOBAL") for each in compiled]
    variables: set[str] = set()
    for statement, names in zip(statements, defines, strict=True):
        names |= {re.split(r"\W", ast.unparse(each))[0] for each in getattr(statement, "targets", ())}
        if not isinstance(statement, ast.ClassDef | ast.FunctionDef | ast.Import | ast.ImportFrom):
            variables |= names
    needed, changing, kept = {class_name}, set[str](), set[int]()
    while True:
        before = len(kept), len(changing)
        for index, statement in enumerate(statements):
            changes = uses[index] & (changing | (needed & variables))
            if isinstance(statement, ast.ClassDef | ast.FunctionDef):
                stores = uses[index] & changing or _names(compiled[index], "STORE_SUBSCR", "STORE_GLOBAL")
                if changes and (stores or not defines[index] & needed):
                    changing |= defines[index]  # so whatever calls it is kept
                keep = False
            elif isinstance(statement, ast.ImportFrom):
                keep = statement.names[0].name == "*" or statement.module == "__future__"
            else:
                keep = bool(changes) and uses[index].isdisjoint(("input", "play_hand"))
                changing |= defines[index] if keep else set()  # such as an optimizer
            if keep or defines[index] & needed:
                kept.add(index)
                needed |= uses[index]
        if before == (len(kept), len(changing)):
            return "\n".join(ast.unparse(statements[index]) for index in sorted(kept))


def _names(code: CodeType, *operations: str) -> set[str]:
    own = {each.argval for each in dis.get_instructions(code) if each.opname in operations}
    return own.union(*(_names(each, *operations) for each in code.co_consts if isinstance(each, CodeType)))
