// The dialog that sets up a game.

import { UNREACHABLE, whenBack } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { recall, remember } from "./memory.js";
import { unfinishedMatches } from "./unfinished.js";

const dialog = byId("settings");
const form = dialog.querySelector("form");
// The built-in agents from weakest to strongest, by their results in two-player Draw (benchmarks/README.md).
const LADDER = new Map(Object.entries({
  random: "weakest",
  greedy: "heaviest tile first",
  easy: "beginner",
  medium: "casual player",
  heuristic: "club player",
  hard: "keen player",
  expert: "trained network",
  search: "thinks ahead",
  master: "strongest",
}));
const NO_HOUSE_RULES = { draw_limit: "", scoring: "differences", rotate: "", capicua: "" };
const STANDARD = { game: "draw", players: "2", target: "100", ...NO_HOUSE_RULES };
const LATIN = { game: "block", players: "teams", lead: "", rotate: "on", scoring: "opponents" };
const UNTICKED = { reserve: "", lead: "", rotate: "", capicua: "" }; // a form's data leaves these out
let offer = null; // the server's agents
let table = null; // what `setUp` was given
let watching = false;
let opening = 0; // counts the times that the dialog has opened
let ownPlayers = null; // the player's choice of table, which the form doesn't show while Latin is chosen
let refusal = null; // why the latest game wasn't dealt

// Watching has settings of its own, so that it leaves the player's usual game alone.
const settingsName = (watch) => (watch ? "watch-settings" : "settings");
const chosen = Object.fromEntries(
  ["settings", "watch-settings"].map((name) => [name, { ...STANDARD, ...recall(name) }]),
);

function choose(name, changes) {
  remember(name, (chosen[name] = { ...chosen[name], ...changes }));
}

/** How long a pause lasts, as a share of the relaxed one. */
export const pace = () => Number(chosen.settings.pace ?? 1);
byId("pace").value = pace();
byId("pace").onchange = ({ target }) => choose("settings", { pace: target.value });

/** `start(order, isWanted)` deals a game, and `goBack(id)` returns to an unfinished one. */
export function setUp(serverOffer, actions) {
  [offer, table] = [serverOffer, actions];
}

/** Make the agent named on the command line the next opponent, at a table that it can play. */
export function favour() {
  for (const [name, settings] of Object.entries(chosen)) {
    const seats = Object.fromEntries([0, 1, 2, 3].map((seat) => [`seat${seat}`, null]));
    choose(name, { ...(!suitsNamed(settings) && offer.tables[0]), ...seats });
  }
}

byId("cancel").onclick = () => dialog.close();

function refuse(error) {
  refusal = error;
  byId("refusal").textContent = error?.message ?? "";
}
whenBack(() => refusal?.status === UNREACHABLE && refuse(null));

// On a low screen, the rules would open out of sight.
byId("house").querySelector("summary").onclick = () =>
  requestAnimationFrame(() => byId("house").scrollIntoView({ block: "nearest" }));
form.onchange = ({ target }) => {
  refuse(null);
  const { game, players, lead, rotate } = form.elements;
  if (lead.checked && rotate.checked) (target === lead ? rotate : lead).checked = false; // a hand has one leader
  if (target.name === "players") ownPlayers = players.value;
  if (game.value === "latin" && target.name === "players") game.value = "block";
  if (target.type === "radio") adjust(entered());
};
form.onsubmit = async (event) => {
  event.preventDefault();
  const [settings, watch, mine] = [entered(), watching, opening];
  const isWanted = () => dialog.open && mine === opening;
  byId("start").disabled = true;
  try {
    // The agents are those on show, so that one that can't play these rules is refused and not replaced.
    const agents = agentSeats(settings, watch).map((seat) => settings[`seat${seat}`]);
    await table.start({ ...order(settings, watch), agents }, isWanted);
    if (!isWanted()) return;
    choose(settingsName(watch), settings);
    dialog.close();
  } catch (error) {
    if (!isWanted()) return;
    refuse(error);
    byId("start").disabled = false;
  }
};

