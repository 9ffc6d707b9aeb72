// One position on the felt, and the player's choice of a move in it.

import { byId, fill, h, keepingFocus } from "../dom.js";
import { actsOnce } from "../presses.js";
import { tileKey } from "../tiles.js";
import { latestNews } from "../words.js";
import { drawBoard } from "./board.js";
import { drawHand, fitHand } from "./hand.js";
import { drawResult } from "./result.js";
import { drawSeats } from "./seats.js";

let scene = null;
let lifted = null; // the tile that fits both ends, while the player picks one
let advice = [];
let marks = []; // moves whose ends are picked out, each with a `word`

/** `play(action)` is given when the player may move. `buttons` go under a result. */
export function show(game, frame, { play, hint, buttons = [], animate = false } = {}) {
  const event = frame.events.at(-1);
  const from = animate && event?.tile && whereFrom(event);
  scene = { game, frame, play, hint, buttons, drawn: justDrawn(game, frame) };
  lifted = null;
  advice = [];
  marks = [];
  draw(from);
}

/** The tiles that the near seat has drawn since the position on show. */
function justDrawn(game, frame) {
  const event = frame.events.at(-1);
  if (scene?.game.id !== game.id || scene.frame.hand !== frame.hand) return [];
  if (scene.frame.step === frame.step) return scene.drawn;
  if (scene.frame.step > frame.step || event?.kind !== "draw" || event.seat !== 0) return [];
  const before = scene.frame.seats[0].tiles.map(tileKey);
  return frame.seats[0].tiles.map(tileKey).filter((key) => !before.includes(key));
}

/** On a small screen the side panel lies below the table, and the player may have scrolled to it. */
export const revealTable = () => scrollTo({ top: 0 });

/** Put the coach's values on the tiles. */
export function advise(moves) {
  advice = moves;
  if (scene) keepingFocus(drawTiles);
}

export function markEnds(moves) {
  if (!moves.length && !marks.length) return;
  marks = moves;
  drawLine();
}

export function putDown() {
  const key = lifted;
  if (!key) return;
  lifted = null;
  draw();
  byId("hand").querySelector(`[data-key="${key}"]`).focus();
}

/** Answer "which end?" with the number that it shows. */
export function chooseEnd(number) {
  const move = movesOf(lifted).find(({ tile }) => tile[0] === number);
  if (move) scene.play(move.action);
}

export const chooseStuckMove = () => byId("stuck") && actsOnce() && byId("stuck").click();

/** Move the focus along the tiles that fit, or between the two ends. */
export function moveFocus(step) {
  const choices = [...document.querySelectorAll(lifted ? "#prompt .choice" : "#hand .fits, #stuck, #draw-one")];
  const at = choices.indexOf(document.activeElement);
  choices.at(at < 0 ? Math.min(step, 0) : (at + step) % choices.length)?.focus();
}

function whereFrom({ seat, tile }) {
  const source = seat ? `[data-seat="${seat}"] .held` : `#hand [data-key="${tileKey(tile)}"]`;
  return document.querySelector(source)?.getBoundingClientRect();
}

const movesOf = (key) => (scene?.play ? scene.frame.moves : []).filter((m) => m.tile && tileKey(m.tile) === key);

function pick(key) {
  const moves = movesOf(key);
  if (moves.length === 1) scene.play(moves[0].action);
  if (moves.length < 2) return;
  if (lifted === key) return putDown();
  lifted = key;
  draw();
  byId("prompt").querySelector(".choice").focus({ preventScroll: true });
}

function draw(from) {
  const { game, frame, buttons } = scene;
  keepingFocus(() => {
    drawSeats(game, frame);
    drawResult(game, frame, buttons);
    drawTiles();
    drawPrompt();
  });
  drawLine(from);
}

function drawLine(from) {
  const choices = movesOf(lifted).map((move) => [move.end, () => scene.play(move.action)]);
  drawBoard(scene.frame, Object.fromEntries(choices), from, marks);
}

function drawTiles() {
  drawHand(scene, { fits: scene.play && ((key) => movesOf(key).length), lifted, advice, pick });
}

function drawPrompt() {
  const { game, frame, play, hint } = scene;
  const say = (text, ...buttons) => fill(byId("prompt"), h("p", text), buttons);
  if (!play) return say(latestNews(game, frame) || `${game.names[frame.to_move]} to lead.`);
  if (lifted) {
    const ends = movesOf(lifted).sort((a, b) => a.end.localeCompare(b.end));
    return say(
      "Which end?",
      ends.map(({ action, tile }) =>
        h("button.primary.choice", { onclick: () => play(action) }, `On the ${tile[0]}`)),
      h("button", { onclick: putDown }, "Cancel"),
    );
  }
  const [first] = frame.moves;
  if (!first.tile) {
    const button = (id, text, more) =>
      h(`button${id === "stuck" ? ".primary" : ""}`,
        { id, "data-key": id, "data-repeats": id === "draw-one", onclick: () => play(first.action, more) }, text);
    const limit = game.rules.draw_limit;
    if (first.kind === "pass") return say("Nothing fits.", button("stuck", "Pass"));
    if (limit === 1) return say("Nothing fits.", button("stuck", "Draw a tile"));
    const keepDrawing = button("stuck", limit ? `Draw up to ${limit}` : "Draw until one does", { keep_drawing: true });
    return say("Nothing fits.", keepDrawing, button("draw-one", "Draw a tile"));
  }
  say(
    frame.line.length ? [h("span.news", latestNews(game, frame)), " Your turn."] : "Your lead: play any tile.",
    h("button", { id: "hint", "data-key": "hint", onclick: hint }, "Hint"),
  );
}

new ResizeObserver(fitHand).observe(byId("felt"));
new ResizeObserver(() => scene && drawLine()).observe(byId("board"));
