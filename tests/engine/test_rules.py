"""What follows from the fields of `Rules`, so that a new one can't be left out."""

import dataclasses

import click
import pytest

from dominoes_rl import Rules
from dominoes_rl.cli.options import rule_options
from dominoes_rl.engine.rules import OPTIONS, training_flags
from dominoes_rl.engine.table import new_tables

FOUR = Rules(players=4, hand_size=5)


def changed(name):
    value, choices = getattr(FOUR, name), OPTIONS[name].choices
    if isinstance(value, bool):
        return [dataclasses.replace(FOUR, **{name: not value})]
    others = [choice for choice in choices if choice != value] or [
        3 if name == "players" else (value or 0) + 1
    ]
    return [dataclasses.replace(FOUR, **{name: other}) for other in others]


@pytest.mark.parametrize("name", OPTIONS)
def test_every_rule_reaches_the_table(name):
    tables = {new_tables(rules).tobytes() for rules in [FOUR, *changed(name)]}
    assert len(tables) == 1 + len(changed(name)), f"give Table a _rule field for {name}"


@pytest.mark.parametrize("name", [name for name, option in OPTIONS.items() if option.needs_own_policy])
def test_the_training_flags_give_the_rules_back(name):
    command = click.command()(rule_options(lambda rules: Rules(**rules)))
    for rules in changed(name):
        assert command.main(training_flags(rules), standalone_mode=False) == rules
