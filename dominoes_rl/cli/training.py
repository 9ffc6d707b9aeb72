"""The commands that train: `train` and `exploit`."""

import os
from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import InputError, printable
from dominoes_rl._support.output import folder_for
from dominoes_rl._support.shell import command_line, notice
from dominoes_rl.cli.options import JSON, OUT, RAY, RESUME, SEED, Count, print_result, resumable, rule_options

CLOSING_MATCHES = 2000


@click.command()
@click.argument("config", required=False, type=click.Path(path_type=Path))
@click.option("--out", "folder", type=click.Path(), help="The run folder.  [default: a new one in runs/]")
@click.option("--seconds", type=float, help="Train for this long in all.  [default: 120]")
@click.option(
    "--steps", type=Count(), help="Train for this many decisions in all; the same seed then repeats."
)
@click.option("--seed", type=SEED, help="[default: 0]")
@click.option(
    "--opponent", "opponents", multiple=True, metavar="AGENT", help="Or `self`; repeat it for a mix."
)
@click.option("--partner", metavar="AGENT", help="In teams, a fixed partner.  [default: self]")
@click.option(
    "--algorithm", metavar="NAME", help="ppo, mmd, dqn, dmc, nfsp, imitation or maskable-ppo.  [default: ppo]"
)
@click.option(
    "--model", metavar="FILE.py:CLASS", help="A torch model of your own.  [default: the built-in one]"
)
@click.option("--device", metavar="cpu|cuda", help="[default: cpu]")
@RESUME
@RAY
@rule_options
def train(
    config: Path | None,
    folder: str | None,
    resume: bool,
    opponents: tuple[str, ...],
    ray: str | None,
    **options: Any,
) -> None:
    """Train a policy, and measure it against the rule bots.

    CONFIG is a TOML file; options given here override it. With a [sweep] table, it is many runs.
    """
    from dominoes_rl import train as training
    from dominoes_rl.train.config import read_config
    from dominoes_rl.train.runs.folder import RunFolder

    # The prefix goes first: behind it, Path would merge the two backslashes that start a network path.
    trusted = folder is not None and folder.startswith("torch:")
    out = None if folder is None else Path(os.path.expanduser(folder.removeprefix("torch:")))
    if resume and out and config is None:
        config = RunFolder(out).config
        if not config.exists():
            raise InputError(f"{out} holds no run to resume; check the name, or leave out --resume")
        stored = read_config(config)
        if (stored.model or "model" in stored.sweep) and not (trusted or options["model"]):
            option = command_line("--out", f"torch:{out}")
            raise InputError(f"{out} trains a model with code of its own; if you trust it, write {option}")
    out = folder_for(out, resume, "train")
    overrides = {key: value for key, value in options.items() if value not in (None, {})}
    settings = training.load_config(
        config, **overrides, **({"opponents": list(opponents)} if opponents else {})
    )

    is_first_rank = os.environ.get("RANK", "0") == "0"
    if ray and not settings.sweep:
        raise click.UsageError("--ray spreads the runs of a sweep; give the config a [sweep] table")
    if swept := [key for key in settings.sweep if key in overrides or (key == "opponents" and opponents)]:
        raise click.UsageError(f"the config sweeps {swept[0]}, so it can't be an option too")
    if is_first_rank:
        notice(f"Training for {settings.rules}, into {out}")
    prefix = "torch:" if settings.model or "model" in settings.sweep else ""
    try:
        if settings.sweep:
            summary = training.train_sweep(settings, out, resume=resume, progress=True, ray=ray)
            click.echo(f"{summary}\n\nMean curves: {out / 'sweep.png'}")
            return
        policy = training.train(settings, out, resume=resume, progress=is_first_rank)
    except KeyboardInterrupt:
        notice(f"Stopped. To go on: dominoes-rl train --out {command_line(prefix + str(out))} --resume")
        raise SystemExit(130) from None
    if is_first_rank:
        _closing_evaluation(prefix + str(policy), settings)


def _closing_evaluation(policy: str, settings: Any) -> None:
    from dominoes_rl.agents import load_agent
    from dominoes_rl.agents.names import BASELINES
    from dominoes_rl.engine.chance import AGENTS, stream
    from dominoes_rl.engine.rules import rule_flags
    from dominoes_rl.evaluate.formatting import percent, signed, table
    from dominoes_rl.train.runs.reports import score_against

    rules = settings.rules
    seed = stream(settings.seed, AGENTS, 1)
    matches = max(CLOSING_MATCHES * 100 // max(rules.target, 100), 100)
    agent = load_agent(policy)
    rows = []
    for bot in BASELINES:
        mine = score_against(bot, agent, settings, matches, seed)
        won = percent(mine.match_win_rate, mine.match_win_rate_ci)
        rows.append(
            [bot, won, f"{mine.hand_win_rate:.1%}", signed(mine.points_per_hand, mine.points_per_hand_ci)]
        )
    partner = f", with {printable(settings.partner)} as its partner," if settings.partner else ""
    click.echo(f"\nThe policy{partner} in {matches:,} matches against each bot. 95% intervals in brackets.\n")
    click.echo(table(["Against", "Matches won", "Hands won", "Net points a hand"], rows) + "\n")
    click.echo(f"Play it: {command_line('dominoes-rl', 'play', policy, *rule_flags(rules))}")


@click.command()
@click.argument("agent")
@OUT
@click.option("--seconds", type=float, help="Train the response, and any copy of AGENT, for this long each.")
@click.option("--steps", type=Count(), help="Or for this many decisions.  [default: 1,000,000 on double-six]")
@click.option("--seed", type=SEED, help="[default: 0]")
@click.option("--objective", metavar="match|points", help="What the response plays for.  [default: match]")
@click.option(
    "--start-from",
    metavar="AGENT|scratch",
    help="[default: the agent's network, or else expert's, if it suits]",
)
@click.option("--matches", type=Count(), help="For the bound.  [default: 10,000, or about 600 with search]")
@click.option("--hands", type=Count(), help="Single hands instead, as is the default for points.")
@RESUME
@JSON
@rule_options
def exploit(agent: str, out: Path | None, as_json: bool, **options: Any) -> None:
    """Find a lower bound on what can be won from an agent.

    One response is trained against AGENT, and another searches with AGENT as its opponent model. The better
    is measured on fresh deals. It takes about five minutes on two cores.
    """
    from dominoes_rl.train import exploit

    out = folder_for(out, options["resume"], "exploit")
    notice(f"Training a response into {out}")
    with resumable(out):
        found = exploit(agent, out, progress=True, **{k: v for k, v in options.items() if v is not None})
    print_result(found, as_json)
