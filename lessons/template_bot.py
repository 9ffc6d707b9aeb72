"""A dominoes bot. Change `score`, and keep just one class with an `act` method in the file.

This file has to work by itself, so it must hold every function and import that it uses.
To check it, put it in a folder and run: dominoes-rl grade FOLDER
"""


def score(view, action):
    """How good it is to lay a tile. The bot plays the legal action with the highest score.

    view.hand        your tiles, such as ((4, 2), (6, 3))
    view.ends        the numbers at the two ends of the line, such as (6, 4)
    view.history     a (seat, action) pair for each move so far in this hand
    view.hand_sizes  how many tiles each seat holds; yours is view.seat
    """
    matched, opened = view.rules.placement(action)
    return matched + opened  # so far it only sheds dots, as greedy does


class MyBot:
    def act(self, view, rng):
        if len(view.legal_actions) == 1:  # a forced move, which may be a draw or a pass
            return view.legal_actions[0]
        return max(view.legal_actions, key=lambda action: score(view, action))
