// The side panel. Only the open tab asks the server for anything.

import { get } from "./api.js";
import { hintPage, reviewPage } from "./coach.js";
import { byId, fill, h, keepingFocus, speak } from "./dom.js";
import { advise } from "./table.js";
import { teachingPage } from "./teaching.js";
import { drawTile } from "./tiles.js";
import { deed, grouped } from "./words.js";

const TABS = ["moves", "coach", "teaching"];
let tab = "moves";
let position = null;
let errand = 0; // counts the updates, so that a late answer is dropped
let policy = null; // whose probabilities the teaching panel shows

/** Keep up with the table. A `passing` position is about to be replaced, and a `past` one is in a replay. */
export function follow(newPosition) {
  position = newPosition;
  update();
}

export function openTab(name, { reveal = false } = {}) {
  tab = name;
  for (const each of TABS) {
    Object.assign(byId(`tab-${each}`), { ariaSelected: each === tab, tabIndex: each === tab ? 0 : -1 });
  }
  fill(byId("panel")).setAttribute("aria-labelledby", `tab-${tab}`);
  advise([]);
  if (position) update().then(() => reveal && byId("panel").scrollIntoView({ block: "nearest" }));
}

export const toggleCoach = () => openTab(tab === "coach" ? "moves" : "coach");

async function update() {
  const panel = byId("panel");
  const mine = ++errand;
  panel.ariaBusy = tab !== "moves";
  if (tab === "moves") return fill(panel, movesPage(position));
  if (position.passing) return;
  const { page, advice } = await fetchPage(position).catch((error) => ({ page: h("p.note", error.message) }));
  if (mine !== errand) return;
  keepingFocus(() => fill(panel, page));
  panel.ariaBusy = false;
  if (advice?.length && !position.past) {
    advise(advice);
    speak(panel.querySelector(".lede").textContent);
  }
}

async function fetchPage({ game, frame, past, revisit }) {
  const path = `games/${game.id}`;
  const where = past || frame.result ? { hand: frame.hand, step: frame.step } : {};
  if (tab === "teaching") {
    const lesson = await get(`${path}/teaching?${new URLSearchParams({ ...where, ...(policy && { policy }) })}`);
    const choose = (name) => {
      policy = name;
      update();
    };
    return { page: teachingPage(game, lesson, choose) };
  }
  if (frame.result) {
    const review = await get(`${path}/hands/${frame.hand}/review`);
    return { page: reviewPage(game, review, (step) => revisit(frame.hand, step)) };
  }
  const hint = await get(`${path}/hint?${new URLSearchParams(where)}`);
  return { page: hintPage(game, hint), advice: hint.moves };
}

function movesPage({ game, frame }) {
  const items = grouped(frame.events).map((event) =>
    h(`li.${event.kind}.side${game.rules.teams ? event.seat % 2 : event.seat}`,
      h("span", h("b", game.names[event.seat]), ` ${deed(event)} `), event.tile && drawTile(event.tile)),
  );
  return [h("h2", `Hand ${frame.hand + 1}`), h("ol.log", { reversed: true }, items.reverse())];
}

TABS.forEach((name, index) => {
  byId(`tab-${name}`).onclick = () => openTab(name);
  byId(`tab-${name}`).onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.stopPropagation();
    openTab(TABS.at((index + step) % TABS.length));
    byId(`tab-${tab}`).focus();
  };
});
openTab(tab);
