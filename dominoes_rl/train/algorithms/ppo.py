"""Masked self-play PPO, top to bottom: play some turns, work out what each move was worth, learn, repeat.

One network plays every seat. It scores only the legal moves, which is all the masking there is. A critic that
sees the hidden tiles values each of those moves, so every decision teaches something about the moves that
weren't played too.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from dominoes_rl.train.config import PPO
from dominoes_rl.train.experience.games import Moves, Practice
from dominoes_rl.train.experience.returns import seat_returns
from dominoes_rl.train.model import GUESSED, Model
from dominoes_rl.train.runs.run import Run
from dominoes_rl.train.soap import Soap

WARM_UP, WARM_UP_RATE = 0.4, 0.01  # the share of the budget, and the learning rate


@dataclass
class Turn:
    """The decisions of one turn of every game: a minibatch. Most fields have a row for each legal move."""

    features: Tensor
    hidden: Tensor
    decision: Tensor  # which decision each row belongs to
    played: Tensor  # for each decision, the row that was played
    chances: Tensor
    values: Tensor  # the critic's
    returns: Tensor  # for each decision


def learn(run: Run) -> None:
    config, settings = run.config, run.config.ppo
    model = Model(config).to(run.device)
    parameters = list(model.parameters())
    optimizer = Soap(parameters) if settings.optimizer == "soap" else torch.optim.Adam(parameters)

    # Each thread plays and learns from its own games, which is faster than sharing such small products.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    games = settings.games // (threads * run.ranks.size)
    practices = [Practice(config, games, rng) for rng in _one_each(run.rng(0), threads)]

    def play_on(practice: Practice, rng: np.random.Generator) -> list[Turn]:
        return play(model, practice, settings, rng, run.device)

    def learn_from(turn: Turn) -> tuple[tuple[Tensor, ...], dict[str, float]]:
        entropy_weight = np.interp(run.progress, [0, 1], [settings.entropy, settings.final_entropy])
        loss, metrics = ppo_loss(model, turn, settings, float(entropy_weight))
        return torch.autograd.grad(loss, parameters), {name: value.item() for name, value in metrics.items()}

    play_on(Practice(config, 8, run.rng()), run.rng())  # throwaway games, so compiling isn't on the clock
    named = {f"practice{thread or ''}": practice for thread, practice in enumerate(practices)}
    run.start(model.export, model=model, optimizer=optimizer, **named)

    with ThreadPoolExecutor(threads) as pool:
        while run.going():
            rng = run.rng()
            history: list[dict[str, float]] = []
            # A new critic would mislead a policy that can already play, so at first it learns alone.
            critic_alone = config.start_from is not None and run.progress < WARM_UP
            rate = WARM_UP_RATE if critic_alone else settings.learning_rate
            optimizer.param_groups[0]["lr"] = rate * (1 - run.progress)
            batches = list(pool.map(play_on, practices, _one_each(rng, threads)))
            for _ in range(settings.epochs):
                for t in rng.permutation(settings.turns):
                    gradients, metrics = zip(
                        *pool.map(learn_from, [turns[t] for turns in batches]), strict=True
                    )
                    for parameter, *parts in zip(parameters, *gradients, strict=True):
                        parameter.grad = torch.stack(parts).mean(0)
                    run.ranks.average_gradients(model)
                    if critic_alone:
                        model.policy.zero_grad(set_to_none=False)
                    optimizer.step()
                    history += metrics
            decisions = sum(len(turn.played) for turns in batches for turn in turns)
            run.advance(decisions, {name: fmean(each[name] for each in history) for name in history[0]})
            batches.clear()  # before the next ones are played, not after


def _one_each(rng: np.random.Generator, threads: int) -> list[np.random.Generator]:
    return [rng, *rng.spawn(threads - 1)]


@torch.no_grad()
def play(
    model: Model, practice: Practice, settings: PPO, rng: np.random.Generator, device: torch.device
) -> list[Turn]:
    shape = settings.turns, practice.games
    seats, ended = np.empty(shape, int), np.empty(shape, bool)
    played, expected = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    rewards = np.empty((*shape, practice.players + 1), np.float32)
    turns, deciding = [], []
    for t in range(settings.turns):
        moves = practice.moves()
        turn = decide(model, moves, rng, device)
        seats[t] = practice.players  # a spare column takes the turns that aren't the learner's
        seats[t, moves.games] = practice.seats[moves.games]
        played[t, moves.games] = turn.values[turn.played].cpu().numpy()
        expected[t, moves.games] = total(turn.chances * turn.values, turn).cpu().numpy()
        ended[t], rewards[t, :, :-1] = practice.step(
            moves.games, moves.actions[turn.played.cpu().numpy()], rng
        )
        turns.append(turn)
        deciding.append(moves.games)
    rewards[:, :, -1] = 0
    returns = seat_returns(seats, played, expected, ended, rewards, settings.trace)
    for t, turn in enumerate(turns):
        turn.returns = torch.as_tensor(returns[t, deciding[t]], device=device)
    return turns


def decide(model: Model, moves: Moves, rng: np.random.Generator, device: torch.device) -> Turn:
    features, hidden = (
        torch.as_tensor(moves.features, device=device),
        torch.as_tensor(moves.hidden, device=device),
    )
    decision = torch.as_tensor(np.repeat(np.arange(len(moves.counts)), moves.counts), device=device)
    chances = log_softmax(model.judge(features)[0], decision, len(moves.counts)).exp()

    # Decision k's chances fill the stretch from k to k + 1 of the running total: throw a dart at each.
    running = np.cumsum(chances.cpu().numpy(), dtype=np.float64)
    last = np.cumsum(moves.counts) - 1
    rows = np.searchsorted(running, running[last] - rng.random(len(last))).clip(last - moves.counts + 1, last)
    played = torch.as_tensor(rows, device=device)
    values = model.criticise(features, hidden)
    return Turn(features, hidden, decision, played, chances, values, values[played])


def ppo_loss(
    model: Model, turn: Turn, settings: PPO, entropy_weight: float
) -> tuple[Tensor, dict[str, Tensor]]:
    decisions, rows = max(len(turn.played), 1), max(len(turn.decision), 1)
    scores, values, guesses = model.judge(turn.features)
    log_chances = log_softmax(scores, turn.decision, len(turn.played))
    chances = log_chances.exp()

    # Each move's advantage by the critic, weighted by its chance; the played move also gets credit for
    # how much better its return was than the critic had expected.
    advantages = turn.values - total(turn.chances * turn.values, turn)[turn.decision]
    credit = turn.chances * advantages
    credit[turn.played] += settings.outcome_weight * (turn.returns - turn.values[turn.played])
    ratio = chances / turn.chances.clamp(min=1e-8)
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    policy_loss = -torch.min(ratio * credit, clipped * credit).sum() / decisions
    entropy = -(chances * log_chances).sum() / decisions

    judged = model.criticise(turn.features[turn.played], turn.hidden[turn.played])
    critic_loss = (judged - turn.returns).square().sum() / decisions

    # Side tasks for the policy: the critic's values, which explain its moves, and the next seat's tiles.
    value_loss = (values - turn.values).square().sum() / rows
    belief_loss = (guesses - turn.hidden[:, GUESSED]).square().sum() / rows / len(GUESSED)

    side_tasks = settings.value_weight * value_loss + settings.belief_weight * belief_loss
    loss = policy_loss - entropy_weight * entropy + critic_loss + side_tasks
    return loss, {"loss": loss, "entropy": entropy, "critic_loss": critic_loss, "belief_loss": belief_loss}


def total(rows: Tensor, turn: Turn) -> Tensor:
    """The sum over each decision's moves."""
    return rows.new_zeros(len(turn.played)).index_add(0, turn.decision, rows)


def log_softmax(scores: Tensor, decision: Tensor, decisions: int) -> Tensor:
    """Log chances that add up to one within each decision."""
    highest = scores.new_zeros(decisions).scatter_reduce(
        0, decision, scores.detach(), "amax", include_self=False
    )
    shifted = scores - highest[decision]
    return shifted - scores.new_zeros(decisions).index_add(0, decision, shifted.exp()).log()[decision]
