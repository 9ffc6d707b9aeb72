// The players around the table, and the boneyard.

import { byId, fill, h } from "../dom.js";
import { drawTile } from "../tiles.js";
import { atEnds, grouped, plural } from "../words.js";

export function drawSeats(game, frame) {
  const seats = frame.seats.map((_, seat) => seat);
  const rivals = seats.slice(1).map((seat) =>
    h("div.rival", { role: "group", "aria-label": game.names[seat], "data-seat": seat },
      plate(game, frame, seat), heldTiles(frame.seats[seat]), remark(frame, seat)),
  );
  fill(byId("rivals"), rivals).dataset.count = rivals.length;
  byId("rivals").classList.toggle("several", rivals.length > 1);
  fill(byId("me"), plate(game, frame, 0));

  const note = !game.rules.draw ? "not drawn" : game.rules.reserve ? `${game.rules.reserve} not drawn` : "";
  fill(
    byId("boneyard"),
    h("div.pile", Array.from({ length: frame.boneyard }, () => h("span.back"))),
    h("p", "Boneyard ", h("b", frame.boneyard), frame.boneyard > 0 && note && h("small", note)),
  );
}

function plate(game, frame, seat) {
  const { score } = frame.seats[seat];
  const { target, teams } = game.rules;
  const isPartner = game.mode === "play" && teams && seat === 2;
  return h(
    `div.plate.side${teams ? seat % 2 : seat}`,
    { "aria-current": seat === frame.to_move, "--share": Math.min(score / target, 1) },
    h("div.name",
      h("b.who", { title: game.agents[seat] }, h("bdi", game.names[seat])),
      isPartner && h("small.partner", "partner")),
    h("small.count", plural(frame.seats[seat].size, "tile")),
    h("span.score", h("span.unseen", "score "), h("b", score), h("small", `of ${target}`)),
  );
}

/** Face down, but for the tiles that the server has shown. */
function heldTiles({ size, tiles }) {
  const backs = Array.from({ length: size - tiles.length }, () => h("span.back"));
  return h("div.held", { "--count": size }, tiles.map((tile) => drawTile(tile, { upright: true })), backs);
}

/** A draw or a pass stays on show until that seat's next turn. */
function remark(frame, seat) {
  const events = grouped(frame.events);
  let latest = events.findLastIndex((event) => event.seat === seat);
  if (events[latest - 1]?.kind === "draw" && events[latest - 1].seat === seat && events[latest].tile) latest -= 1;
  const event = events[latest];
  if (!event || event.tile || frame.result) return h("p.remark");
  const what = event.kind === "draw" ? `Drew ${event.count}` : "Passed";
  return h("p.remark", h("span", `${what} ${atEnds(event.ends)}`));
}
