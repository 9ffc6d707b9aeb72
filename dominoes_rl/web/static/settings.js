// The dialog that sets up a game.

import { recall, remember } from "./api.js";
import { byId, fill, h } from "./dom.js";

const dialog = byId("settings");
const form = dialog.querySelector("form");
const STRENGTH = {
  random: "plays anything",
  greedy: "beginner",
  heuristic: "club player",
  search: "thinks ahead",
  expert: "trained network",
  master: "network and search",
};
let offer = null; // the server's agents
let chosen = { game: "draw", players: "2", target: "100", pace: "1", ...recall("settings") };
let watching = false;

/** How long a pause lasts, as a share of the relaxed one. */
export const pace = () => Number(chosen.pace);

export function setUp(serverOffer, start) {
  offer = serverOffer;
  byId("cancel").onclick = () => dialog.close();
  form.onchange = ({ target }) => {
    if (target.name === "pace") remember("settings", (chosen = { ...chosen, pace: target.value }));
    else if (target.type === "radio") adjust(entered());
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    byId("start").disabled = true;
    try {
      const settings = entered();
      await start(order(settings, watching), () => {
        remember("settings", (chosen = settings));
        dialog.close();
      });
    } catch (error) {
      byId("refusal").textContent = error.message;
    } finally {
      byId("start").disabled = false;
    }
  };
}

export function ask(watch) {
  watching = watch;
  byId("settings-title").textContent = watch ? "Watch agents play" : "New game";
  byId("refusal").textContent = "";
  for (const name of ["game", "players", "target", "pace"]) form.elements[name].value = chosen[name];
  for (const name of ["reserve", "lead"]) form.elements[name].checked = Boolean(chosen[name]);
  adjust(chosen);
  dialog.showModal();
  byId("start").focus();
}

/** What to ask the server for. A first visit gets the standard game. */
export function order(settings = chosen, watch = false) {
  return {
    rules: {
      draw: settings.game === "draw",
      players: seatCount(settings),
      teams: settings.players === "teams",
      target: Number(settings.target),
      reserve: settings.reserve && mayDraw(settings) ? 2 : 0,
      lead: settings.lead ? "winner" : "highest",
    },
    agents: agentSeats(settings, watch).map((seat) => agentAt(settings, seat)),
  };
}

const entered = () => ({ ...chosen, reserve: "", lead: "", ...Object.fromEntries(new FormData(form)) });
const seatCount = ({ players }) => (players === "teams" ? 4 : Number(players));
const mayDraw = ({ game, players }) => game === "draw" && players !== "teams"; // teams deal every tile
const agentSeats = (settings, watch) => [0, 1, 2, 3].slice(watch ? 0 : 1, seatCount(settings));
const agentAt = (settings, seat) =>
  offer.agents.includes(settings[`seat${seat}`]) ? settings[`seat${seat}`] : offer.opponent;

function adjust(settings) {
  form.elements.reserve.disabled = !mayDraw(settings);
  const role = (seat) => {
    if (watching) return `Seat ${seat}`;
    if (settings.players === "teams" && seat === 2) return "Partner";
    return settings.players === "2" ? "Opponent" : `Opponent ${settings.players === "teams" ? (seat + 1) / 2 : seat}`;
  };
  const rows = agentSeats(settings, watching).map((seat) => {
    const options = offer.agents.map((name) =>
      h("option", { value: name, selected: name === agentAt(settings, seat) },
        Object.hasOwn(STRENGTH, name) ? `${name} (${STRENGTH[name]})` : name),
    );
    return h("label", h("span", role(seat)), h("select", { name: `seat${seat}` }, options));
  });
  fill(byId("seating"), rows);
}
