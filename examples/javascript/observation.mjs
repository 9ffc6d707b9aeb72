// From a hand and the moves so far to the inputs of an exported model. docs/export.md explains the recipe.
// It needs no library, and is meant to be translated. It trusts that the moves are legal.

const STANDARD = { players: 2, draw: true, teams: false, target: 100, reserve: 0, lead: "highest", max_pip: 6 };

const range = (length) => Array.from({ length }, (_, i) => i);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const oneHot = (place, length) => range(length).map((i) => Number(i === place));
const digits = (n) => [Math.floor(n / 1000), Math.floor(n / 100) % 10, Math.floor(n / 10) % 10, n % 10];

/** The two numbers of a tile that is written as "6-3" or as [6, 3]. */
function numbersOf(tile) {
  const found = String(tile).match(/^\W*(\d)\W*(\d)\W*$/);
  if (!found) throw new Error(`${JSON.stringify(tile)} isn't a tile; write one like "6-3"`);
  return [Number(found[1]), Number(found[2])];
}

/** A tile's place in the order 0-0, 1-0, 1-1, 2-0, ... */
function indexOf([a, b]) {
  const high = Math.max(a, b);
  return (high * (high + 1)) / 2 + Math.min(a, b);
}

/** Doubles open ahead of other tiles. Then more dots do, and then the higher number. */
const rankOf = ([a, b]) => 1000 * (a === b) + 10 * (a + b) + Math.max(a, b);

/** What everyone has seen one seat do. */
class Seat {
  laid = [];
  draws = 0;
  drawsThisTurn = 0;
  passes = 0;
  lastStuck = 0;
  lastCovered = null;
  lastOpened = null;

  constructor(numbers, dealt, openingForced) {
    const zeros = () => Array(numbers).fill(0);
    [this.covered, this.opened, this.leftOpen, this.drewAt, this.passedAt] = range(5).map(zeros);
    this.size = dealt;
    this.couldHold = Array(numbers).fill(dealt);
    this.couldOutrank = openingForced ? 0 : dealt;
  }

  lay(tile, opening) {
    this.laid.push(tile);
    this.size -= 1;
    this.lastStuck = this.drawsThisTurn = 0;
    const limits = tile.map((number) => this.couldHold[number]);
    if (rankOf(tile) > rankOf(opening)) limits.push(this.couldOutrank);
    const age = Math.max(Math.min(...limits), 1);
    this.couldHold = this.couldHold.map((count) => count - (count >= age));
    this.couldOutrank -= this.couldOutrank >= age;
  }

  cover(matched, opened, otherEnd) {
    this.covered[matched] += 1;
    this.opened[opened] += 1;
    this.leftOpen[otherEnd] += 1;
    [this.lastCovered, this.lastOpened] = [matched, opened];
  }

  draw(ends) {
    this.#stuck(ends, this.drewAt, 1);
    this.draws += 1;
    this.drawsThisTurn += 1;
    this.size += 1;
    this.couldOutrank += 1;
    this.couldHold = this.couldHold.map((count) => count + 1);
  }

  pass(ends) {
    this.#stuck(ends, this.passedAt, 2);
    this.passes += 1;
    this.drawsThisTurn = 0;
  }

  #stuck(ends, tally, how) {
    for (const number of new Set(ends)) {
      tally[number] += 1;
      this.couldHold[number] = 0;
    }
    this.lastStuck = how;
  }
}

/** Note each move on the seat that made it. Returns the opening tile, its seat and the two ends. */
function replay(moves, seats) {
  let [opening, opener, ends] = [null, null, []];
  for (const [mover, move] of moves) {
    const seat = seats[mover];
    if (move === "draw") seat.draw(ends);
    else if (move === "pass") seat.pass(ends);
    else if (!opening) {
      opening = numbersOf(move).sort((a, b) => b - a);
      [opener, ends] = [seat, [...opening]];
      seat.lay(opening, opening);
    } else {
      const tile = numbersOf(move);
      const [matched, opened] = ends.includes(tile[0]) ? tile : tile.reverse();
      const side = ends.lastIndexOf(matched); // between equal ends, the right one
      if (side < 0) throw new Error(`${move} fits neither end: they show ${ends.join(" and ")}`);
      ends[side] = opened;
      seat.cover(matched, opened, ends[1 - side]);
      seat.lay(tile, opening);
    }
  }
  return { opening, opener, ends };
}

