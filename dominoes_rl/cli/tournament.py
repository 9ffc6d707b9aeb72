"""`dominoes-rl tournament`."""

import json
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from dominoes_rl._support.checks import printable
from dominoes_rl._support.shell import notice
from dominoes_rl.cli.measuring import measuring_options, progress_bar
from dominoes_rl.cli.options import SEED, Count, rule_options
from dominoes_rl.engine.rules import Rules, rules_from


@click.command()
@click.argument("agents", nargs=-1, required=True)
@click.option("--matches", type=Count(), default=1000, help="Matches in each pairing.")
@click.option("--seed", type=SEED, default=0, help="Fixes the deals and the agents' random numbers.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="runs/tournament",
    help="For reports and saved pairings.",
)
@measuring_options
@rule_options
def tournament(agents: tuple[str, ...], rules: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Play every agent against every other, and rate them.

    AGENTS may start with a TOML config; more agents join its own, and options override it.
    A folder of hand-ins stands for the agent in each, and they run with your own rights, as under `grade`.
    Pairings already in the folder aren't played again, so the same command resumes a stopped tournament.
    """
    from dominoes_rl.evaluate import tournament

    entrants: Any = agents
    if agents[0].lower().endswith(".toml"):
        from dominoes_rl._support.config import validate
        from dominoes_rl._support.files import read_toml
        from dominoes_rl.evaluate.tournaments.config import TournamentConfig

        config = validate(TournamentConfig, read_toml(agents[0]), agents[0])
        if isinstance(config.agents, dict):
            entrants = config.agents | {name: name for name in agents[1:]}
        else:
            entrants = [*config.agents, *agents[1:]]
        rules = config.rules | rules
        for name in ("matches", "seed", "time_limit"):
            if click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT:
                options[name] = getattr(config, name)
    try:
        entrants = _with_hand_ins(entrants, rules_from(rules), options)
        with progress_bar("Playing") as progress:
            standings = tournament(entrants, rules_from(rules), progress=progress, **options)
    except KeyboardInterrupt as error:
        error.add_note(f"To go on, repeat the command. Finished pairings are kept in {options['out']}.")
        raise
    click.echo(json.dumps(standings.to_dict(), indent=2) if as_json else standings)
    click.echo(f"\nReport: {options['out'] / 'report.html'}", err=True)


def _with_hand_ins(entrants: Any, rules: Rules, options: dict[str, Any]) -> Any:
    """The agents, with each folder of hand-ins replaced by those of them that can play."""
    from dominoes_rl.evaluate.grading.folder import try_out
    from dominoes_rl.evaluate.grading.hand_ins import holds_hand_ins

    named = list(entrants.items()) if isinstance(entrants, dict) else [(each, each) for each in entrants]
    folders = [spec for _, spec in named if holds_hand_ins(spec)]
    if not folders:
        return entrants
    agents = {name: spec for name, spec in named if spec not in folders}
    for folder in folders:
        limits = options["out"], options["workers"], options["time_limit"]
        specs, faults = try_out(Path(folder).expanduser(), rules, *limits)
        for name, fault in faults.items():
            notice(printable(f"{name} is left out ({fault.status}). {fault}"))
        agents |= {str(Path(folder, name)) if name in agents else name: spec for name, spec in specs.items()}
    return agents
