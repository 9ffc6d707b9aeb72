// One position on the felt, and the player's choice of a move in it.

import { drawBoard } from "./board.js";
import { byId, fill, h, keepingFocus } from "./dom.js";
import { drawResult } from "./result.js";
import { drawSeats } from "./seats.js";
import { drawTile, tileKey } from "./tiles.js";
import { latestNews, signed } from "./words.js";

let scene = null;
let lifted = null; // the tile that fits both ends, while the player picks one
let advice = [];

/** `play(action)` is given when the player may move. `buttons` go under a result. */
export function show(game, frame, { play, hint, buttons = [], animate = false } = {}) {
  const event = frame.events.at(-1);
  const from = animate && event?.tile && whereFrom(event);
  const isNext = scene?.frame.hand === frame.hand && scene.frame.step === frame.step - 1;
  const before = isNext && scene.frame.seats[0].tiles.map(tileKey);
  const drawn = before && frame.seats[0].tiles.map(tileKey).find((key) => !before.includes(key));
  scene = { game, frame, play, hint, buttons, drawn: scene?.frame === frame ? scene.drawn : drawn };
  lifted = null;
  advice = [];
  draw(from);
}

/** Put the coach's values on the tiles. */
export function advise(moves) {
  advice = moves;
  if (scene) keepingFocus(drawHand);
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

export const chooseStuckMove = () => byId("stuck")?.click();

/** Move the focus along the tiles that fit, or between the two ends. */
export function moveFocus(step) {
  const choices = [...document.querySelectorAll(lifted ? "#prompt .choice" : "#hand .fits, #stuck")];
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
    drawHand();
    drawPrompt();
    drawResult(game, frame, buttons);
  });
  drawLine(from);
}

function drawLine(from) {
  const choices = movesOf(lifted).map((move) => [move.end, () => scene.play(move.action)]);
  drawBoard(scene.frame, Object.fromEntries(choices), from);
}

function drawHand() {
  const { game, frame, play, drawn } = scene;
  const tiles = frame.seats[0].tiles.map((tile) => {
    const key = tileKey(tile);
    const fits = movesOf(key).length;
    const rated = advice.find((move) => move.tile && tileKey(move.tile) === key); // the best comes first
    const words = [key, key === drawn && "just drawn", fits === 2 ? "fits both ends" : fits && "fits"];
    const button = h(
      "button",
      {
        "data-key": key,
        "aria-label": words.filter(Boolean).join(", "),
        "aria-disabled": !fits,
        "aria-expanded": fits === 2 && String(key === lifted),
        tabindex: !fits && -1,
        onclick: () => pick(key),
      },
      drawTile(tile, { upright: true, label: null }),
      fits > 0 && rated && h(`span.value${rated === advice[0] ? ".best" : ""}`, signed(rated.value)),
    );
    const states = { fits, idle: play && !fits, lifted: key === lifted, drawn: key === drawn };
    for (const [name, applies] of Object.entries(states)) button.classList.toggle(name, Boolean(applies));
    return button;
  });
  const hand = fill(byId("hand"), tiles);
  hand.ariaLabel = game.mode === "play" ? "Your tiles" : `Tiles of ${game.names[0]}`;
  hand.style.setProperty("--columns", Math.max(7, tiles.length > 10 ? Math.ceil(tiles.length / 2) : tiles.length));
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
    const attributes = { id: "stuck", "data-key": "stuck", onclick: () => play(first.action) };
    return say("Nothing fits.", h("button.primary", attributes, first.kind === "draw" ? "Draw a tile" : "Pass"));
  }
  say(
    frame.line.length ? [h("span.news", latestNews(game, frame)), " Your turn."] : "Your lead: play any tile.",
    h("button", { id: "hint", "data-key": "hint", onclick: hint }, "Hint"),
  );
}

new ResizeObserver(() => scene && drawLine()).observe(byId("board"));
