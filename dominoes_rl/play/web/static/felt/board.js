// The line of play and its open ends, zoomed to fit the felt.

import { byId, fill, h } from "../dom.js";
import { bounds, layOut } from "./layout.js";
import { drawTile, tileKey, tileName } from "../tiles.js";

const LARGEST_HALF = 58; // pixels
const RING = 22; // pixels across, at least, so that an end's number can be read
const REACHES = [3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5, 10.5, 11.5, 12.5, 13.5, 15.5, 18.5, 22.5, 30.5, 110.5];
const WORTH_REARRANGING = 1.2; // how much larger the tiles must get
let reach = null;
const laid = new Map(); // elements by tile, kept so that they glide when the view zooms

/**
 * `choices` maps "left" and "right" to what a click on that end does. `from` is where a new tile was.
 * Each of the `marks` is a move, whose `word` and tile are shown at its end.
 */
export function drawBoard(frame, choices, from, marks) {
  const keys = frame.line.map(tileKey);
  for (const [key, element] of laid) {
    if (keys.includes(key) && element.dataset.name === tileName(frame.line[keys.indexOf(key)])) continue;
    element.remove();
    laid.delete(key);
  }
  byId("line").ariaLabel = keys.length
    ? `The line, from the left end: ${frame.line.map(tileName).join(", ")}`
    : "No tile has been laid";
  if (!keys.length) return fill(byId("ends"));

  const board = byId("board").getBoundingClientRect();
  const isCramped = board.height < 1.5 * RING; // a small screen may give all its room to a result
  byId("board").classList.toggle("cramped", isCramped);
  if (isCramped) return;
  const { places, ends, box, half } = arrange(frame, board);
  const pixels = ({ x, y }) => [(x - box.x) * half, (y - box.y) * half];
  const transform = ([x, y], angle) => `translate(${x}px, ${y}px) rotate(${angle}deg) scale(${half / 50})`;
  const latest = frame.events.findLast((event) => event.tile);

  frame.line.forEach((tile, index) => {
    const isNew = !laid.has(keys[index]);
    if (isNew) laid.set(keys[index], h("div.laid", { "data-name": tileName(tile) }, drawTile(tile)));
    const element = laid.get(keys[index]);
    const isLatest = keys[index] === tileKey(latest.tile);
    element.classList.toggle("latest", isLatest);
    element.style.transform = transform(pixels(places[index]), places[index].angle);
    if (!isNew) return;
    byId("line").append(element);
    if (isLatest && from && !matchMedia("(prefers-reduced-motion)").matches) {
      const start = [from.x + from.width / 2 - board.x - board.width / 2,
                     from.y + from.height / 2 - board.y - board.height / 2];
      const flight = [transform(start, 90), element.style.transform];
      element.animate({ transform: flight }, { duration: 380, easing: "cubic-bezier(.2, .7, .3, 1)" });
    }
  });

  const markers = ["left", "right"].map((side, index) => {
    const { outward, ...spot } = ends[index];
    const clear = Math.max(RING / half - 1, 0) / 2; // a ring that is larger than its spot moves off the tile
    const [x, y] = pixels({ x: spot.x + clear * outward.x, y: spot.y + clear * outward.y });
    const number = frame.ends[index];
    const where = { "--x": `${x}px`, "--y": `${y}px`, "--size": `${Math.max(half * 0.74, RING)}px` };
    if (choices[side]) return h("button.end", { ...where, "aria-label": `On the ${number}`, onclick: choices[side] }, number);
    const here = marks.filter(({ end }) => end === side);
    const words = ({ word, tile }) => `${word} ${tileName(tile)}`;
    // The tags grow toward the middle of the felt, so that they stay on it.
    const tags = h(`span.tags.${x < 0 ? "rightward" : "leftward"}`, here.map((mark) => h(`span.${mark.word}`, words(mark))));
    const label = [`Open end: ${number}`, ...here.map(words)].join(", ");
    return h("span.end", { ...where, role: "img", "aria-label": label }, number, here.length > 0 && tags);
  });
  fill(byId("ends"), markers);
}

/** The largest half-tile at which `span` of them fit the room, with a whole ring beside or beyond them. */
function halfToFit(room, span) {
  return Math.min(room / (span + 0.6), (room - RING) / (span - 1), span > 2 ? (room - 2 * RING) / (span - 2) : Infinity);
}

/** Rows keep their length through a hand, unless another length would make the tiles much larger. */
function arrange(frame, board) {
  const fit = (reach) => {
    const { places, ends } = layOut(frame.line, frame.opening, reach);
    const box = bounds([...places, ...ends]);
    const half = Math.min(LARGEST_HALF, halfToFit(board.width, box.width), halfToFit(board.height, box.height));
    return { reach, places, ends, box, half };
  };
  if (!reach || frame.line.length === 1) reach = Math.round(6 * Math.sqrt(board.width / board.height)) - 0.5;
  const kept = fit(reach);
  const best = REACHES.map(fit).reduce((a, b) => (b.half >= a.half ? b : a));
  if (best.half < WORTH_REARRANGING * kept.half) return kept;
  reach = best.reach;
  return best;
}
