"""Measuring agents: matches, statistics and tournaments."""

from typing import TYPE_CHECKING

from dominoes_rl._leaves import leaf_loader
from dominoes_rl.agents.errors import AgentError
from dominoes_rl.evaluate.coach import review_record
from dominoes_rl.evaluate.exact import SmallGame
from dominoes_rl.evaluate.matches import evaluate
from dominoes_rl.evaluate.partners import CrossPlay, cross_play
from dominoes_rl.evaluate.quizzes import QuizResult, quiz
from dominoes_rl.evaluate.scores import Evaluation, Score
from dominoes_rl.evaluate.statistics import SequentialTest
from dominoes_rl.evaluate.suite import Scorecard, benchmark
from dominoes_rl.evaluate.tournaments.round_robin import tournament
from dominoes_rl.evaluate.tournaments.standings import Standings
from dominoes_rl.records.arrays import record_arrays
from dominoes_rl.records.file import iter_records, read_records, write_records
from dominoes_rl.records.record import Record

if TYPE_CHECKING:
    from dominoes_rl.grading.folder import grade
    from dominoes_rl.llm.reward import move_reward

__all__ = [
    "AgentError",
    "CrossPlay",
    "Evaluation",
    "QuizResult",
    "Record",
    "Score",
    "Scorecard",
    "SequentialTest",
    "SmallGame",
    "Standings",
    "benchmark",
    "cross_play",
    "evaluate",
    "grade",
    "iter_records",
    "move_reward",
    "quiz",
    "read_records",
    "record_arrays",
    "review_record",
    "tournament",
    "write_records",
]
__getattr__ = leaf_loader(__name__, __all__)
