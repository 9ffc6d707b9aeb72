// The end of a hand: every hand, and how the score adds up.

import { byId, fill, h } from "../dom.js";
import { drawTile } from "../tiles.js";
import { atEnds, headline, plural } from "../words.js";

export function drawResult(game, frame, buttons) {
  const { result } = frame;
  byId("result").hidden = !result;
  byId("table").classList.toggle("ended", Boolean(result));
  if (!result) return fill(byId("result"));

  const rows = frame.seats.map(({ tiles, score }, seat) => {
    const gain = result.gains[seat];
    return h(
      "tr",
      { class: gain !== null && "winner" },
      h("th", { scope: "row", title: game.agents[seat] }, game.names[seat]),
      h("td.left", tiles.length ? tiles.map((tile) => drawTile(tile)) : h("i", "went out")),
      h("td", result.dots[seat]),
      h("td", gain !== null && h("small", `${score - gain} + ${gain} = `), h("b", score)),
    );
  });
  // A small screen may have no room for the line, so the result shows how it ended too.
  const how = result.blocked
    ? `Nobody can play ${atEnds(frame.ends)}`
    : [`${game.names[result.winner]} went out with `, drawTile(frame.events.findLast(({ tile }) => tile).tile)];
  const heads = ["Player", "Tiles left", "Dots", "Score"].map((text) => h("th", { scope: "col" }, text));
  fill(
    byId("result"),
    h("div.verdict",
      h("h2", headline(game, result)),
      h("p", how, `. ${result.rule}`),
      result.winner !== null &&
        h("p.sum", result.sum && `${result.sum} = `, h("b", plural(result.points, "point"))),
      h("div.actions", buttons)),
    h("div.tally", h("table", h("thead", h("tr", heads)), h("tbody", rows))),
  ).classList.toggle("final", result.champion !== null);
}
