"""Learning to play as a teacher does, which gives a new model a strong start for `start_from`.

The policy plays its own games, and the teacher says what it would do at each decision, as in DAgger (Ross et
al., 2011). So the policy also learns what to do after its own mistakes.

Shapes: D is the number of decisions on one turn of all the games.
"""

import numpy as np
from torch import Tensor

from dominoes_rl.agents.seats import Seats
from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.experience.rollouts import TrainingGames
from dominoes_rl.train.runs.learner import Learner, Loss
from dominoes_rl.train.runs.run import Run

Lesson = tuple[Decisions, Tensor]  # the decisions, and the row of the teacher's move at each (D,)


def learn(run: Run) -> None:
    with Learner(run) as learner:
        settings = run.config.imitation
        policy = learner.networks.policy
        agent = run.agents.get(settings.teacher, settings.teacher)
        teachers = [games.teacher(agent) for games in learner.games]

        def collect(games: TrainingGames, teacher: list[Seats], rng: np.random.Generator) -> list[Lesson]:
            lessons = []
            for _ in range(settings.turns):
                decisions = games.decisions()
                lessons.append((decisions, games.ask(teacher, decisions, rng)))
                probs = decisions.log_softmax(policy(decisions).logits).exp()
                games.step(decisions, decisions.sample(probs, rng), rng)
            return lessons

        def cross_entropy(lesson: Lesson) -> Loss:
            decisions, taught = lesson
            logits = policy(decisions).logits
            agreement = decisions.mean((decisions.argmax(logits.detach()) == taught).float())
            return -decisions.mean(decisions.log_softmax(logits)[taught]), {"agreement": agreement}

        for _ in learner.updates():
            for minibatch in learner.collect(collect, learner.games, teachers):
                learner.step(cross_entropy, minibatch)
