"""The leaderboard in benchmarks/README.md, generated from the standard suite.

The learners are trained first, into --runs, unless they are there already.
"""

import json
import re
from pathlib import Path

import click

from dominoes_rl import Rules
from dominoes_rl.evaluate.formatting import table
from dominoes_rl.evaluate.provenance import versions
from dominoes_rl.evaluate.results import made_with
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.suite import (
    STANDARD,
    SUITES,
    Round,
    game_name,
    play_hash,
    play_rounds,
    rounds_of,
    weights_in_rounds,
)
from dominoes_rl.train import load_config, train

PAGE = Path(__file__).with_name("README.md")
ROOT = Path(__file__).parents[1]
SEED = 7  # of the training
FRACTIONS = {"random": 1.0, "greedy": 1.0, "heuristic": 1.0, "expert": 1.0, "search": 0.025, "master": 0.01}
STOCK_STEPS = 204_800
# Each learner's config and decisions.
LEARNERS = {
    "MaskablePPO, tuned": ("configs/maskable_ppo.toml", 4_000_000),
    "PPO, plain.py": ("examples/models/plain.toml", 2_500_000),
}


def stock_maskable_ppo(runs: Path) -> str:
    import gymnasium
    from sb3_contrib import MaskablePPO

    path = runs / "stock.zip"
    if not path.exists():
        model = MaskablePPO("MlpPolicy", gymnasium.make("dominoes/Draw-v0"), seed=SEED, device="cpu")
        model.learn(STOCK_STEPS).save(path)
    return f"sb3:{path}"


def trained(config: str, steps: int, runs: Path) -> str:
    settings = load_config(ROOT / config, steps=steps, seed=SEED, threads=1)
    policy = train(settings, runs / Path(config).stem, resume=True)
    return f"torch:{policy}" if settings.model else str(policy)


def entrants(runs: Path) -> list[tuple[str, str, float]]:
    """Each row's title, agent and share of the suite."""
    learners = {"MaskablePPO, stock": stock_maskable_ppo(runs)}
    learners |= {title: trained(config, steps, runs) for title, (config, steps) in LEARNERS.items()}
    built_in = [(name, name, fraction) for name, fraction in FRACTIONS.items()]
    return built_in + [(title, agent, 1.0) for title, agent in learners.items()]


@click.command(context_settings={"show_default": True})
@click.option("--fraction", default=1.0, help="The share of every round that is played.")
@click.option("--runs", type=click.Path(path_type=Path), default="runs/leaderboard")
@click.option("--write", is_flag=True, help="Put the table in benchmarks/README.md.")
@click.option(
    "--pin", is_flag=True, help="First record how the opponents play. Only for an unreleased suite."
)
def main(fraction: float, runs: Path, write: bool, pin: bool) -> None:
    if pin:
        pin_opponents()
    rounds = rounds_of(STANDARD)
    if changed := {each.opponent for each in rounds if play_hash(each) != each.opponent_hash}:
        raise click.ClickException(f"{', '.join(sorted(changed))} no longer plays as {STANDARD} recorded")
    rows = []
    files = {}
    with WorkerPool() as pool:
        for title, agent, share in entrants(runs):
            if agent in FRACTIONS:
                files |= weights_in_rounds(Entrant.of(agent), rounds)
            played = play_rounds(Entrant.of(agent), rounds, share * fraction, pool)
            rows.append([title, f"{100 * share * fraction:g}%", *map(cell, played)])
    titles = [each.opponent if each.rules == Rules() else game_name(each.rules) for each in rounds]
    text = table(["Agent", "Of the suite", *titles], rows, markdown=True)
    text += f"\n\n```text\n{made_with(versions(), files)}\n```"
    print(text)
    if write:
        place = r"(?<=<!-- leaderboard -->\n).*(?=<!-- end -->)"
        page = re.sub(place, lambda _: f"\n{text}\n\n", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL)
        PAGE.write_text(page, encoding="utf-8")


def cell(each: Round) -> str:
    if each.score is None:
        return ""
    low, high = each.score.match_win_rate_ci
    return f"{100 * each.score.match_win_rate:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def pin_opponents() -> None:
    path = SUITES / f"{STANDARD}.json"
    listed = json.loads(path.read_text(encoding="utf-8"))["rounds"]
    pinned = [
        row | {"opponent_hash": play_hash(each)}
        for row, each in zip(listed, rounds_of(STANDARD), strict=True)
    ]
    lines = ",\n".join(f"    {json.dumps(row)}" for row in pinned)
    path.write_text(f'{{\n  "rounds": [\n{lines}\n  ]\n}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
