"""Whole matches, pinned: a seed must give these deals, moves and observations for ever.

`python -m tests.engine.test_golden` prints the file.
"""

import hashlib
from pathlib import Path

from dominoes_rl import Game, Rules
from dominoes_rl.engine.rebuild import observation_of
from tests.engine.helpers import finished_match

MATCHES = [
    Rules(),
    Rules(draw=False, target=30),
    Rules(players=3, reserve=2, lead="winner"),
    Rules(players=4, draw=False, blocked_scoring="total", target=50),
    Rules(players=4, teams=True, lead="winner", target=50),
    Rules(max_pip=2, hand_size=2, target=5),
    Rules(max_pip=9, players=3),
]


def transcript():
    for seed, rules in enumerate(MATCHES):
        yield f"# {rules}; seed {seed}"
        game = Game(rules, seed)
        for result in finished_match(rules, seed).results:
            seen = hashlib.sha256()
            for _, action in result.history[len(game.history) :]:
                for seat in range(rules.players):
                    seen.update(observation_of(game.view(seat)).tobytes())
                game.play(action)
            piles = [*result.deal["hands"], result.deal["boneyard"]]
            yield "deal  " + " | ".join(" ".join(f"{a}-{b}" for a, b in pile) for pile in piles).strip()
            yield "moves " + " ".join(f"{seat}:{rules.describe(action)}" for seat, action in result.history)
            yield f"end   winner {result.winner}, scores {game.scores}, observations {seen.hexdigest()[:12]}"


def test_the_matches_are_as_they_were():
    assert list(transcript()) == Path(__file__).with_name("golden.txt").read_text().splitlines()


if __name__ == "__main__":
    print("\n".join(transcript()))
