// From a written position to the inputs of an exported model. It needs no library. It takes and refuses the
// positions that `dominoes-rl move` does, and its checks follow dominoes_rl/notation.
// The recipe in docs/export.md is Seat, Table and inputsOf, which are all that a translation needs.

const STANDARD = {
  max_pip: 6,
  players: 2,
  teams: false,
  draw: true,
  hand_size: null,
  target: 100,
  reserve: 0,
  draw_limit: null,
  lead: "highest",
  blocked_scoring: "differences",
  count: "opponents",
  capicua: 0,
};
const LATIN = { players: 4, teams: true, draw: false, lead: "rotate", blocked_scoring: "opponents" };
const CHOSEN = "if the seat chose that tile, set opening_forced to false";
const [LEFT, RIGHT] = [0, 1];
const MAX_ENTRIES = 400;
const MAX_TYPED = 100; // characters
const MAX_POINTS = 999; // in one hand

const range = (length) => Array.from({ length }, (_, i) => i);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const oneHot = (place, length) => range(length).map((i) => Number(i === place));
const digits = (n) => [Math.floor(n / 1000), Math.floor(n / 100) % 10, Math.floor(n / 10) % 10, n % 10];

// A tile is a pair of numbers, in either order.
const nameOf = ([a, b]) => `${Math.max(a, b)}-${Math.min(a, b)}`;
const has = (tiles, [a, b]) => tiles.some(([c, d]) => (a === c && b === d) || (a === d && b === c));
const setOf = (rules) => range(rules.max_pip + 1).flatMap((high) => range(high + 1).map((low) => [high, low]));
/** Doubles open ahead of other tiles. Then more dots do, and then the higher number. */
const rankOf = ([a, b]) => 1000 * (a === b) + 10 * (a + b) + Math.max(a, b);

export const tilesEach = (rules) => rules.hand_size ?? (rules.players === 2 || rules.teams ? 7 : 5);

/** The standard rules, with each of these changes in turn. A change is some fields of Rules, or "latin". */
export function rulesFrom(...changes) {
  const rules = { ...STANDARD };
  for (const change of changes) {
    const fields = typeof change === "string" && tidy(change) === "latin" ? LATIN : (change ?? {});
    if (typeof fields !== "object" || Array.isArray(fields)) {
      fail(`rules must be "latin", or an object such as {"players": 3}, not ${brief(change)}`);
    }
    for (const [name, value] of Object.entries(fields)) {
      if (value !== undefined) rules[tidy(name)] = typeof value === "string" ? tidy(value) : value;
    }
  }
  return rules;
}

