// The side panel. Only the open tab asks the server for anything.

import { STALE, UNREACHABLE, getQuietly, whenBack } from "../api.js";
import { byId, fill, h, keepingFocus, speak } from "../dom.js";
import { advise, markEnds } from "../felt/table.js";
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
let question = null; // settles when the server has answered the latest request; there is never a second meanwhile
let failure = null; // why the panel has no page

/**
 * Keep up with the table. A `passing` position is about to be replaced, and a `past` one is in a replay.
 * `behind()` hears that the server's game is no longer at this position.
 */
export function follow(newPosition) {
  const { game, frame } = newPosition;
  if (game.id !== position?.game.id || frame.hand !== reviewed) reviewed = null; // it stays while its hand is on show
  position = newPosition;
  byId("panel").classList.add("outdated");
  update();
}

/** `hand` is the one to review, or null for the position on the table. Left out, the coach keeps its subject. */
export function openTab(name, { reveal = false, hand = reviewed } = {}) {
  tab = name;
  reviewed = hand;
  for (const each of TABS) {
    Object.assign(byId(`tab-${each}`), { ariaSelected: each === tab, tabIndex: each === tab ? 0 : -1 });
  }
  fill(byId("panel")).setAttribute("aria-labelledby", `tab-${tab}`);
  advise([]);
  markEnds([]);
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
  const mine = ++errand;
  if (tab === "moves") return draw({ page: movesPage(position, review) });
  if (tab === "coach" && position.frame.result) reviewed ??= position.frame.hand;
  if (isReviewing() && latestReview?.address === reviewAddress()) return draw(reviewOnShow());
  byId("panel").ariaBusy = true;
  if (position.passing) return;
  await question;
  if (mine !== errand) return;
  question = fetchPage(position).catch((error) => ({ error, page: error.status !== STALE && h("p.note", error.message) }));
  const answer = await question;
  if (mine !== errand) return;
  if (answer.error?.status === STALE) position.behind();
  draw(answer);
}

function draw({ page, advice, marks = [], error }) {
  const panel = byId("panel");
  failure = error;
  panel.classList.remove("outdated");
  panel.ariaBusy = false;
  keepingFocus(() => fill(panel, tab === "coach" && subjectPicker(position.game, reviewed, review), page));
  markEnds(marks);
  if (advice?.length && !position.past) {
    advise(advice);
    speak(panel.querySelector(".lede").textContent);
  }
}

const isReviewing = () => tab === "coach" && reviewed !== null;
const reviewAddress = () => `games/${position.game.id}/hands/${reviewed}/review`;

/** At the step of a costly move, the felt shows on which end it went, and on which the better one would have. */
function reviewOnShow() {
  const { game, frame, past, revisit } = position;
  const { answer } = latestReview;
  const costly = past && frame.hand === reviewed && answer.mistakes.find(({ step }) => step === frame.step);
  const marks = costly ? [{ ...costly.played, word: "played" }, { ...costly.best, word: "better" }] : [];
  return { page: reviewPage(game, reviewed, answer, revisit), marks };
}

async function fetchPage({ game, frame, past }) {
  const path = `games/${game.id}`;
  const where = past || frame.result ? { hand: frame.hand, step: frame.step } : { turn: game.turn };
  if (tab === "teaching") {
    const lesson = await getQuietly(`${path}/teaching?${new URLSearchParams({ ...where, ...(policy && { policy }) })}`);
    const choose = (name) => {
      policy = name;
      update();
    };
    return { page: teachingPage(game, lesson, choose) };
  }
  if (isReviewing()) {
    const address = reviewAddress();
    if (latestReview?.address !== address) latestReview = { address, answer: await getQuietly(address) };
    return reviewOnShow();
  }
  const hint = await getQuietly(`${path}/hint?${new URLSearchParams(where)}`);
  return { page: hintPage(game, hint), advice: hint.moves.map((move) => ({ ...move, value: move.points })) };
}

whenBack(() => failure?.status === UNREACHABLE && update());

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
