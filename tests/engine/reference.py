"""The rules and the observation a second time: slow, plain, and sharing no code with the engine."""

import itertools

ANYTHING = frozenset()


def tile_of(a, b):
    return max(a, b), min(a, b)


def all_tiles(rules):
    return [(high, low) for high in range(rules.max_pip + 1) for low in range(high + 1)]


def opening_rank(tile):
    return tile[0] == tile[1], sum(tile), tile[0]


class Hand:
    """One hand. `leader` is the seat that opens with any tile, or None for the forced opening."""

    def __init__(self, rules, deal, scores, leader=None):
        self.rules, self.numbers, self.seats = rules, rules.max_pip + 1, range(rules.players)
        self.hands = [[tile_of(*tile) for tile in hand] for hand in deal["hands"]]
        self.boneyard = [tile_of(*tile) for tile in deal["boneyard"]]
        self.scores = list(scores)
        self.draw, self.pass_ = self.numbers**2, self.numbers**2 + 1
        self.ends, self.history, self.ends_before = (), [], []
        self.over, self.blocked, self.winner, self.points = False, False, None, 0
        self.passed_for_good = []  # the seats that have just passed with nothing left to draw
        self.seat, self.forced = leader, leader is None
        if self.forced:
            best = max(itertools.chain(*self.hands), key=opening_rank)
            self.seat = next(seat for seat in self.seats if best in self.hands[seat])
            self.play(best[0] * self.numbers + best[1])

    def legal_actions(self):
        if self.over:
            return []
        hand = self.hands[self.seat]
        if not self.ends:
            return sorted(high * self.numbers + low for high, low in hand)
        ways = {(a, b) for tile in hand for a, b in (tile, tile[::-1]) if a in self.ends}
        limit = self.rules.draw_limit
        at_the_limit = limit and self.history[-limit:] == [(self.seat, self.draw)] * limit
        stuck = self.draw if self.drawable() and not at_the_limit else self.pass_
        return sorted(a * self.numbers + b for a, b in ways) or [stuck]

    def drawable(self):
        return max(len(self.boneyard) - self.rules.reserve, 0) if self.rules.draw else 0

    def play(self, action):
        assert action in self.legal_actions()
        seat = self.seat
        self.history.append((seat, action))
        self.ends_before.append(self.ends)
        if action == self.draw:
            self.hands[seat].append(self.boneyard.pop(0))
            return
        self.seat = (seat + 1) % len(self.seats)
        if action == self.pass_:
            self.passed_for_good += [] if self.drawable() else [seat]
            if len(self.passed_for_good) == len(self.seats):
                self.score_block()
            return
        matched, opened = divmod(action, self.numbers)
        is_capicua = matched != opened and {matched, opened} == set(self.ends)
        self.passed_for_good = []
        self.hands[seat].remove(tile_of(matched, opened))
        if not self.ends:
            self.ends = (matched, opened)
        else:
            left, right = self.ends
            self.ends = (left, opened) if matched == right else (opened, right)
        if not self.hands[seat]:
            opposing = self.dots(set(self.seats) - set(self.side(seat)))
            self.finish(seat, opposing, bonus=self.rules.capicua if is_capicua else 0)

    def side(self, seat):
        return (seat % 2, seat % 2 + 2) if self.rules.teams else (seat,)

    def dots(self, seats):
        return sum(sum(tile) for seat in seats for tile in self.hands[seat])

    def score_block(self):
        self.blocked = True
        lightest, *others = sorted({self.side(seat) for seat in self.seats}, key=self.dots)
        if self.dots(lightest) == self.dots(others[0]):
            self.over = True
            return
        if self.rules.blocked_scoring == "total":
            points = sum(map(self.dots, others)) - self.dots(lightest)
        elif self.rules.blocked_scoring == "opponents":
            points = sum(map(self.dots, others))
        else:
            points = sum(self.dots(other) - self.dots(lightest) for other in others)
        self.finish(min(lightest, key=lambda seat: self.dots([seat])), points)

    def next_leader(self):
        after_the_opener = (self.history[0][0] + 1) % len(self.seats)
        return {"highest": None, "winner": self.winner, "rotate": after_the_opener}[self.rules.lead]

    def finish(self, winner, points, bonus=0):
        points = bonus + (self.dots(self.seats) if self.rules.count == "all" else points)
        self.over, self.winner, self.points = True, winner, points
        for seat in self.side(winner):
            self.scores[seat] += points


