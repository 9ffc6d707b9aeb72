// The coach's pages: a hint during a hand, and the costliest moves after it.

import { h } from "../dom.js";
import { drawTile, tileName } from "../tiles.js";
import { isYou, percent, signed } from "../words.js";

const moveName = ({ tile, kind }) => `${tileName(tile)}${kind === "lay" ? ` on the ${tile[0]}` : ""}`;

/** Chooses between the position on the table, which is "", and the review of a finished hand. */
export function subjectPicker(game, reviewed, choose) {
  const hands = Array.from({ length: game.finished }, (_, hand) =>
    h("option", { value: hand, selected: hand === reviewed }, `Review of hand ${hand + 1}`));
  const onchange = ({ target }) => choose(target.value ? Number(target.value) : null);
  return hands.length > 0 &&
    h("label.picker", "About", h("select", { "data-key": "subject", onchange }, h("option", { value: "" }, "This position"), hands));
}

export function hintPage(game, { seat, moves, exact, holdings }) {
  const widest = Math.max(1, ...moves.map((move) => Math.abs(move.value)));
  const rows = moves.map((move) =>
    h(`li${move.worse ? "" : ".best"}`,
      drawTile(move.tile),
      h("span.where", move.kind === "lay" ? `on the ${move.tile[0]}` : "lead"),
      h(`span.swing${move.value < 0 ? ".loss" : ""}`, { "--share": Math.abs(move.value) / widest }),
      h("b", signed(move.value))),
  );
  const lede = moves.length > 1 ? `Best: ${moveName(moves[0])}.` : moves.length ? "Only one move." : "Nothing fits.";
  return [
    h("h2", isYou(game, seat) ? "Your move" : `${game.names[seat]} to move`),
    h("p.lede", lede),
    moves.length > 0 && [
      h("ol.values", rows),
      h("p.note", exact
        ? "Exact: both hands are known, and these are the net points under best play."
        : "Estimates of the net points from this hand, allowing for the match score."),
      moves.filter((move) => !move.worse).length > 1 &&
        h("p.note", exact ? "The marked moves are equally good." : "The marked moves are too close to tell apart."),
    ],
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
    h("h2", `What ${game.names[seat]} probably ${isYou(game, seat) ? "hold" : "holds"}`),
    reasons.length
      ? h("ul.reasons", reasons.map((reason) => h("li", reason[0].toUpperCase() + reason.slice(1))))
      : h("p.note", "No draws or passes yet, so this goes by the tiles played."),
    h("ol.likely", { "aria-label": "Likeliest tiles" }, tiles),
    h("p.note", "Expected tiles with each number:"),
    h("ul.numbers", counts),
  ];
}

export function reviewPage(game, hand, { choices, mistakes, losses }, revisit) {
  const cards = mistakes.map(({ step, number, seat, played, best, cost, exact }) =>
    h("li",
      h("p", h("b.cost", `−${cost.toFixed(1)}`), h("span", `${game.names[seat]}, move ${number}${exact ? " (exact)" : ""}`),
        h("button", { onclick: () => revisit(hand, step), "aria-label": `Show move ${number}` }, "Show")),
      [["Played", played], ["Better", best]].map(([label, move]) =>
        h("p", h("span.where", label), drawTile(move.tile, { label: null }), moveName(move)))),
  );
  return [
    h("h2", `The moves that cost most in hand ${hand + 1}`),
    cards.length
      ? [h("ol.mistakes", cards),
         h("p.note", "Points given away, judged on what the player could see. Those not marked exact are estimates.")]
      : h("p.lede", choices ? "Well played: the coach found no clear mistake." : "Every move was forced."),
    losses.map((loss) => lossSection(game, loss)),
  ];
}

function lossSection(game, { seat, decisions, own, built_in }) {
  const rows = [[game.names[seat], own, ".best"], ...Object.entries(built_in)].sort((a, b) => a[1] - b[1]);
  return [
    h("h2", `Points lost a decision: ${game.names[seat]}`),
    h("ol.values.losses", rows.map(([name, loss, mark = ""]) => h(`li${mark}`, h("span", name), h("b", loss.toFixed(1))))),
    h("p.note", `The others show what built-in agents would have lost in the same ${decisions > 1 ? `${decisions} positions` : "position"}.`),
  ];
}
