// Which game is on the table, and the buttons above it.

import { MISSING, UNREACHABLE, get, post, request } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { revealTable } from "./felt/table.js";
import { download, openMatch, readFile } from "./files.js";
import { showHelp } from "./help.js";
import { listenForKeys } from "./keys.js";
import { Live } from "./live.js";
import { recall, remember } from "./memory.js";
import { interrupt, notify } from "./notices.js";
import { Reel } from "./reel.js";
import { ask, favour, order, setUp } from "./settings.js";
import { backButton, canGoOn, keep } from "./unfinished.js";
import { rulesInWords } from "./words.js";

const HEARTBEAT = 3000; // milliseconds
const HEARTBEAT_PATIENCE = 10_000;

let offer = null;
let current = null; // a Live or a Reel
let errand = 0; // counts the player's wishes for another game, so that a late answer to an old one is dropped
let cutOff = false;

/** With a `place` the game is stepped through, while the visitor's own waits on the server. */
function seat(game, place) {
  errand += 1;
  current?.leave();
  notify("");
  interrupt("");
  revealTable();
  byId("rules").textContent = rulesInWords(game.rules);
  byId("transport").hidden = byId("back").hidden = !place;
  byId("download").disabled = false;
  byId("table").classList.toggle("replaying", Boolean(place));
  const { match = 0, matches = 1 } = place ?? {};
  const options = Array.from({ length: matches }, (_, n) => h("option", { value: n }, `Match ${n + 1}`));
  Object.assign(fill(byId("match"), options), { hidden: matches < 2, value: match });
  const mark = (value) => remember("shown", value, { lasting: false });
  mark(null);
  current = place
    ? new Reel(game, place, { failed, moved: (hand, step) => mark({ id: game.id, hand, step, match, matches }) })
    : new Live(game, { failed, revisit: (hand, step) => seat(current.game, { hand, step }) });
}

/** `isWanted()` turns false if the player cancels while the server deals. */
async function start(wanted, isWanted = () => true) {
  const mine = ++errand;
  const game = await post("games", wanted);
  if (mine !== errand || !isWanted()) return;
  if (game.mode === "watch") return seat(game, { running: true });
  seatMine(game);
}

/** The match that this one replaces stays on the server, where another tab may be playing it. */
function seatMine(game) {
  [recall("game"), game.id].filter(Boolean).forEach(keep);
  remember("game", game.id);
  remember("named", offer.named); // only now, so that a first game that fails is tried again
  seat(game);
}

async function resume(id = recall("game")) {
  if (!id) return start(order());
  const mine = ++errand;
  const game = await get(`games/${id}`);
  if (mine === errand) seatMine(game);
}

function goBack(id) {
  byId("settings").close();
  resume(id).catch(failed);
}

/** An agent that is new on the server's command line is the one to play. Returns whether that was done. */
async function meetNamedAgent() {
  const { named, tables } = offer;
  if (!named || named === recall("named")) return false;
  if (!tables.length) {
    await resume();
    notify(`${named} can't play any of the games that this table deals.`);
    return true;
  }
  favour();
  const last = recall("game") && (await get(`games/${recall("game")}`).catch(() => null));
  if (canGoOn(last) && last.agents.includes(named)) {
    seatMine(last);
  } else {
    await start(order());
    if (last) notify(`You are now playing ${named}.`, canGoOn(last) && backButton(last, goBack));
  }
  return true;
}

/** On a visit, and whenever the server has been away. */
async function arrive() {
  cutOff = false;
  offer = await get("offer");
  current?.leave();
  interrupt(""); // the server is there, although the game may be slow to come
  byId("table").ariaBusy = true;
  setUp(offer, { start, goBack });
  if (await meetNamedAgent()) return;
  const shown = recall("shown");
  if (shown) seat(await get(`games/${shown.id}`), shown);
  else await resume();
}

/** Say what went wrong: on the felt, with a way on, unless the game there is still playable. */
function failed(error, { playable = Boolean(current) } = {}) {
  cutOff ||= error.status === UNREACHABLE;
  if (playable && !cutOff && error.status !== MISSING) return notify(error.message);
  current?.leave();
  notify("");
  if (cutOff) return interrupt(`${error.message} The table goes on when it is back.`);
  const inReplay = Boolean(recall("shown"));
  byId("back").hidden = !inReplay;
  interrupt(error.message,
    h("button.primary", { onclick: () => ask(false) }, "New game"),
    error.status !== MISSING && h("button", { onclick: reporting(arrive, { playable: false }) }, "Try again"));
}

const reporting = (task, options) => (event) => task(event).catch((error) => failed(error, options));

/** Notices that the server has gone, come back or restarted, before the player's next click would. */
async function heartbeat() {
  try {
    const { server } = JSON.parse(await request("GET", "offer", undefined, AbortSignal.timeout(HEARTBEAT_PATIENCE)));
    if (cutOff || (offer && server !== offer.server)) reporting(arrive, { playable: false })();
  } catch (error) {
    if (!cutOff) failed(error);
  }
  setTimeout(heartbeat, HEARTBEAT);
}

async function openSaved(match, content) {
  const mine = ++errand;
  const { game, matches, problems } = await openMatch(match, content);
  if (mine !== errand) return;
  seat(game, { match, matches });
  if (content) notify(problems.join("\n"));
}

const help = () => showHelp(current?.game.rules);

byId("new").onclick = () => ask(false);
byId("watch").onclick = () => ask(true);
byId("how").onclick = help;
byId("back").onclick = reporting(() => {
  remember("shown", null, { lasting: false });
  return resume();
}, { playable: false });
byId("download").onclick = reporting(() => download(current.game));
byId("open").onclick = () => byId("file").click();
byId("match").onchange = reporting(({ target }) => openSaved(Number(target.value)));
byId("file").onchange = reporting(async ({ target }) => {
  const [file] = target.files;
  target.value = ""; // so that choosing the same file again counts as a change
  if (file) await openSaved(0, await readFile(file, offer?.request_limit));
}, { playable: true });

// A narrow header has no room for its tools, so they move into a dialog while it is open.
byId("more").onclick = () => {
  byId("menu").prepend(byId("tools"));
  byId("menu").showModal();
};
byId("menu").addEventListener("click", ({ target }) => target.closest("button") && byId("menu").close(), true);
byId("menu").onclose = () => byId("more").before(byId("tools"));

listenForKeys(() => (current instanceof Reel ? current : null), help);
reporting(arrive)();
setTimeout(heartbeat, HEARTBEAT);