export function ask(watch) {
  if (!offer) return;
  const settings = chosen[settingsName(watch)];
  const mine = ++opening;
  watching = watch;
  byId("settings-title").textContent = watch ? "Watch agents play" : "New game";
  show(settings);
  byId("house").open = Object.entries(NO_HOUSE_RULES).some(([name, value]) => settings[name] !== value);
  fill(byId("unfinished"));
  if (!watch) unfinishedMatches(table.goBack).then((rows) => mine === opening && fill(byId("unfinished"), rows));
  byId("start").disabled = false;
  dialog.showModal();
  byId("start").focus({ preventScroll: true });
  dialog.scrollTop = 0;
}

function show(settings) {
  refuse(null);
  ownPlayers = settings.players;
  for (const name of ["game", "target", "draw_limit", "scoring"]) form.elements[name].value = settings[name];
  for (const name of Object.keys(UNTICKED)) form.elements[name].checked = Boolean(settings[name]);
  adjust(settings);
}

/** What to ask the server for. A first visit gets the standard game. */
export function order(choices = chosen.settings, watch = false) {
  const settings = inForce(choices);
  return {
    rules: {
      draw: settings.game === "draw",
      players: seatCount(settings),
      teams: settings.players === "teams",
      target: Number(settings.target),
      reserve: settings.reserve && mayDraw(settings) ? 2 : 0,
      lead: settings.lead ? "winner" : settings.rotate ? "rotate" : "highest",
      draw_limit: settings.draw_limit && mayDraw(settings) ? Number(settings.draw_limit) : null,
      ...(settings.scoring === "all" ? { count: "all" } : { blocked_scoring: settings.scoring }),
      capicua: settings.capicua ? 25 : 0,
    },
    agents: agentSeats(settings, watch).map((seat) => agentAt(settings, seat)),
  };
}

const entered = () => ({
  ...chosen[settingsName(watching)],
  ...UNTICKED,
  ...Object.fromEntries(new FormData(form)),
  // The player's own choices are kept while a game such as Latin has no use for them.
  players: ownPlayers,
  draw_limit: form.elements.draw_limit.value,
  reserve: form.elements.reserve.checked ? "on" : "",
});
// Latin's rules are laid over the player's own and never stored among them, so they leave with it.
const inForce = (settings) => (settings.game === "latin" ? { ...settings, ...LATIN } : settings);
const seatCount = ({ players }) => (players === "teams" ? 4 : Number(players));
const mayDraw = ({ game, players }) => game === "draw" && players !== "teams"; // teams deal every tile
const agentSeats = (settings, watch) => [0, 1, 2, 3].slice(watch ? 0 : 1, seatCount(inForce(settings)));
const suitsNamed = (settings) =>
  offer.tables.some(({ game, players }) => game === inForce(settings).game && players === inForce(settings).players);

function agentAt(settings, seat) {
  const name = settings[`seat${seat}`];
  const isUsable = name === offer.named ? suitsNamed(settings) : offer.agents.includes(name);
  if (name && isUsable) return name;
  return suitsNamed(settings) ? offer.named : offer.opponent;
}

function adjust(choices) {
  const settings = inForce(choices);
  form.elements.players.value = settings.players;
  form.elements.reserve.disabled = form.elements.draw_limit.disabled = !mayDraw(settings);
  const role = (seat) => {
    if (watching) return `Seat ${seat}`;
    if (settings.players === "teams" && seat === 2) return "Partner";
    return settings.players === "2" ? "Opponent" : `Opponent ${settings.players === "teams" ? (seat + 1) / 2 : seat}`;
  };
  const rows = agentSeats(settings, watching).map((seat) =>
    h("label", h("span", role(seat)), h("select", { name: `seat${seat}` }, agentOptions(agentAt(settings, seat)))));
  fill(byId("seating"), rows);
}

function agentOptions(selected) {
  const option = (name, text) => h("option", { value: name, selected: name === selected }, text);
  const ranked = [...LADDER].map(([name, note], rank) => option(name, `${rank + 1}. ${name} (${note})`));
  const others = offer.agents.filter((name) => !LADDER.has(name)).map((name) => option(name, name));
  return [
    others.length > 0 && h("optgroup", { label: "Your agents" }, others),
    h("optgroup", { label: "From weakest to strongest" }, ranked),
  ];
}