def observation(hand, observer):
    """The parts of an observation by name, in order, each as a flat list."""
    rules, tiles, numbers = hand.rules, all_tiles(hand.rules), range(hand.numbers)
    seats = [(observer + step) % rules.players for step in hand.seats]
    turns = [(*turn, ends) for turn, ends in zip(hand.history, hand.ends_before, strict=True)]
    line = [(seat, *divmod(action, hand.numbers), ends) for seat, action, ends in turns if action < hand.draw]
    opening = tile_of(*line[0][1:3]) if line else None
    unseen = set(tiles) - set(hand.hands[observer]) - {tile_of(a, b) for _, a, b, _ in line}

    def flags(chosen, among):
        return [int(item in chosen) for item in among]

    def by_seat(row):
        return [value for seat in seats for value in row(seat)]

    def tally(values):
        return [values.count(number) for number in numbers]

    def choices(seat, what):
        return [(a, b, sum(ends) - a)[what] for mover, a, b, ends in line[1:] if mover == seat]

    def stuck_at(seat, how):
        return [ends for mover, action, ends in turns if (mover, action) == (seat, how)]

    def last_stuck(seat):
        actions = [None, *(action for mover, action, _ in turns if mover == seat)]
        return {hand.draw: 1, hand.pass_: 2}.get(actions[-1], 0)

    def digits(score):
        return [score // 1000, score // 100 % 10, score // 10 % 10, score % 10]

    def could_hold(seat, what):
        return sum(what not in lacks for lacks in slots(hand, seat, opening))

    return {
        "hand": flags(hand.hands[observer], tiles),
        "opening": flags([opening], tiles),
        "laid": by_seat(lambda s: flags([tile_of(a, b) for mover, a, b, _ in line if mover == s], tiles)),
        "exposed": by_seat(lambda s: flags([], tiles)),
        "ends": flags(hand.ends[:1], numbers) + flags(hand.ends[1:], numbers),
        "last_covered": by_seat(lambda s: flags(choices(s, 0)[-1:], numbers)),
        "last_opened": by_seat(lambda s: flags(choices(s, 1)[-1:], numbers)),
        "covered": by_seat(lambda s: tally(choices(s, 0))),
        "opened": by_seat(lambda s: tally(choices(s, 1))),
        "left_open": by_seat(lambda s: tally(choices(s, 2))),
        "drew_at": by_seat(lambda s: tally([n for ends in stuck_at(s, hand.draw) for n in set(ends)])),
        "passed_at": by_seat(lambda s: tally([n for ends in stuck_at(s, hand.pass_) for n in set(ends)])),
        "could_hold": by_seat(lambda s: [could_hold(s, number) for number in numbers]),
        "held": tally([n for tile in hand.hands[observer] for n in set(tile)]),
        "unseen": tally([n for tile in unseen for n in set(tile)]),
        "could_outrank": [could_hold(s, "outranks") for s in seats],
        "hand_sizes": [len(hand.hands[s]) for s in seats],
        "draws": [len(stuck_at(s, hand.draw)) for s in seats],
        "passes": [len(stuck_at(s, hand.pass_)) for s in seats],
        "last_stuck": [last_stuck(s) for s in seats],
        "opener": flags([mover for mover, *_ in line[:1]], seats),
        "to_move": flags([] if hand.over else [hand.seat], seats),
        "boneyard": [len(hand.boneyard)],
        "drawable": [hand.drawable()],
        "opening_forced": [int(hand.forced)],
        "scores": by_seat(lambda s: digits(hand.scores[s])),
        "to_go": by_seat(lambda s: digits(max(rules.target - hand.scores[s], 0))),
    }


def slots(hand, seat, opening):
    """For each tile that a seat holds, oldest first, what the table knows it lacks."""
    held = [frozenset(["outranks"]) if hand.forced else ANYTHING] * hand.rules.tiles_each
    for (mover, action), ends in zip(hand.history, hand.ends_before, strict=True):
        if mover == seat and action >= hand.draw:
            held = [lacks | set(ends) for lacks in held] + [ANYTHING] * (action == hand.draw)
        elif mover == seat:
            marks = marks_of(tile_of(*divmod(action, hand.numbers)), opening)
            held.remove(next(lacks for lacks in held if not lacks & marks))
    return held


def marks_of(tile, opening):
    return {*tile, "outranks"} if opening and opening_rank(tile) > opening_rank(opening) else set(tile)
