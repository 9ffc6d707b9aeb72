"""Every public name explains itself in `help()`, and every example there runs."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import dominoes_rl
from tests.surface import PACKAGES, members_of, public_things

PACKAGE = Path(dominoes_rl.__file__).parent
WITH_EXAMPLES = [path for path in sorted(PACKAGE.rglob("*.py")) if ">>> " in path.read_text("utf-8")]


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_the_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted and not failed


def documented_things():
    for name, thing, built_by_users in public_things():
        if not inspect.isclass(thing):
            yield name, thing, inspect.signature(thing).parameters
            continue
        fields = [each.name for each in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else ()
        own_init = built_by_users and not fields and "__init__" in vars(thing)
        yield (
            name,
            thing,
            inspect.signature(thing.__init__).parameters
            if own_init
            else fields or getattr(thing, "_fields", ()),
        )
        for key in members_of(thing):
            member = getattr(thing, key, None)
            if inspect.isfunction(member) or inspect.ismethod(member):
                yield f"{name}.{key}", member, inspect.signature(member).parameters
            elif isinstance(member, property):
                yield f"{name}.{key}", member, ()


def test_every_public_docstring_names_its_arguments():
    faults = []
    for name, thing, arguments in documented_things():
        words = set(re.findall(r"\w+", thing.__doc__ or ""))
        missing = {each for each in arguments if each[0] != "_"} - words - {"self", "args", "kwargs"}
        faults += [(name, missing)] * bool(missing or not words)
    assert not faults


@pytest.mark.parametrize("name", PACKAGES)
def test_no_module_shadows_a_public_name(name):
    package = importlib.import_module(name)
    assert not {module.name for module in pkgutil.iter_modules(package.__path__)} & set(package.__all__)
