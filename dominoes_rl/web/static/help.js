// How to play, under the rules of the game on the table.

import { byId, fill, h } from "./dom.js";
import { plural, rulesInWords } from "./words.js";

export function showHelp(rules) {
  fill(byId("help-rules"), rules && [h("p.note", rulesInWords(rules)), h("ol", steps(rules).map((step) => h("li", step)))]);
  byId("help").showModal();
  byId("help").scrollTop = 0;
}

function steps({ draw, reserve, lead, teams, target, players, max_pip, tiles_each, blocked_scoring }) {
  const boneyard = ((max_pip + 1) * (max_pip + 2)) / 2 - players * tiles_each;
  const opening = "highest double is laid automatically, or the tile with most dots if nobody has one.";
  const limit = reserve ? `only ${plural(reserve, "tile")} ${reserve === 1 ? "is" : "are"} left` : "it is empty";
  const lessOwn = blocked_scoring === "total" && players > 2 && !teams;
  return [
    `Each player is dealt ${tiles_each} tiles. ` +
      (lead === "winner" ? `In the first hand the ${opening} After that, the last hand's winner leads.` : `The ${opening}`),
    "On your turn, lay a tile that shows the number at either end of the line. Those that fit have a gold edge.",
    draw && boneyard > reserve
      ? `If nothing fits, draw from the boneyard until a tile does. When ${limit}, pass.`
      : "If nothing fits, pass.",
    teams
      ? "Every second seat is your partner. The first to lay their last tile scores the dots in the opposing hands."
      : "The first to lay their last tile scores the dots that the others still hold.",
    `If nobody can play, the ${teams ? "team" : "hand"} with the fewest dots scores ` +
      (lessOwn ? "all other hands, less its own." : "the difference."),
    `The first ${teams ? "team " : ""}to reach ${plural(target, "point")} wins the match.`,
  ];
}
