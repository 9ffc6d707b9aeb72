"""What longer training adds in teams.

python benchmarks/partner.py train latin-v2    # into runs/latin-v2, keeping the policy as it goes
python benchmarks/partner.py train latin-v2 90000000    # and on, to that many decisions
python benchmarks/partner.py curve runs/latin-v2 runs/teams-v2
python benchmarks/partner.py features
python benchmarks/partner.py strength
"""

import copy
import dataclasses
import shutil
import sys
from pathlib import Path

import numpy as np
from players import heading, points, row, won

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.feature_names import SEAT_AND_NUMBER, move_features
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.evaluate import cross_play, evaluate

SEED = 20_291  # used for nothing else
GAMES = {
    "`latin` to 200": Rules.named("latin", target=200),
    "`latin` to 100": Rules.named("latin"),
    "Teams": Rules(players=4, teams=True),
}


def train(name: str, steps: str = "") -> None:
    from dominoes_rl import train

    out = Path("runs", name)

    def keep(_: object) -> None:
        if checkpoints := sorted(out.glob("checkpoints/[0-9]*.safetensors")):
            (out / "kept").mkdir(exist_ok=True)
            shutil.copy(out / "policy.safetensors", out / "kept" / f"{int(checkpoints[-1].stem)}.safetensors")

    config = train.load_config(f"configs/expert/{name}.toml", **({"steps": int(steps)} if steps else {}))
    train.train(config, out, resume=True, progress=True, callbacks=[keep])
    keep(None)


def curve(*runs: str, matches: int = 10_000) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.5), dpi=110, layout="constrained")
    axes = figure.subplots()
    for run in map(Path, runs):
        kept = sorted(run.glob("kept/*"), key=lambda path: int(path.stem))[::-3][::-1]
        rules = load_agent(kept[0]).networks_behind(Rules())[0].rules[0]
        scores = [evaluate([path, "expert"], rules, matches=matches, seed=SEED).agents[0] for path in kept]
        millions = [int(path.stem) / 1e6 for path in kept]
        axes.plot(millions, [each.match_win_rate for each in scores], marker=".", label=run.name)
        axes.fill_between(millions, *np.transpose([each.match_win_rate_ci for each in scores]), alpha=0.2)
    axes.axhline(0.5, color="gray", linewidth=0.8)
    axes.set(xlabel="Decisions in the run (millions)", ylabel="Matches won against expert")
    axes.set_title(f"Each point is {matches:,} matches to 100, with its 95% interval")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend()
    figure.savefig(Path(__file__).with_name("partner.png"))


def features(matches: int = 10_000) -> None:
    """How much the network gets from what a seat has shown, by hiding that from it."""
    rules = GAMES["`latin` to 100"]
    network = load_agent("expert-v2").network_for(rules)
    heading("Hidden: the numbers laid and left open by", "Won against the whole network")
    for who, seat in (("The partner", "seat2."), ("The next seat", "seat1.")):
        shown = [name.startswith(seat) and name.endswith(tuple(SEAT_AND_NUMBER)) for name in move_features(4)]
        layers = copy.deepcopy(network.layers)
        layers[0][0][:, shown] = 0
        blind = Policy(dataclasses.replace(network, layers=layers))
        row(who, won(evaluate([blind, "expert-v2"], rules, matches=matches, seed=SEED).agents[0]))


def strength(matches: int = 10_000) -> None:
    heading("Game", "Won against `expert`", "Net points a hand")
    for name, rules in GAMES.items():
        score = evaluate(["expert-v2", "expert"], rules, matches=matches, seed=SEED).agents[0]
        row(name, won(score), points(score))
    agents = ["heuristic", "expert", "expert-v2"]
    print(cross_play(agents, GAMES["`latin` to 100"], matches=matches, seed=SEED))


if __name__ == "__main__":
    {each.__name__: each for each in (train, curve, features, strength)}[sys.argv[1]](*sys.argv[2:])
