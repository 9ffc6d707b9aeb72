// What an agent is given in this position, and what it gives back.

import { h } from "../dom.js";
import { percent } from "../words.js";

export function teachingPage(game, lesson, choosePolicy) {
  const { seat, parts, policies, policy } = lesson;
  const options = policies.map((name) => h("option", { value: name, selected: name === policy }, name));
  return [
    h("h2", "Mask and action probabilities"),
    h("label.picker", "Policy",
      h("select", { "data-key": "policy", onchange: (event) => choosePolicy(event.target.value) }, options)),
    policy.endsWith("@1") && h("p.note", "The network's own softmax. Without @1, it always takes the likeliest move."),
    actionGrid(game, lesson),
    h("p.note", lesson.mask.includes(1)
      ? `Lit cells are 1 in the mask. Action ${game.rules.max_pip + 1} × matched + opened is in the corner.`
      : "Nobody is to move, so the mask is all zeros."),
    h("h2", "Observation"),
    h("p.note", `${parts.at(-1).stop} numbers, as seat ${seat} (${game.names[seat]}) sees the table. ` +
      "Where a slice has a row for each seat, the observer comes first."),
    parts.map(slice),
  ];
}

function actionGrid(game, { mask, probabilities }) {
  const numbers = Array.from({ length: game.rules.max_pip + 1 }, (_, number) => number);
  const size = numbers.length;
  const isNarrow = size > 7; // a cell then has no room for a percent sign
  const share = (chance) => percent(chance).replace("%", isNarrow ? "" : "%");
  const cell = (action, name, colspan) => {
    const chance = probabilities[action];
    return h(
      mask[action] ? "td.legal" : "td",
      { colspan, "--share": chance },
      h("small", action, name && ` ${name}`),
      mask[action] ? h("b", chance === undefined ? "1" : share(chance)) : h("span.unseen", " masked"),
    );
  };
  return h(
    "table.mask",
    h("caption", "Rows: number matched. Columns: number opened.", isNarrow && " Probabilities are in percent."),
    h("tr", h("td.corner"), numbers.map((opened) => h("th", { scope: "col" }, opened))),
    numbers.map((matched) =>
      h("tr", h("th", { scope: "row" }, matched), numbers.map((opened) => cell(size * matched + opened)))),
    h("tr", h("td.corner"), cell(size * size, "draw", Math.ceil(size / 2)), cell(size * size + 1, "pass", size >> 1)),
  );
}

function slice({ name, start, stop, rows, meaning }) {
  const cells = (row) => row.map((value) => h(value ? "span.set" : "span", value));
  return h(
    "div.slice",
    h("p", h("code", name), h("small", `[${start}:${stop}]`)),
    rows.map((row) => h("div.cells", { role: "img", "aria-label": row.join(" ") }, cells(row))),
    meaning && h("p.note", meaning),
  );
}
