// The side panel. Only the open tab asks the server for anything.

import { STALE, get } from "../api.js";
import { byId, fill, h, keepingFocus, speak } from "../dom.js";
import { advise } from "../felt/table.js";
import { hintPage, reviewPage, subjectPicker } from "./coach.js";
import { movesPage } from "./moves.js";
import { teachingPage } from "./teaching.js";

const TABS = ["moves", "coach", "teaching"];
let tab = "moves";
let position = null;
let errand = 0; // counts the updates, so that a late answer is dropped
let policy = null; // whose probabilities the teaching panel shows
let reviewed = null; // the finished hand that the coach is asked about, in place of the position
let latestReview = null; // kept, so that each step of a replay doesn't ask for it again

/**
 * Keep up with the table. A `passing` position is about to be replaced, and a `past` one is in a replay.
 * `behind()` hears that the server's game is no longer at this position.
 */
export function follow(newPosition) {
  position = newPosition;
  if (!position.past || position.frame.hand !== reviewed) reviewed = null; // a review stays while its hand is replayed
  update();
}

export function openTab(name, { reveal = false, hand = null } = {}) {
  [tab, reviewed] = [name, hand];
  for (const each of TABS) {
    Object.assign(byId(`tab-${each}`), { ariaSelected: each === tab, tabIndex: each === tab ? 0 : -1 });
  }
  fill(byId("panel")).setAttribute("aria-labelledby", `tab-${tab}`);
  advise([]);
  if (position) update();
  if (reveal) revealPanel();
}

/** Where the panel lies below the table, bring it up. Its scroll margin keeps the hand in view above it. */
function revealPanel() {
  if (byId("panel").getBoundingClientRect().bottom > innerHeight) byId("panel").parentElement.scrollIntoView();
  byId("panel").scrollTop = 0;
}

export const toggleCoach = () => (tab === "coach" ? openTab("moves") : openTab("coach", { reveal: true }));

function review(hand) {
  if (tab !== "coach") return openTab("coach", { hand });
  reviewed = hand; // the picker stays in place, and keeps the focus
  update();
}

async function update() {
  const panel = byId("panel");
  const mine = ++errand;
  panel.ariaBusy = tab !== "moves";
  if (tab === "moves") return keepingFocus(() => fill(panel, movesPage(position, review)));
  if (position.passing) return;
  const { page, advice } = await fetchPage(position).catch((error) => {
    if (error.status === STALE && mine === errand) position.behind();
    return { page: error.status !== STALE && h("p.note", error.message) };
  });
  if (mine !== errand) return;
  keepingFocus(() => fill(panel, tab === "coach" && subjectPicker(position.game, reviewed, review), page));
  panel.ariaBusy = false;
  if (advice?.length && !position.past) {
    advise(advice);
    speak(panel.querySelector(".lede").textContent);
  }
}

async function fetchPage({ game, frame, past, revisit }) {
  const path = `games/${game.id}`;
  const where = past || frame.result ? { hand: frame.hand, step: frame.step } : { turn: game.turn };
  if (tab === "teaching") {
    const lesson = await get(`${path}/teaching?${new URLSearchParams({ ...where, ...(policy && { policy }) })}`);
    const choose = (name) => {
      policy = name;
      update();
    };
    return { page: teachingPage(game, lesson, choose) };
  }
  if (frame.result || reviewed !== null) {
    const hand = reviewed ?? frame.hand;
    const address = `${path}/hands/${hand}/review`;
    if (latestReview?.address !== address) latestReview = { address, answer: await get(address) };
    const show = (shown, step) => {
      reviewed = shown;
      revisit(shown, step);
    };
    return { page: reviewPage(game, hand, latestReview.answer, show) };
  }
  const hint = await get(`${path}/hint?${new URLSearchParams(where)}`);
  return { page: hintPage(game, hint), advice: hint.moves.map((move) => ({ ...move, value: move.points })) };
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
