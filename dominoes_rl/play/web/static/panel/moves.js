// The list of this hand's moves, numbered as a review cites them.

import { h } from "../dom.js";
import { drawTile } from "../tiles.js";
import { deed, grouped } from "../words.js";

/** `review(hand)` opens the coach's review of a finished hand. */
export function movesPage({ game, frame }, review) {
  const items = grouped(frame.events).map((event) =>
    h(`li.${event.kind}.side${game.rules.teams ? event.seat % 2 : event.seat}`,
      h("span.number", event.number, event.count > 1 && `–${event.number + event.count - 1}`),
      h("span.deed", h("b", game.names[event.seat]), ` ${deed(event)} `), event.tile && drawTile(event.tile)),
  );
  const before = frame.hand - 1;
  return [
    h("div.heading", h("h2", `Hand ${frame.hand + 1}`),
      before >= 0 && h("button", { "data-key": "review", onclick: () => review(before) }, `Review hand ${before + 1}`)),
    h("ol.log", { reversed: true }, items.reverse()),
  ];
}