// The recipe.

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
    this.holdAny(dealt);
    if (openingForced) this.couldOutrank = 0;
  }

  holdAny(size) {
    this.size = this.couldOutrank = size;
    this.couldHold = this.covered.map(() => size);
  }

  /** How many of its tiles, newest first, could be this one. */
  couldBe(tile, opening) {
    const limit = opening && rankOf(tile) > rankOf(opening) ? this.couldOutrank : Infinity;
    return Math.min(this.couldHold[tile[0]], this.couldHold[tile[1]], limit);
  }

  lay(tile, opening) {
    this.laid.push(tile);
    this.size -= 1;
    this.lastStuck = this.drawsThisTurn = 0;
    const age = this.couldBe(tile, opening);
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

/** What everyone has seen of a hand. It trusts that the moves are legal. */
class Table {
  ends = [];
  opening = null;
  opener = null;
  passesInARow = 0;
  over = false;

  constructor(rules, openingForced, mover) {
    Object.assign(this, { rules, openingForced, mover, tiles: setOf(rules) });
    this.seats = range(rules.players).map(() => new Seat(rules.max_pip + 1, tilesEach(rules), openingForced));
  }

  get line() {
    return this.seats.flatMap((seat) => seat.laid);
  }

  get boneyard() {
    return this.tiles.length - sum(this.seats.map((seat) => seat.size + seat.laid.length));
  }

  get drawable() {
    return this.rules.draw ? Math.max(this.boneyard - this.rules.reserve, 0) : 0;
  }

  /** What the mover must do if none of its tiles fits. */
  get stuckMove() {
    const withinLimit = this.seats[this.mover].drawsThisTurn < (this.rules.draw_limit ?? Infinity);
    return this.drawable > 0 && withinLimit ? "draw" : "pass";
  }

  /** A move is "draw", "pass" or [matched, opened]. The opening tile is [left end, right end]. */
  note(mover, move) {
    const seat = this.seats[mover];
    if (move === "draw") seat.draw(this.ends);
    else if (move === "pass") seat.pass(this.ends);
    else if (!this.opening) {
      [this.opening, this.opener, this.ends] = [move, seat, [...move]];
      seat.lay(move, move);
    } else {
      const side = this.ends.lastIndexOf(move[0]); // between equal ends, the right one
      this.ends[side] = move[1];
      seat.cover(...move, this.ends[1 - side]);
      seat.lay(move, this.opening);
    }
    this.passesInARow = move === "pass" ? this.passesInARow + 1 : 0;
    this.over = seat.size === 0 || this.passesInARow >= this.seats.length;
    this.mover = move === "draw" ? mover : (mover + 1) % this.seats.length;
  }
}

/** 1 for each legal action. Laying a tile is action `numbers * matched + opened`; draw and pass come last. */
function actionMask({ ends, rules, stuckMove }, hand) {
  const numbers = rules.max_pip + 1;
  const mask = Array(numbers * numbers + 2).fill(0);
  for (const [a, b] of hand) {
    for (const [matched, opened] of [[a, b], [b, a]]) {
      if (ends.length ? ends.includes(matched) : matched >= opened) mask[numbers * matched + opened] = 1;
    }
  }
  if (!mask.includes(1)) mask[numbers * numbers + (stuckMove === "draw" ? 0 : 1)] = 1;
  return mask;
}

/** The observation and the action mask of the mover, which holds this hand. */
function inputsOf(table, hand, scoresBySeat) {
  const { rules, tiles, opening, ends } = table;
  const [players, numbers] = [rules.players, rules.max_pip + 1];
  // From here on, seats are counted from the mover.
  const order = range(players).map((step) => (table.mover + step) % players);
  const seats = order.map((seat) => table.seats[seat]);
  const scores = order.map((seat) => scoresBySeat[seat]);
  const asSet = (some) => tiles.map((tile) => Number(has(some, tile)));
  const suitSizes = (some) => range(numbers).map((n) => some.filter((tile) => tile.includes(n)).length);
  const each = (field) => seats.map((seat) => seat[field]);
  const seen = [...hand, ...table.line];
  const observation = [
    asSet(hand),
    asSet(opening ? [opening] : []),
    each("laid").map(asSet),
    seats.map(() => asSet([])), // exposed
    [ends[0], ends[1], ...each("lastCovered"), ...each("lastOpened")].map((n) => oneHot(n, numbers)),
    ["covered", "opened", "leftOpen", "drewAt", "passedAt", "couldHold"].map(each),
    suitSizes(hand),
    suitSizes(tiles.filter((tile) => !has(seen, tile))),
    ["couldOutrank", "size", "draws", "passes", "lastStuck"].map(each),
    oneHot(seats.indexOf(table.opener), players),
    oneHot(0, players), // the observer is to move
    [table.boneyard, table.drawable, Number(table.openingForced)],
    scores.map(digits),
    scores.map((score) => digits(Math.max(rules.target - score, 0))),
  ].flat(Infinity);
  return { observation, action_mask: actionMask(table, hand) };
}

/** An action in words: "6-3" (the 6 is matched), "draw" or "pass". */
export function describe(action, rules = {}) {
  const numbers = rulesFrom(rules).max_pip + 1;
  return ["draw", "pass"][action - numbers * numbers] ?? `${Math.floor(action / numbers)}-${action % numbers}`;
}

// Checking a position.

/** The observation and the action mask for a request of `dominoes-rl move`. Throws if it can't have happened. */
export function observe(position) {
  const rules = rulesFrom(position.rules);
  const byLine = position.line != null && position.moves == null;
  for (const key of byLine ? ["seat", "hand", "hand_sizes"] : ["seat", "hand", "moves"]) {
    if (position[key] == null) {
      fail(`the request lacks ${key}; it needs seat, hand and either moves, or line and hand_sizes`);
    }
  }
  const seat = wholeNumber("seat", position.seat, 0, rules.players - 1);
  const hand = readTiles("hand", position.hand, rules);
  const scores = readScores(position.scores, rules);
  const table = (byLine ? fromLine : fromMoves)({ rules, seat, hand, scores }, position);
  if (table.over) fail("these moves end the hand, so there is no move to make");
  if (Math.max(...scores) >= rules.target) {
    const fix = "set the rules' target to that of your game";
    fail(`a score of ${Math.max(...scores)} has already won a match to ${rules.target}; ${fix}`);
  }
  if (table.mover !== seat) fail(`after these moves it is seat ${table.mover}'s turn, not seat ${seat}'s`);
  return inputsOf(table, hand, scores);
}

function fromMoves(known, { moves, opening_forced }) {
  moves = listed("moves", moves, '[[0, "6-6"], [1, "draw"]]');
  if (opening_forced != null) return replay(known, moves, flag("opening_forced", opening_forced));
  if (known.rules.lead === "highest") return replay(known, moves, true);
  if (sum(known.scores) > 0) return replay(known, moves, false);
  try {
    return replay(known, moves, true); // with no points yet, this is probably the first hand
  } catch {
    return replay(known, moves, false);
  }
}

function replay(known, moves, openingForced) {
  const { rules, seat, hand } = known;
  if (openingForced && !moves.length) {
    const fix = "list it as the first move or, if this seat may choose it, set opening_forced to false";
    fail(`moves is empty, but the rules lay the opening tile; ${fix}`);
  }
  const table = new Table(rules, openingForced, seat);
  const ends = []; // as the caller has them, which may be the mirror image of the table's
  const history = moves.map((entry, index) =>
    within(`move ${index + 1}`, () => {
      const [mover, move] = checkedMove(entry, table, ends, known);
      table.note(mover, move);
      return [mover, move];
    }),
  );
  const { size } = table.seats[seat];
  if (hand.length !== size) {
    const dealt = tilesEach(rules);
    fail(`hand has ${hand.length} tiles, but a deal of ${dealt} and these moves leave seat ${seat} with ${size}`);
  }
  // For each seat, the tiles that it may have held at some time in this hand.
  const seen = [...hand, ...table.line];
  const unseen = table.tiles.filter((tile) => !has(seen, tile));
  const candidates = table.seats.map(({ laid }, each) => [...laid, ...(each === seat ? hand : unseen)]);
  if (!someDealFits(table, candidates)) {
    fail(firstImpossibleMove(new Table(rules, openingForced, seat), history, candidates, known));
  }
  return table;
}

/** An entry of `moves`, as Table.note takes it. This also brings the caller's `ends` up to date. */
function checkedMove(entry, table, ends, { rules, seat, hand }) {
  if (!isPair(entry)) fail(`write a seat and its move, such as [1, "6-4"], not ${brief(entry)}`);
  const mover = wholeNumber("the seat", entry[0], 0, rules.players - 1);
  const word = typeof entry[1] === "string" && tidy(entry[1]).match(/^[.!]*(draw|pass)[.!]*$/)?.[1];
  const { tile, end } = word ? {} : readTile(entry[1], rules, 'a move; write a tile like "6-3", "draw" or "pass"');
  if (table.over) fail("the hand was already over; list only the moves of the hand in play");
  if (table.opening && mover !== table.mover) {
    fail(`it is seat ${table.mover}'s turn, not seat ${mover}'s; list every draw and pass`);
  }
  if (word) return [mover, checkedStuckMove(word, table)];

  const name = nameOf(tile);
  if (has(table.line, tile)) fail(`${name} is already on the line`);
  if (has(hand, tile)) fail(`${name} is also in hand, which is what seat ${seat} holds now`);
  if (!table.opening) {
    if (end) fail(`${name} opens the hand, so there is no end to name`);
    ends.push(...tile);
    return [mover, [Math.max(...tile), Math.min(...tile)]];
  }
  const side = sideFor(tile, end, ends);
  if (!table.seats[mover].couldBe(tile, table.opening)) {
    const lacked = name.split("-").find((number) => !table.seats[mover].couldHold[number]);
    if (lacked) fail(`seat ${mover} can't hold ${name}, since it was stuck when a ${lacked} was open`);
    fail(`seat ${mover} can't hold ${name}, which would have opened the hand; ${CHOSEN} at move 1`);
  }
  const matched = ends[side];
  ends[side] = sum(tile) - matched;
  return [mover, [matched, ends[side]]];
}

function checkedStuckMove(word, { opening, stuckMove, mover, drawable, rules }) {
  if (!opening) fail("a hand opens with a tile");
  if (word === stuckMove) return word;
  if (word === "pass") fail(`seat ${mover} passed with ${drawable} tile${drawable > 1 ? "s" : ""} left to draw`);
  if (drawable) fail(`seat ${mover} drew more tiles than the draw limit allows`);
  fail(`seat ${mover} drew, but ${rules.draw ? "no tile was left to draw" : "nobody draws in the Block game"}`);
}

/** Whether every seat's hand can be filled at once, each from its own candidates. It is a bipartite matching. */
function someDealFits({ seats, line, opening }, candidates) {
  const slots = seats.flatMap((seat, each) => {
    const tiles = candidates[each].filter((tile) => !has(line, tile));
    return range(seat.size).map((place) => tiles.filter((tile) => seat.couldBe(tile, opening) > place).map(nameOf));
  });
  const slotOf = new Map();
  const fill = (slot, tried) =>
    slot.some((name) => {
      if (tried.has(name)) return false;
      tried.add(name);
      return (!slotOf.has(name) || fill(slotOf.get(name), tried)) && slotOf.set(name, slot);
    });
  return slots.every((slot) => fill(slot, new Set()));
}

function firstImpossibleMove(table, history, candidates, { seat, hand }) {
  const index = history.findIndex(([mover, move]) => {
    table.note(mover, move);
    return !someDealFits(table, candidates);
  });
  const [mover, move] = history[index];
  if (index === 0) {
    const better = hand.filter((tile) => rankOf(tile) > rankOf(move)).map(nameOf).sort().pop();
    const cause = better ? `seat ${seat} holds ${better}` : "some seat was dealt a tile that comes before it";
    return `move 1: the rules wouldn't open with ${nameOf(move)}, since ${cause}; ${CHOSEN}`;
  }
  if (isPair(move)) return `move ${index + 1}: no deal gives seat ${mover} this tile, going by the hand and the moves`;
  const did = `${move === "draw" ? "drew" : "passed"} at ends ${table.ends.join(" and ")}`;
  return `move ${index + 1}: seat ${mover} ${did}, but it must have held a tile that fits`;
}

function fromLine({ rules, seat, hand }, { line, hand_sizes }) {
  const table = new Table(rules, false, seat);
  const tiles = readTiles("line", line, rules);
  const sizes = forEachSeat("hand_sizes", listed("hand_sizes", hand_sizes, "[5, 6]"), rules, 1, table.tiles.length);
  const both = tiles.find((tile) => has(hand, tile));
  if (both) fail(`${nameOf(both)} is both in hand and on the line`);
  if (hand.length !== sizes[seat]) {
    fail(`hand has ${hand.length} tiles, but hand_sizes gives seat ${seat} ${sizes[seat]}`);
  }
  const [dealt, seen] = [rules.players * tilesEach(rules), tiles.length + sum(sizes)];
  if (seen > table.tiles.length) {
    fail(`the line and hand_sizes add up to more than the set's ${table.tiles.length} tiles`);
  }
  if (seen < dealt || seen > dealt + table.drawable) {
    const hands = `${rules.players} hands of ${tilesEach(rules)}`;
    fail(`the line and hand_sizes add up to ${seen} tiles, which ${hands} can't come to in these rules`);
  }
  if (!tiles.length) return table;

  // The whole line is credited to the seat itself, so that the model reads nothing into it about the others.
  let end = tiles[0][tiles.length > 1 && !tiles[1].includes(tiles[0][1]) ? 1 : 0];
  for (const [place, tile] of tiles.entries()) {
    if (!tile.includes(end)) {
      const fix = "list the tiles as they lie, from one end to the other";
      fail(`line: ${nameOf(tile)} doesn't join on to ${nameOf(tiles[place - 1])}; ${fix}`);
    }
    table.note(seat, [end, sum(tile) - end]);
    end = sum(tile) - end;
  }
  table.seats.forEach((each, place) => each.holdAny(sizes[place]));
  return Object.assign(table, { mover: seat, over: false });
}

// Reading what was written.

const GAP = "[^\\p{L}\\p{N}_]"; // Python's \W; JavaScript's takes most alphabets for punctuation
const TILE = new RegExp(`^${GAP}*(\\d)(?:${GAP}|_)*(\\d)(?!\\d)(?:${GAP}*|(.*))$`, "u");
const END = new RegExp(`^${GAP}*(?:on|at|to)?${GAP}*(?:the)?${GAP}*(left|right|l|r|\\d)(?: end)?${GAP}*$`, "u");

const tidy = (text) => text.slice(0, MAX_TYPED).normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
const isPair = (value) => typeof value === "object" && value?.length === 2;

/** A tile such as "6-3", "3|6 left" or [6, 3]: its numbers as they were written, and any words after them. */
function readTile(written, rules, expected = 'a tile; write one like "6-3"') {
  const found = typeof written === "string" && tidy(written).match(TILE);
  if (!found && !isPair(written)) fail(`${brief(written)} isn't ${expected}`);
  const tile = Array.from(found ? found.slice(1, 3) : written, (number) =>
    wholeNumber("each number of a tile", /^\d$/.test(number) ? Number(number) : number, 0, 9),
  );
  if (Math.max(...tile) > rules.max_pip) fail(`a double-${rules.max_pip} set has no ${nameOf(tile)}`);
  return { tile, end: found?.[3] };
}

function readTiles(name, values, rules) {
  const tiles = [];
  for (const value of listed(name, values, '["6-3", "4-2"]')) {
    const { tile, end } = within(name, () => readTile(value, rules));
    if (end) fail(`${name}: ${brief(value)} has more than a tile; give each its own entry`);
    if (has(tiles, tile)) fail(`${name} has ${nameOf(tile)} twice`);
    tiles.push(tile);
  }
  return tiles;
}

/** LEFT or RIGHT: the end that the words name, or else the one that the tile's first number matches, if it can. */
function sideFor(tile, words, ends) {
  const fitting = [RIGHT, LEFT].filter((side) => tile.includes(ends[side]));
  if (!fitting.length) fail(`${nameOf(tile)} fits neither end: they show ${ends.join(" and ")}`);
  if (!words) return fitting.find((side) => ends[side] === tile[0]) ?? fitting[0];
  const side = { l: LEFT, r: RIGHT, [ends[LEFT]]: LEFT, [ends[RIGHT]]: RIGHT }[words.match(END)?.[1][0]];
  if (side === undefined) fail(`name an end: ${ends[LEFT]} (left) or ${ends[RIGHT]} (right)`);
  if (!fitting.includes(side)) fail(`${nameOf(tile)} doesn't fit the ${ends[side]}`);
  return side;
}

function readScores(written, rules) {
  let scores = written == null ? Array(rules.players).fill(0) : listed("scores", written, "[30, 12]");
  if (rules.teams && scores.length === 2) scores = [...scores, ...scores];
  forEachSeat("scores", scores, rules, 0, rules.target + MAX_POINTS);
  if (rules.teams && (scores[0] !== scores[2] || scores[1] !== scores[3])) {
    fail(`scores are ${brief(scores)}, but seats 0 and 2 share a score, and so do seats 1 and 3`);
  }
  return scores;
}

function forEachSeat(name, values, { players }, low, high) {
  if (values.length !== players) fail(`${name} needs a number for each of the ${players} seats, not ${brief(values)}`);
  return values.map((value) => wholeNumber(`each of ${name}`, value, low, high));
}

function listed(name, values, example) {
  if (typeof values === "string" || !values[Symbol.iterator]) {
    fail(`${name} must be a list such as ${example}, not ${brief(values)}`);
  }
  const entries = [...values];
  if (entries.length > MAX_ENTRIES) fail(`${name} has more than ${MAX_ENTRIES} entries; give only the hand in play`);
  return entries;
}

export function wholeNumber(name, value, low, high) {
  if (Number.isInteger(value) && low <= value && value <= high) return value;
  fail(`${name} must be a whole number from ${low} to ${high.toLocaleString("en")}, not ${brief(value)}`);
}

export function flag(name, value) {
  return typeof value === "boolean" ? value : fail(`${name} must be true or false, not ${brief(value)}`);
}

/** A value as it may be quoted in a message. */
export function brief(value) {
  return String(["number", "bigint"].includes(typeof value) ? value : JSON.stringify(value)).slice(0, MAX_TYPED);
}

export function fail(message) {
  throw new Error(message);
}

function within(place, read) {
  try {
    return read();
  } catch (error) {
    fail(`${place}: ${error.message}`);
  }
}
