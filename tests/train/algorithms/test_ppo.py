import numpy as np
import pytest
from dominoes_rl.train.experience.returns import seat_returns

# A three-player game. Seat 1 is stuck at first, so seat 2 follows seat 0. Seat 1 then goes out on turn 4 and
# is paid 12, a loss that the others never decide after. Turns 5 and 6 start a hand that doesn't finish.
SEATS = np.array([[0], [2], [0], [2], [1], [2], [2]])
PLAYED = np.array([[1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0]])
EXPECTED = PLAYED - 0.5
ENDED = np.array([[False]] * 4 + [[True]] + [[False]] * 2)
REWARDS = np.zeros((7, 1, 3))
REWARDS[4, 0] = [-6, 12, -6]


@pytest.mark.parametrize(
    ("trace", "returns"),
    [
        (0.0, [2.5, 3.5, -6, -6, 12, 6.5, 7]),
        (0.5, [2.5 + (-6 - 3) / 2, 3.5 + (-6 - 4) / 2, -6, -6, 12, 6.5, 7]),
        (1.0, [2.5 - 6 - 3, 3.5 - 6 - 4, -6, -6, 12, 6.5, 7]),
    ],
)
def test_a_worked_three_player_hand(trace, returns):
    assert seat_returns(SEATS, PLAYED, EXPECTED, ENDED, REWARDS, trace)[:, 0].tolist() == returns
