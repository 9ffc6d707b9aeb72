// The coach's pages: a hint during a hand, and the costliest moves after it.

import { h } from "../dom.js";
import { drawTile, tileName } from "../tiles.js";
import { isYou, percent, signed } from "../words.js";

const moveName = ({ tile, kind }) => `${tileName(tile)}${kind === "lay" ? ` on the ${tile[0]}` : ""}`;

/** A seat's name in the colour of its plate. */
const who = (game, seat) => h(`span.named.side${game.rules.teams ? seat % 2 : seat}`, game.names[seat]);

const columns = () => h("p.columns", { "aria-hidden": true }, h("span", "Points this hand"), h("span", "Chance of match"));
const figures = ({ points, chance }) => [
  h("b.points", signed(points), h("span.unseen", " points this hand, ")),
  h("b.chance", `${(100 * chance).toFixed(1)}%`, h("span.unseen", " to win the match")),
];

/** Chooses between the position on the table, which is "", and the review of a finished hand. */
export function subjectPicker(game, reviewed, choose) {
  const hands = Array.from({ length: game.finished }, (_, hand) =>
    h("option", { value: hand, selected: hand === reviewed }, `Review of hand ${hand + 1}`));
  const onchange = ({ target }) => choose(target.value ? Number(target.value) : null);
  return hands.length > 0 &&
    h("label.picker", "About", h("select", { "data-key": "subject", onchange }, h("option", { value: "" }, "This position"), hands));
}

export function hintPage(game, { seat, moves, answer, reason, holdings }) {
  const rows = moves.map((move) =>
    h(`li${move.worse ? "" : ".best"}`,
      drawTile(move.tile), h("span.where", move.kind === "lay" ? `on the ${move.tile[0]}` : "lead"), figures(move)),
  );
  return [
    h("h2", isYou(game, seat) ? "Your move" : `${game.names[seat]} to move`),
    h("p.lede", answer),
    moves.length > 0 && [columns(), h("ol.values", rows), h("p.note", reason)],
    holdings.map((holding) => holdingSection(game, holding)),
  ];
}

function holdingSection(game, { seat, reasons, likely, numbers }) {
  const tiles = likely.map(({ tile, chance }) =>
    h("li", { "--share": chance }, drawTile(tile, { upright: true }), percent(chance)));
  const counts = numbers.map((expected, number) =>
    h("li", { "--share": Math.min(expected / Math.max(3, ...numbers), 1) },
      h("span.column"), h("b", number), h("span.unseen", ": "), expected < 1e-9 ? "none" : expected.toFixed(1)));
  return [
    h("h2", isYou(game, seat) ? "What you probably hold" : `What ${game.names[seat]} probably holds`),
    reasons.length
      ? h("ul.reasons", reasons.map((reason) => h("li", reason[0].toUpperCase() + reason.slice(1))))
      : h("p.note", "No draws or passes yet, so this goes by the tiles played."),
    h("ol.likely", { "aria-label": "Likeliest tiles" }, tiles),
    h("p.note", "Expected tiles with each number:"),
    h("ul.numbers", counts),
  ];
}

export function reviewPage(game, hand, { mistakes, losses }, revisit) {
  const cards = mistakes.map(({ step, number, seat, played, best, exact, unsure_gap }) =>
    h("li",
      h("p", h("b", who(game, seat), `, move ${number}${exact ? " (exact)" : ""}`),
        h("button", { "data-key": `show-${step}`, onclick: () => revisit(hand, step), "aria-label": `Show move ${number}` }, "Show")),
      columns(),
      [["Played", played], ["Better", best]].map(([label, move]) =>
        h(`p.${label.toLowerCase()}`, h("span.move", h("span.where", label), " ", moveName(move)), figures(move))),
      unsure_gap && h("p.note", `It looks worse by ${unsure_gap}, but the coach isn't sure.`)),
  );
  return [
    h("h2", `Review of hand ${hand + 1}`),
    losses.length
      ? losses.map(({ seat, summary }) => h("p.summary", !isYou(game, seat) && h("b", who(game, seat), ": "), summary))
      : h("p.summary", "Every move was forced."),
    cards.length > 0 && [
      h("h2", "The moves that cost most"),
      h("ol.mistakes", cards),
      h("p.note", "Judged on what the player could see. The chance of the match decides, or the points where they are exact."),
    ],
    losses.map((loss) => lossSection(game, loss)),
  ];
}

function lossSection(game, { seat, decisions, own, built_in }) {
  // A seat may go by the name of a built-in agent, whose own row must not pass for it.
  const others = Object.entries(built_in).map(([name, loss]) => [game.agents.includes(name) ? `${name} (built-in)` : name, loss]);
  const rows = [[game.names[seat], own, ".best"], ...others].sort((a, b) => a[1] - b[1]);
  return [
    h("h2", "Points lost a decision: ", who(game, seat)),
    h("ol.values.losses", rows.map(([name, loss, mark = ""]) => h(`li${mark}`, h("span", name), h("b", loss.toFixed(1))))),
    h("p.note", `The others show what built-in agents would have lost in the same ${decisions > 1 ? `${decisions} positions` : "position"}.`),
  ];
}
