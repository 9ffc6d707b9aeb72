"""Training a response to a frozen agent. What it wins is a lower bound on what can be won."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.load import load_agent
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import AGENTS, stream
from dominoes_rl.evaluate import Evaluation, evaluate
from dominoes_rl.evaluate.matches import checked_games
from dominoes_rl.evaluate.running.seating import sides
from dominoes_rl.train.config import TrainConfig, load_config
from dominoes_rl.train.trainer import train

FORMAT_VERSION = 1
SCRATCH = "scratch"
MATCHES, HANDS = 10_000, 100_000  # played to measure the response
FINE_TUNING = {"learning_rate": 0.001, "entropy": 0.003}  # the default steps would undo a strong start


@dataclass(frozen=True)
class Exploit:
    """What `exploit` found. Printing it gives a table and a verdict.

    Attributes:
        agent: The name of the agent that was frozen.
        policy: The path of the response that was trained against it.
        start_from: The policy that the response began as, or None for random weights.
        evaluation: The response, which is its first agent, against the frozen one.
    """

    agent: str
    policy: Path
    start_from: str | None
    evaluation: Evaluation

    @property
    def lower_bound(self) -> float:
        """The low end of the response's 95% interval: its share of matches, or else its net points a hand."""
        score = self.evaluation.agents[0]
        return (score.match_win_rate_ci or score.points_per_hand_ci)[0]

    def to_dict(self) -> dict[str, Any]:
        """The object that `dominoes-rl exploit --json` prints."""
        found = {"policy": str(self.policy), "evaluation": self.evaluation.to_dict()}
        return {"format_version": FORMAT_VERSION, **asdict(self), **found, "lower_bound": self.lower_bound}

    def __str__(self) -> str:
        if self.evaluation.matches:
            even = 1 / sides(self.evaluation.rules)
            won = f"{self.lower_bound:.1%} of matches (an even share is {even:.0%})"
        else:
            even, won = 0, f"{self.lower_bound:+.2f} net points a hand"
        verdict = f"Lower bound: the best response wins at least {won}. A better-trained one may win more."
        if self.lower_bound <= even:
            verdict += "\nSo this run found no weakness, which doesn't show that there is none."
        return f"{self.evaluation}\n\n{verdict}"


def exploit(
    agent: str | Path,
    out: str | Path,
    *,
    matches: int | None = None,
    hands: int | None = None,
    resume: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Exploit:
    """Train a response to a frozen agent, and measure it on deals that it never saw.

    Args:
        agent: The name of the agent, as `load_agent` takes it.
        out: The response's run folder.
        matches: How many matches measure it. The default is 10,000.
        hands: How many single hands measure it instead. With objective="points", the default is 100,000.
        resume: Whether to go on from the latest checkpoint in that folder.
        progress: Whether to show a progress bar.
        **settings: Fields of `TrainConfig`. The response starts from the agent's own network, or else from
            `expert`'s, where one suits the rules. `start_from` names another, or is "scratch".
    """
    if not isinstance(agent, str | Path):
        raise InputError(
            f'name the agent, as in "my_bot.py:MyBot", so the run can record it; not {brief(agent)}'
        )
    agent = str(agent)
    config = _config(agent, settings)
    single_hands = hands is not None or (matches is None and config.objective == "points")
    games = checked_games(matches, hands, HANDS if single_hands else MATCHES)
    # An agent that can't play fails here, before any folder is made.
    evaluate([agent, agent], config.rules, hands=2)
    policy = train(config, out, resume=resume, progress=progress)
    length: Any = {"hands" if single_hands else "matches": games}
    pair = {"response": policy, "target" if agent == "response" else agent: agent}
    evaluation = evaluate(pair, config.rules, seed=stream(config.seed, AGENTS, 2), **length)
    return Exploit(agent, policy, config.start_from, evaluation)


def _config(agent: str, settings: dict[str, Any]) -> TrainConfig:
    if "opponents" in settings:
        raise InputError("the agent is the only opponent of its response; leave out opponents")
    settings = {**settings, "opponents": [agent]}
    given = load_config(**settings)
    if (given.start_from or "").lower() == SCRATCH:
        return load_config(**settings | {"start_from": None})
    for name in [given.start_from] if given.start_from else [agent, "expert"]:
        try:
            widths = _widths_of(name, given.rules)
        except InputError:
            if given.start_from:
                raise
        else:
            ppo = FINE_TUNING | {"policy_layers": widths} | given.ppo.model_dump(exclude_unset=True)
            return load_config(None, **settings | {"start_from": name, "ppo": ppo})
    return given


def _widths_of(name: str, rules: Rules) -> list[int]:
    """The hidden layers of a network that training can go on from."""
    agent = load_agent(name)
    if not isinstance(agent, Policy) or (network := agent.network_for(rules)).architecture != "per-move":
        raise InputError(
            f'start_from needs a policy that self-play trained, `expert` or "{SCRATCH}", not {name}'
        )
    return [len(bias) for _, bias in network.layers[:-1]]
