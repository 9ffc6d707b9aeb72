"""Measuring agents: matches, statistics and tournaments."""

from dominoes_rl.evaluate.exact import SmallGame
from dominoes_rl.evaluate.faults import AgentError
from dominoes_rl.evaluate.matches import evaluate
from dominoes_rl.evaluate.records import Record
from dominoes_rl.evaluate.records_arrays import record_arrays
from dominoes_rl.evaluate.records_file import read_records, write_records
from dominoes_rl.evaluate.review import review_record
from dominoes_rl.evaluate.scores import Evaluation, Score
from dominoes_rl.evaluate.sequential import SequentialTest
from dominoes_rl.evaluate.standings import Standings
from dominoes_rl.evaluate.suite import Scorecard, benchmark
from dominoes_rl.evaluate.tournaments import tournament

__all__ = [
    "AgentError",
    "Evaluation",
    "Record",
    "Score",
    "Scorecard",
    "SequentialTest",
    "SmallGame",
    "Standings",
    "benchmark",
    "evaluate",
    "read_records",
    "record_arrays",
    "review_record",
    "tournament",
    "write_records",
]
