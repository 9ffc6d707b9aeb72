import pytest

from dominoes_rl import Rules
from dominoes_rl.records.record import Record
from tests.records.helpers import play_out


@pytest.fixture(scope="module")
def record():
    return Record.of(play_out(Rules(), 1, hands=2)[0], ["Zoë", "greedy"])
