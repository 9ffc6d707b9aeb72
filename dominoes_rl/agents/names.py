"""Reading the text that names an agent. Nothing here loads one, so nobody's code runs."""

import ast
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dominoes_rl._support.checks import InputError, brief

LEVELS = ("easy", "medium", "hard")
BASELINES = ("random", "greedy", "heuristic")
BUILT_IN = (*LEVELS, *BASELINES, "search", "expert", "master")
POLICY_FILE = "policy.safetensors"
MODEL_FOLDER = "model"  # beside it, with the code of a user's model
PROGRAM = "cmd:"  # before the command that starts an agent in any language
MAX_ARGUMENTS = 10_000  # characters

# A name that ends in arguments. The path before them may have brackets of its own.
_CALL = re.compile(rf"((?i:{'|'.join(BUILT_IN)})|.+?:[^\W\d]\w*)\s*\((.*)\)", re.DOTALL)
_SB3_CALL = re.compile(r"(.+?)\((\s*\w+\s*=.*)\)", re.DOTALL)


class AgentName(NamedTuple):
    """The parts of a name such as "expert@30", "torch:runs/mine" or "my_bot.py:MyBot(depth=3)"."""

    kind: Literal["built-in", "policy", "sb3", "torch", "class", "program", "unknown"]
    source: str  # the built-in, the path, the class's file or module, or the command
    class_name: str = ""
    arguments: str = ""  # what is between the brackets
    temperature: float = 0.0

    @classmethod
    def of(cls, text: str) -> "AgentName":
        text = text.strip()
        if text.startswith(PROGRAM) and not os.path.exists(text):  # so that no file's name is ever run
            return cls("program", text.removeprefix(PROGRAM))
        text, temperature = _split_temperature(text)
        prefix, colon, path = text.partition(":")
        if colon and prefix == "sb3" and (call := _SB3_CALL.fullmatch(path)):
            return cls("sb3", call[1], "", call[2], temperature)
        if colon and prefix in ("sb3", "torch"):
            return cls("sb3" if prefix == "sb3" else "torch", path, temperature=temperature)
        if text.lower() not in BUILT_IN and weights_path(text):
            return cls("policy", text, temperature=temperature)
        call = _CALL.fullmatch(text)
        callee, arguments = call.groups() if call else (text, "")
        if callee.lower() in BUILT_IN:
            return cls("built-in", callee.lower(), "", arguments, temperature)
        source, _, name = callee.rpartition(":")
        if source and name.isidentifier():
            return cls("class", source, name, arguments, temperature)
        return cls("unknown", text, temperature=temperature)

    @property
    def is_users_code(self) -> bool:
        return self.kind in ("class", "torch", "program")

    @property
    def call(self) -> str:
        """The class's name, with any arguments."""
        return self.class_name + (f"({self.arguments})" if self.arguments else "")

    def literals(self) -> tuple[list[Any], dict[str, Any]]:
        """The positional arguments and the keywords."""
        try:
            call = ast.parse(f"_({self.arguments[:MAX_ARGUMENTS]})", mode="eval").body
            if len(self.arguments) <= MAX_ARGUMENTS and isinstance(getattr(call, "func", None), ast.Name):
                assert isinstance(call, ast.Call)
                keywords = {each.arg or "": ast.literal_eval(each.value) for each in call.keywords}
                if "" not in keywords and len(keywords) == len(call.keywords):
                    return list(map(ast.literal_eval, call.args)), keywords
        except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            pass
        raise InputError(
            f"can't read the arguments {brief(self.arguments)}: write numbers, quoted text, True, False, "
            "None and lists of those, as in MyBot(depth=3, weights='a.pt')"
        )

    def zip_file(self) -> Path:
        """For a Stable-Baselines3 model, its file. As in that library, ".zip" may be left out."""
        path = Path(self.source).expanduser()
        zipped = Path(f"{path}.zip")
        return zipped if zipped.is_file() and not path.is_file() else path

    def statistics_file(self) -> Path | None:
        """For a Stable-Baselines3 model, the file of the `VecNormalize` that it was trained under."""
        arguments, keywords = self.literals()
        path = keywords.pop("vecnormalize", None)
        if arguments or keywords or not isinstance(path, str | None):
            raise InputError(f"a model takes one argument, as in sb3:{self.source}(vecnormalize='stats.pkl')")
        return None if path is None else Path(path).expanduser()

    @property
    def guide(self) -> str | None:
        """The name of the policy that `master` is given to search with, if it is given one."""
        if (self.kind, self.source) != ("built-in", "master"):
            return None
        guide = self.literals()[1].get("guide")
        if guide is not None and not (isinstance(guide, str) and guide.strip()):
            raise InputError(f"a guide is a quoted name, as in master(guide='runs/mine'), not {brief(guide)}")
        return guide

    def __str__(self) -> str:
        prefix = {"sb3": "sb3:", "torch": "torch:", "program": PROGRAM}.get(self.kind, "")
        colon = ":" if self.kind == "class" else ""
        temperature = f"@{self.temperature}" if self.temperature else ""
        return f"{prefix}{self.source}{colon}{self.call}{temperature}"


def _split_temperature(text: str) -> tuple[str, float]:
    name, _, suffix = text.rpartition("@")
    try:
        return (name, float(suffix)) if name and not os.path.exists(text) else (text, 0.0)
    except ValueError:
        return text, 0.0


def is_python(path: str | Path) -> bool:
    """Whether this names a Python file. Windows and some course sites change the case of a name."""
    return str(path).lower().endswith(".py")


def command_words(command: str) -> list[str]:
    """A program and its arguments. Quotes hold a word together, and nothing else is special."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""  # there a backslash is part of a path
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"can't read the command {brief(command)}: {str(error).lower()}") from None
    if not words or "\0" in command:
        raise InputError(f"name a program after {PROGRAM}, as in {PROGRAM}./my_engine")
    return [os.path.expanduser(words[0]), *words[1:]]


def weights_path(text: str) -> Path | None:
    """The weights file that a name points to, if it does."""
    path = Path(os.path.expanduser(text))
    if text and os.path.isdir(path):
        return path / POLICY_FILE
    return path if text.endswith(".safetensors") or (os.path.isfile(path) and not is_python(path)) else None
