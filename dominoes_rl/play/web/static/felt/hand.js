// The tiles at the near side of the table, as large as the room allows.

import { byId, fill, h } from "../dom.js";
import { drawTile, tileKey } from "../tiles.js";
import { signed } from "../words.js";

const WIDTH = { least: 40, most: 62, inReplay: 44 }; // pixels, for a hand that has room
const GAP = 0.1; // of a tile's width
const ROW_GAP = 10; // pixels

/** `fits(key)` counts a tile's moves, and is null when the player may not move. */
export function drawHand({ game, frame, drawn }, { fits, lifted, advice, pick }) {
  const tiles = frame.seats[0].tiles.map((tile) => {
    const key = tileKey(tile);
    const moves = fits?.(key) ?? 0;
    const rated = advice.find((move) => move.tile && tileKey(move.tile) === key); // the best comes first
    const words = [key, drawn.includes(key) && "just drawn", moves === 2 ? "fits both ends" : moves && "fits"];
    const button = h(
      "button",
      {
        "data-key": key,
        "aria-label": words.filter(Boolean).join(", "),
        "aria-disabled": !moves,
        "aria-expanded": moves === 2 && String(key === lifted),
        tabindex: !moves && -1,
        onclick: () => pick(key),
      },
      drawTile(tile, { upright: true, label: null }),
      moves > 0 && rated && h(`span.value${rated === advice[0] ? ".best" : ""}`, signed(rated.value)),
    );
    const states = { fits: moves, idle: fits && !moves, lifted: key === lifted, drawn: drawn.includes(key) };
    for (const [name, applies] of Object.entries(states)) button.classList.toggle(name, Boolean(applies));
    return button;
  });
  fill(byId("hand"), tiles).ariaLabel = game.mode === "play" ? "Your tiles" : `Tiles of ${game.names[0]}`;
  fitHand();
}

/** Uses whichever number of rows gives the widest tiles, and leaves the line most of the table. */
export function fitHand() {
  const hand = byId("hand");
  const { clientHeight: height, classList } = byId("table");
  const inReplay = classList.contains("replaying");
  const usual = Math.min(Math.max(height / 12, WIDTH.least), inReplay ? WIDTH.inReplay : WIDTH.most);
  const room = inReplay ? 0.24 * height : Math.max(0.32 * height, 2 * usual + ROW_GAP);
  const count = Math.max(hand.childElementCount, 7); // so that tiles keep their size as they are laid
  const widths = [1, 2, 3, 4].map((rows) => {
    const columns = Math.ceil(count / rows);
    return Math.min(usual, (hand.clientWidth - 1) / (columns + GAP * (columns - 1)), (room / rows - ROW_GAP) / 2);
  });
  // A second row costs the line room, so it has to be worth it.
  const width = widths.reduce((best, other) => (best < WIDTH.least && other > 1.1 * best ? other : best));
  hand.style.setProperty("--tile", `${width}px`);
  hand.style.setProperty("--gap", `${ROW_GAP}px ${GAP * width}px`);
  hand.classList.toggle("crowded", width < WIDTH.least);
}
