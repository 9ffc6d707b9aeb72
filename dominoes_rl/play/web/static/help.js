// How to play, under the rules of the game on the table.

import { byId, fill, h } from "./dom.js";
import { plural, rulesInWords } from "./words.js";

export function showHelp(rules) {
  fill(byId("help-rules"), rules && [h("p.note", rulesInWords(rules)), h("ol", steps(rules).map((step) => h("li", step)))]);
  byId("help").showModal();
  byId("help").scrollTop = 0;
}

function steps(rules) {
  const { lead, teams, target, tiles_each, count, capicua } = rules;
  const opening = "highest double is laid automatically, or the tile with most dots if nobody has one.";
  const later = { winner: "the last hand's winner leads", rotate: "the lead passes round the table" }[lead];
  const hands = count === "all" ? "every hand, their partner's too" : "the opposing hands";
  return [
    `Each player is dealt ${plural(tiles_each, "tile")}. ` +
      (later ? `In the first hand the ${opening} After that, ${later}.` : `The ${opening}`),
    "On your turn, lay a tile that shows the number at either end of the line. Those that fit have a gold edge.",
    whenStuck(rules),
    (teams
      ? `Every second seat is your partner. The first to lay their last tile scores the dots in ${hands}.`
      : "The first to lay their last tile scores the dots that the others still hold.") +
      (capicua ? ` If that tile shows two different ends of the line, it is a capicúa and adds ${capicua}.` : ""),
    `If nobody can play, the ${teams ? "team" : "hand"} with the fewest dots scores ${prizeOfBlock(rules)}.`,
    `The first ${teams ? "team " : ""}to reach ${plural(target, "point")} wins the match.`,
  ];
}

function whenStuck({ draw, reserve, draw_limit, players, max_pip, tiles_each }) {
  const boneyard = ((max_pip + 1) * (max_pip + 2)) / 2 - players * tiles_each;
  if (!draw || boneyard <= reserve) return "If nothing fits, pass.";
  const spent = reserve ? `only ${plural(reserve, "tile")} ${reserve === 1 ? "is" : "are"} left` : "it is empty";
  if (draw_limit === null) return `If nothing fits, draw from the boneyard until a tile does. When ${spent}, pass.`;
  const tiles = draw_limit === 1 ? "one tile" : `up to ${draw_limit} tiles`;
  return `If nothing fits, draw ${tiles} from the boneyard, and pass if still nothing fits. When ${spent}, just pass.`;
}

function prizeOfBlock({ count, blocked_scoring, players, teams }) {
  if (count === "all") return "the dots in every hand, its own too";
  if (blocked_scoring === "opponents") return "all the dots that its opponents hold";
  return blocked_scoring === "total" && players > 2 && !teams ? "all other hands, less its own" : "the difference";
}
