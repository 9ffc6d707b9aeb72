// A domino, with its pips.

import { svg } from "./dom.js";

// The places on a half:  0 1 2
//                        3 4 5
//                        6 7 8
const PIPS = ["", "4", "26", "246", "0268", "02468", "012678", "0124678", "01235678", "012345678"];

export const tileName = ([a, b]) => `${a}-${b}`;
export const tileKey = ([a, b]) => tileName(a >= b ? [a, b] : [b, a]);

/** The first number is on the left, or on top when the tile stands upright. */
export function drawTile(tile, { upright = false, label = tileName(tile) } = {}) {
  const pips = tile.flatMap((number, half) =>
    [...PIPS[number]].map((place) =>
      svg("circle", {
        class: `pip n${number}`,
        cx: 100 * half + 26 + 24 * (place % 3),
        cy: 26 + 24 * Math.floor(place / 3),
        r: 9.5,
      }),
    ),
  );
  return svg(
    "svg",
    {
      class: `tile ${upright ? "upright" : "flat"}`,
      viewBox: upright ? "0 0 100 200" : "0 0 200 100",
      ...(label ? { role: "img", "aria-label": label } : { "aria-hidden": true }),
    },
    svg(
      "g",
      upright ? { transform: "translate(100 0) rotate(90)" } : {},
      svg("rect", { class: "edge", x: 1, y: 1, width: 198, height: 98, rx: 13 }),
      svg("rect", { class: "face", x: 4, y: 4, width: 192, height: 92, rx: 11 }),
      svg("rect", { class: "bar", x: 98.5, y: 13, width: 3, height: 74, rx: 1.5 }),
      svg("circle", { class: "pin", cx: 100, cy: 50, r: 4.5 }),
      pips,
    ),
  );
}
