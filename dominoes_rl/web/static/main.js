// Which game is on the table, the buttons above it, and the keys.

import { get, post, recall, remember, request } from "./api.js";
import { byId, fill, h, notify } from "./dom.js";
import { Live } from "./live.js";
import { openTab, toggleCoach } from "./panel.js";
import { Reel } from "./reel.js";
import { ask, order, setUp } from "./settings.js";
import { chooseEnd, chooseStuckMove, moveFocus, putDown } from "./table.js";

let offer = null;
let current = null; // a Live or a Reel

/** The visitor's own game waits on the server while something else is shown. */
function seat(game, place) {
  current?.leave();
  const shown = recall("shown");
  if (shown && shown.id !== game.id && shown.id !== recall("game")) discard(shown.id);
  byId("rules").textContent = game.title;
  byId("transport").hidden = byId("back").hidden = !place;
  byId("table").classList.toggle("replaying", Boolean(place));
  byId("match").hidden = true;
  const mark = (value) => remember("shown", value, { lasting: false });
  mark(null);
  current = place
    ? new Reel(game, place, (hand, step) => mark({ id: game.id, hand, step }))
    : new Live(game, (hand, step) => seat(current.game, { hand, step }));
}

const discard = (id) => id && request("DELETE", `games/${id}`).catch(() => {});

async function start(wanted, accepted = () => {}) {
  const game = await post("games", wanted);
  accepted();
  notify("");
  if (game.mode === "watch") return seat(game, { running: true });
  discard(recall("started")); // not just any game: this tab may have picked up another's
  remember("started", game.id, { lasting: false });
  remember("game", game.id);
  seat(game);
}

/** The game with this id, or null if the server no longer has it. */
async function find(id) {
  try {
    return id ? await get(`games/${id}`) : null;
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

async function resume() {
  const id = recall("game");
  const game = await find(id);
  if (game) {
    remember("game", id);
    return seat(game);
  }
  await start(order());
  if (id) notify("The server no longer has your last game, so here is a new one.");
}

async function openSaved(file, match = 0) {
  if (file.size > offer.request_limit) {
    throw new Error(`${file.name} is over ${offer.request_limit / 2 ** 20} MB. Each line is a match: copy some to a smaller file.`);
  }
  const { game, matches, problems } = await post(`replays?match=${match}`, file);
  seat(game, {});
  notify(problems.join("\n"));
  const options = Array.from({ length: matches }, (_, n) => h("option", { value: n }, `Match ${n + 1}`));
  Object.assign(fill(byId("match"), options), { hidden: matches < 2, value: match });
  byId("match").onchange = reporting((event) => openSaved(file, Number(event.target.value)));
}

async function download() {
  const record = await (await request("GET", `games/${current.game.id}/record`)).blob();
  const href = URL.createObjectURL(record);
  h("a", { href, download: "dominoes.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const reporting = (task) => (event) => task(event).catch((error) => notify(error.message));

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog, select, input")) return;
  if (event.repeat && /^(Enter|\w)$/.test(key)) return event.preventDefault(); // a held key acts once
  const step = (by) => (current instanceof Reel ? current.nudge(by) : moveFocus(by));
  const action = {
    arrowleft: () => step(-1),
    arrowright: () => step(1),
    escape: putDown,
    d: chooseStuckMove,
    p: () => (current instanceof Reel ? current.toggle() : chooseStuckMove()),
    h: toggleCoach,
    m: () => openTab("moves"),
    t: () => openTab("teaching"),
    n: () => ask(false),
  }[key.toLowerCase()] ?? (/^\d$/.test(key) && (() => chooseEnd(Number(key))));
  if (!action) return;
  event.preventDefault();
  action();
}

async function begin() {
  byId("notice").lastElementChild.onclick = () => notify("");
  offer = await get("offer");
  setUp(offer, start);
  byId("new").onclick = () => ask(false);
  byId("watch").onclick = () => ask(true);
  byId("back").onclick = reporting(resume);
  byId("download").onclick = reporting(download);
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = reporting(async ({ target }) => {
    const [file] = target.files;
    target.value = ""; // so that choosing the same file again counts as a change
    if (file) await openSaved(file);
  });
  addEventListener("keydown", onKey);

  const shown = recall("shown");
  const game = await find(shown?.id);
  if (game) seat(game, shown);
  else await resume();
}

reporting(begin)();
