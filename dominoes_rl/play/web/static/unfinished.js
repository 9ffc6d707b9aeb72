// The matches that this browser has left unfinished. The server lists no games, so their ids are kept here.

import { MISSING, getQuietly } from "./api.js";
import { h } from "./dom.js";
import { recall, remember } from "./memory.js";
import { rulesInWords } from "./words.js";

const KEPT_IF_MISSING = 20; // the latest ones, since a server with another store may be standing in for theirs

const kept = () => [recall("earlier", { shared: true }) ?? []].flat(); // the latest first; it was once a single id
const forget = (id) => remember("earlier", kept().filter((other) => other !== id));
export const keep = (id) => remember("earlier", [...new Set([id, ...kept()])]);
export const canGoOn = (game) => game && !game.over && !game.obstacle;

/** A row for each match that the server can still play, but for the one on the table. */
export async function unfinishedMatches(goBack) {
  const games = await Promise.all(kept().map(async (id, age) => {
    if (id === recall("game")) return null;
    const game = await getQuietly(`games/${id}/summary`).catch(({ status }) => {
      if (status === MISSING && age >= KEPT_IF_MISSING) forget(id);
    });
    if (game?.over) forget(id);
    return game;
  }));
  return games.filter(canGoOn).map((game) => {
    const when = new Date(1000 * game.changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const back = backButton(game, goBack, [
      h("small", `${standing(game)}. ${rulesInWords(game.rules)}.`),
      h("small", `Hand ${game.frames[0].hand + 1}, last played ${when}`),
    ]);
    // The row stays while the dialog is open, so that a slip can be undone.
    const toggle = ({ target }) => {
      back.disabled = !back.disabled;
      (back.disabled ? forget : keep)(game.id);
      target.textContent = back.disabled ? "Undo" : "Forget";
    };
    return h("li", back, h("button", { type: "button", onclick: toggle }, "Forget"));
  });
}

export const backButton = (game, goBack, details) =>
  h("button", { type: "button", onclick: () => goBack(game.id) }, `Back to your match ${company(game)}`, details);

const listed = (items) => new Intl.ListFormat("en-GB").format(items.map(String));

/** Such as "against easy, with expert". An agent that holds several seats is named once, without its number. */
function company({ agents, names, rules }) {
  const isShared = (seat) => agents.indexOf(agents[seat]) !== agents.lastIndexOf(agents[seat]);
  const nameAt = (seat) => (isShared(seat) ? names[seat].replace(/ \d$/, "") : names[seat]);
  const rivals = rules.teams ? [1, 3] : [1, 2, 3].slice(0, rules.players - 1);
  return `against ${listed([...new Set(rivals.map(nameAt))])}${rules.teams ? `, with ${nameAt(2)}` : ""}`;
}

function standing({ frames, rules }) {
  const [mine, ...theirs] = frames[0].seats.map(({ score }) => score).slice(0, rules.teams ? 2 : undefined);
  if (theirs.length > 1) return `You have ${mine}, against ${listed(theirs)}`;
  return `${mine > theirs[0] ? "You lead" : mine < theirs[0] ? "You trail" : "Tied at"} ${mine} to ${theirs[0]}`;
}