/** 1 for each legal action. Laying a tile is action `numbers * matched + opened`; draw and pass come last. */
function actionMask(hand, ends, numbers, mayDraw) {
  const mask = Array(numbers * numbers + 2).fill(0);
  for (const [a, b] of hand) {
    for (const [matched, opened] of [[a, b], [b, a]]) {
      if (ends.length ? ends.includes(matched) : matched >= opened) mask[numbers * matched + opened] = 1;
    }
  }
  if (!mask.includes(1)) mask[numbers * numbers + (mayDraw ? 0 : 1)] = 1;
  return mask;
}

/** An action in words: "6-3" (the 6 is matched), "draw" or "pass". */
export function describe(action, rules = {}) {
  const numbers = (rules.max_pip ?? STANDARD.max_pip) + 1;
  return ["draw", "pass"][action - numbers * numbers] ?? `${Math.floor(action / numbers)}-${action % numbers}`;
}

/** The observation and the action mask of the seat to move. `position` has the arguments of View.from_moves. */
export function observe(position) {
  const rules = { ...STANDARD, ...position.rules };
  const { players } = rules;
  const numbers = rules.max_pip + 1;
  const tiles = range(numbers).flatMap((high) => range(high + 1).map((low) => [high, low]));
  const dealt = rules.hand_size ?? (players === 2 || rules.teams ? 7 : 5);
  const hand = position.hand.map(numbersOf);
  const given = position.scores ?? [0];
  const firstHand = position.moves.length > 0 && sum(given) === 0;
  const openingForced = position.opening_forced ?? (rules.lead === "highest" || firstHand);

  const bySeat = range(players).map(() => new Seat(numbers, dealt, openingForced));
  const { opening, opener, ends } = replay(position.moves, bySeat);
  // From here on, seats are counted from the observer.
  const order = range(players).map((step) => (position.seat + step) % players);
  const seats = order.map((seat) => bySeat[seat]);
  const scores = order.map((seat) => given[seat % given.length]); // teams may give one score each
  if (hand.length !== seats[0].size) {
    throw new Error(`hand has ${hand.length} tiles, but these moves leave ${seats[0].size}`);
  }

  const asSet = (some) => tiles.map((_, i) => Number(some.some((tile) => indexOf(tile) === i)));
  const suitSizes = (some) => range(numbers).map((n) => some.filter((tile) => tile.includes(n)).length);
  const each = (field) => seats.map((seat) => seat[field]);
  const seen = asSet([...hand, ...each("laid").flat()]);
  const boneyard = tiles.length - players * dealt - sum(each("draws"));
  const drawable = rules.draw ? Math.max(boneyard - rules.reserve, 0) : 0;
  const observation = [
    asSet(hand),
    asSet(opening ? [opening] : []),
    each("laid").map(asSet),
    seats.map(() => asSet([])), // exposed
    [ends[0], ends[1], ...each("lastCovered"), ...each("lastOpened")].map((n) => oneHot(n, numbers)),
    ["covered", "opened", "leftOpen", "drewAt", "passedAt", "couldHold"].map(each),
    suitSizes(hand),
    suitSizes(tiles.filter((_, i) => !seen[i])),
    ["couldOutrank", "size", "draws", "passes", "lastStuck"].map(each),
    oneHot(seats.indexOf(opener), players),
    oneHot(0, players), // the observer is to move
    [boneyard, drawable, Number(openingForced)],
    scores.map(digits),
    scores.map((score) => digits(Math.max(rules.target - score, 0))),
  ].flat(Infinity);
  const mayDraw = drawable > 0 && seats[0].drawsThisTurn < (rules.draw_limit ?? Infinity);
  return { observation, action_mask: actionMask(hand, ends, numbers, mayDraw) };
}
