"""Commands that measure agents: evaluate, cross-play, tournament, benchmark and quiz."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from dominoes_rl._leaves import from_leaf
from dominoes_rl._support.checks import printable
from dominoes_rl._support.output import folder_for
from dominoes_rl._support.shell import notice
from dominoes_rl.cli.options import (
    JSON,
    OUT,
    RAY,
    RESUME,
    SEED,
    UNCONFINED,
    Count,
    pop_given,
    print_result,
    progress_bar,
    resumable,
    rule_options,
)
from dominoes_rl.engine.rules import rules_from

Command = Callable[..., Any]


def measuring_options(command: Command) -> Command:
    options = [
        click.option("--workers", type=Count(1, 256), help="Cores to use (all). Results don't depend on it."),
        RAY,
        click.option("--time-limit", default=60.0, help="Seconds that an agent may take over one action."),
        JSON,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("agents", nargs=-1, required=True)
@click.option("--matches", type=Count(), help="Matches to play (1,000).")
@click.option("--hands", type=Count(), help="Play this many single hands instead.")
@click.option("--seed", type=SEED, default=0, help="Fixes the deals and the agents' random numbers.")
@click.option(
    "--luck", is_flag=True, help="Add net points with the luck taken out: fewer hands, more time each."
)
@click.option("--timing", is_flag=True, help="Add each agent's mean time for a real decision.")
@click.option(
    "--record", type=click.Path(dir_okay=False, path_type=Path), help="Write the games to a new file."
)
@RESUME
@click.option(
    "--distinct/--rotate",
    default=None,
    help="A deal for each game, or for built-in agents each deal in every seating.",
)
@click.option(
    "--sequential",
    is_flag=True,
    help='Stop once "the first agent is better" is settled. The next three imply it.',
)
@click.option(
    "--margin", type=float, help="The least lead that matters (0.02 of matches; 0.5 points a hand)."
)
@click.option("--alpha", type=float, help="The chance of calling an equal agent better (0.05).")
@click.option("--beta", type=float, help="The chance of missing a lead of the margin (0.05).")
@measuring_options
@rule_options
def evaluate(agents: tuple[str, ...], rules: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Play agents against each other, and report with 95% intervals.

    An agent is a built-in name, a weights file, a run folder or my_bot.py:MyBot. Name one for each seat,
    or two: the first then plays a table of the second, or one team the other.
    """
    from dominoes_rl import Rules
    from dominoes_rl.evaluate import SequentialTest, evaluate

    test = pop_given(options, ("margin", "alpha", "beta"))
    options["sequential"] = SequentialTest(**test) if test or options["sequential"] else None
    if len(agents) in (3, 4):
        rules.setdefault("players", len(agents))
    with progress_bar("Playing") as progress:
        result = evaluate(agents, Rules(**rules), progress=progress, **options)
    print_result(result, as_json)


@click.command()
@click.argument("agents", nargs=-1, required=True)
@click.option("--opponent", metavar="AGENT", default="heuristic", help="Holds both seats of the other team.")
@click.option("--matches", type=Count(), default=1000, help="Matches for each pair of partners.")
@click.option("--seed", type=SEED, default=0, help="Fixes the deals and the agents' random numbers.")
@measuring_options
@rule_options
def cross_play(agents: tuple[str, ...], rules: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Measure how well each agent plays as each other one's partner."""
    from dominoes_rl.evaluate import cross_play

    teams = rules_from({"players": 4, "teams": True} | rules)
    with progress_bar("Playing") as progress:
        result = cross_play(agents, teams, progress=progress, **options)
    print_result(result, as_json)


@click.command()
@click.argument("agents", nargs=-1, required=True)
@click.option("--matches", type=Count(), default=1000, help="Matches in each pairing.")
@click.option("--seed", type=SEED, default=0, help="Fixes the deals and the agents' random numbers.")
@OUT
@RESUME
@UNCONFINED
@measuring_options
@rule_options
def tournament(
    agents: tuple[str, ...],
    rules: dict[str, Any],
    as_json: bool,
    out: Path | None,
    resume: bool,
    unconfined: bool,
    **options: Any,
) -> None:
    """Play every agent against every other, and rate them.

    AGENTS may start with a TOML config; more agents join its own, and options override it.
    A download of hand-ins stands for the agent in each. As under `grade`, they are confined, and the seed is
    random unless you give one.
    """
    from dominoes_rl.evaluate.tournaments.round_robin import is_an_agent, play_tournament, tournament_folder

    entrants: Any = agents
    has_seed = click.get_current_context().get_parameter_source("seed") is not ParameterSource.DEFAULT
    if agents[0].lower().endswith(".toml"):
        from dominoes_rl import upgrades
        from dominoes_rl._support.config import validate
        from dominoes_rl._support.files import read_toml
        from dominoes_rl.evaluate.tournaments.config import TournamentConfig

        config = validate(TournamentConfig, upgrades.tournament_config(read_toml(agents[0])), agents[0])
        if isinstance(config.agents, dict):
            entrants = config.agents | {name: name for name in agents[1:]}
        else:
            entrants = [*config.agents, *agents[1:]]
        rules = config.rules | rules
        has_seed |= "seed" in config.model_fields_set
        for name in ("matches", "seed", "time_limit"):
            if click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT:
                options[name] = getattr(config, name)
    out = folder_for(out, resume, "tournament")
    named = entrants if isinstance(entrants, dict) else {each: each for each in entrants}
    with resumable(out), tournament_folder(out, resume) as folder, progress_bar("Playing") as progress:
        others = [spec for spec in named.values() if not is_an_agent(spec)]
        if folder and any(from_leaf("is_a_download")(spec) for spec in others):
            options["seed"] = options["seed"] if has_seed else None
            standings = from_leaf("play_class_tournament")(
                named, rules_from(rules), folder, progress, resume=resume, unconfined=unconfined, **options
            )
        else:
            standings = play_tournament(entrants, rules_from(rules), folder, progress, **options)
    print_result(standings, as_json)
    notice(printable(f"\nReport: {out / 'report.html'}"))


@click.command()
@click.argument("agent")
@click.option("--suite", default="standard-v2", help="The set of opponents, rules and seeds.")
@click.option("--fraction", default=1.0, help="For a slow agent: play only this share of each round.")
@measuring_options
def benchmark(agent: str, as_json: bool, **options: Any) -> None:
    """Score an agent on a fixed suite, comparable between papers."""
    from dominoes_rl.evaluate import benchmark

    with progress_bar("Playing") as progress:
        scorecard = benchmark(agent, progress=progress, **options)
    print_result(scorecard, as_json)


@click.command()
@click.argument("agent")
@click.option("--versus", metavar="AGENT", help="A second agent, to compare it with on the same positions.")
@click.option("--fraction", default=1.0, help="For a slow agent: ask only this share of the positions.")
@click.option("--seed", type=SEED, default=0, help="Fixes the agents' random numbers.")
@measuring_options
def quiz(agent: str, as_json: bool, **options: Any) -> None:
    """Measure the points that an agent's moves lose in standard positions."""
    from dominoes_rl.evaluate import quiz

    with progress_bar("Asking") as progress:
        result = quiz(agent, progress=progress, **options)
    print_result(result, as_json)
